#include "generator/config/tensile/fold.hpp"

#include <algorithm>

#include "generator/config/problem_fields.hpp"

namespace gemmsmith::config::tensile {
namespace {

/// An index, or several that run as one. Its stride is 0 in a tensor that lacks it.
struct Run {
  std::int64_t size = 1;
  std::array<std::int64_t, 4> stride{};
};

enum class Role : std::uint8_t { m, n, k, batch };

bool has(const Contraction& contraction, Tensor tensor, std::size_t index) {
  return std::ranges::count(contraction.indices[tensor], index) > 0;
}

/// A GEMM's A has the index that moves fastest in D. That may be the contraction's B.
std::pair<Tensor, Tensor> operands(const Contraction& contraction) {
  return has(contraction, kA, 0) ? std::pair{kA, kB} : std::pair{kB, kA};
}

Role role_of(const Contraction& contraction, std::size_t index) {
  if (!has(contraction, kD, index)) return Role::k;
  const auto [a, b] = operands(contraction);
  if (has(contraction, a, index)) return has(contraction, b, index) ? Role::batch : Role::m;
  return Role::n;
}

std::int64_t product(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) throw Error(ErrorKind::bad_input, "the sizes overflow 64 bits");
  return result;
}

std::vector<Run> runs_by_index(const Contraction& contraction, const Extents& extents) {
  std::vector<Run> runs;
  runs.reserve(extents.sizes.size());
  for (const std::int64_t size : extents.sizes) runs.push_back({size});
  for (const Tensor tensor : {kA, kB, kC, kD}) {
    const std::vector<std::int64_t>& given = extents.strides[tensor];
    std::int64_t packed = 1;
    for (std::size_t position = 0; const std::size_t index : contraction.indices[tensor]) {
      std::int64_t stride = position < given.size() ? given[position] : kPackedStride;
      if (stride == kPackedStride && tensor <= kB && contraction.constant_strides[tensor].contains(index)) {
        stride = contraction.constant_strides[tensor].at(index);
      }
      if (stride == kPackedStride) stride = packed;
      if (position++ == 0 && stride != 1 && runs[index].size > 1) {
        throw Error(ErrorKind::unsupported, "UseInitialStrides{} (a first stride of {} in {}, not 1) is not supported",
                    tensor <= kB ? "AB" : "CD", stride, "ABCD"[tensor]);
      }
      runs[index].stride[tensor] = stride;
      packed = product(stride, runs[index].size);
    }
  }
  return runs;
}

/// Joins runs where one goes on as another ends, in every tensor. The result is ordered by stride in `by`.
std::vector<Run> join_runs(std::vector<Run> runs, Tensor by) {
  std::ranges::stable_sort(runs, {}, [&](const Run& run) { return run.stride[by]; });
  std::vector<Run> result;
  for (const Run& run : runs) {
    const auto continues = [&](Tensor tensor) {
      return product(result.back().stride[tensor], result.back().size) == run.stride[tensor];
    };
    if (result.empty() || result.back().size == 1) {
      if (result.empty() || run.size != 1) result.assign(1, run);
    } else if (std::ranges::all_of(std::array{kA, kB, kC, kD}, continues)) {
      result.back().size = product(result.back().size, run.size);
    } else if (run.size != 1) {
      result.push_back(run);
    }
  }
  if (result.empty()) result.emplace_back();
  return result;
}

Error does_not_fold(std::string_view cause) {
  return {ErrorKind::unsupported, "this TensorContraction does not fold to one GEMM: {}", cause};
}

/// m, n, k and batch. A free index that does not join the others of its operand can still be a batch index.
std::array<Run, 4> gemm_runs(const Contraction& contraction, const Extents& extents) {
  const std::vector<Run> runs = runs_by_index(contraction, extents);
  const auto with_role = [&](Role role) {
    std::vector<Run> found;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (role_of(contraction, index) == role) found.push_back(runs[index]);
    }
    return found;
  };
  const std::vector<Run> m = join_runs(with_role(Role::m), kD), n = join_runs(with_role(Role::n), kD);
  const std::vector<Run> k = join_runs(with_role(Role::k), kA);
  if (k.size() > 1) throw does_not_fold("its summation indices are not adjacent, in the same order, in A and B");
  std::vector<Run> batch = with_role(Role::batch);
  batch.insert(batch.end(), m.begin() + 1, m.end());
  batch.insert(batch.end(), n.begin() + 1, n.end());
  batch = join_runs(batch, kD);
  if (batch.size() > 1) throw does_not_fold("its free and batch indices need more than one batch stride");
  return {m[0], n[0], k[0], batch[0]};
}

}  // namespace

ProblemType folded_type(const Contraction& contraction) {
  return located(contraction.location, [&] {
    const auto first_role = [&](Tensor tensor) { return role_of(contraction, contraction.indices[tensor].front()); };
    if (first_role(kA) == Role::batch || first_role(kB) == Role::batch || first_role(kD) == Role::batch) {
      throw does_not_fold("a batch index moves fastest in one of its tensors");
    }
    const auto [a, b] = operands(contraction);
    ProblemType type{contraction.types, first_role(a) == Role::k, first_role(b) != Role::k};
    if (a != kA) std::swap(type.types.a, type.types.b);
    if (contraction.packing > 1 && transposes(type) != "TN") {
      throw Error(ErrorKind::unsupported, "DataType 4xi8 (k packed in fours) is supported for TN only; use I8");
    }
    return type;
  });
}

WeightedProblem fold(const Contraction& contraction, const Extents& extents) {
  const ProblemType type = folded_type(contraction);
  if (std::ranges::count(extents.sizes, 0) > 0) return {packed_problem(type, 0, 0, 0)};
  const auto [m, n, k, batch] = gemm_runs(contraction, extents);
  const auto [a, b] = operands(contraction);

  ProblemFields fields;
  fields.assign(Field::m, m.size);
  fields.assign(Field::n, n.size);
  fields.assign(Field::k, product(k.size, contraction.packing));
  fields.assign(Field::batch, batch.size);
  const auto lay_out = [&](Tensor tensor, const Run& rows, const Run& columns, Field ld, Field stride) {
    if (rows.size > 1 && rows.stride[tensor] != 1) throw does_not_fold("neither index of a matrix is contiguous");
    const int packing = tensor <= kB ? contraction.packing : 1;
    fields.assign(ld, product(std::max(columns.stride[tensor], columns.size == 1 ? rows.size : 0), packing));
    fields.assign(stride, product(batch.stride[tensor], packing));
  };
  lay_out(a, type.trans_a ? k : m, type.trans_a ? m : k, Field::lda, Field::stride_a);
  lay_out(b, type.trans_b ? n : k, type.trans_b ? k : n, Field::ldb, Field::stride_b);
  lay_out(kC, m, n, Field::ldc, Field::stride_c);
  lay_out(kD, m, n, Field::ldd, Field::stride_d);
  fields.assign(Field::conjugate_a, contraction.conjugate[a]);
  fields.assign(Field::conjugate_b, contraction.conjugate[b]);
  fields.assign(Field::batching, contraction.batching);

  const auto operation = [](bool transposed) { return transposed ? Operation::transposed : Operation::plain; };
  Problem problem = fields.problem(type.types, {operation(type.trans_a), operation(type.trans_b)}).problem;
  problem.epilogue = contraction.epilogue;
  return {problem, extents.calls};
}

}  // namespace gemmsmith::config::tensile
