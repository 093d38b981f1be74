#include "generator/config/tensile/fold.hpp"

#include <algorithm>

#include "generator/config/problem_fields.hpp"
#include "logic/operation/folding.hpp"

namespace gemmsmith::config::tensile {
namespace {

Shape sizes_of(Tensor tensor, const Contraction& contraction, const Extents& extents) {
  Shape sizes;
  for (const std::size_t index : contraction.indices[tensor]) sizes.push_back(extents.sizes[index]);
  return sizes;
}

Shape strides_of(Tensor tensor, const Contraction& contraction, const Extents& extents) {
  const std::vector<std::int64_t>& given = extents.strides[tensor];
  Shape strides;
  std::int64_t packed = 1;
  for (const std::size_t index : contraction.indices[tensor]) {
    std::int64_t stride = strides.size() < given.size() ? given[strides.size()] : kPackedStride;
    if (stride == kPackedStride && tensor <= kB && contraction.constant_strides[tensor].contains(index)) {
      stride = contraction.constant_strides[tensor].at(index);
    }
    strides.push_back(stride == kPackedStride ? packed : stride);
    packed = element_count(std::array{strides.back(), extents.sizes[index]});
  }
  if (strides.front() != 1) {
    throw Error(ErrorKind::unsupported, "UseInitialStrides{} (a first stride of {} in {}, not 1) is not supported",
                tensor <= kB ? "AB" : "CD", strides.front(), "ABCD"[tensor]);
  }
  return strides;
}

Problem gemm_problem(const Contraction& contraction, const Extents& extents) {
  const bool batched = contraction.index_count == 4;
  ProblemFields fields;
  fields.assign(Field::m, extents.sizes[0]);
  fields.assign(Field::n, extents.sizes[1]);
  fields.assign(Field::k, extents.sizes.back() * contraction.packing);
  fields.assign(Field::batch, batched ? extents.sizes[2] : 1);
  for (const Tensor tensor : {kA, kB, kC, kD}) {
    const Shape strides = strides_of(tensor, contraction, extents);
    const std::int64_t packing = tensor <= kB ? contraction.packing : 1;
    fields.assign(of_matrix(Field::lda, tensor), element_count(std::array{strides[1], packing}));
    if (batched) fields.assign(of_matrix(Field::stride_a, tensor), element_count(std::array{strides[2], packing}));
  }
  fields.assign(Setting::conjugate_a, contraction.conjugate[kA]);
  fields.assign(Setting::conjugate_b, contraction.conjugate[kB]);
  fields.assign(Setting::batching, contraction.batching);
  return fields.problem(contraction.types, parse_transposes(transposes(problem_type_of(contraction)))).problem;
}

Problem contraction_problem(const Contraction& contraction, const Extents& extents) {
  const auto letters = [&](Tensor tensor) {
    std::string text;
    for (const std::size_t index : contraction.indices[tensor]) text += static_cast<char>('i' + index);
    return text;
  };
  Operation operation{.kind = OperationKind::contraction,
                      .notation = fmt::format("{},{}->{}", letters(kA), letters(kB), letters(kD)),
                      .conjugate_a = contraction.conjugate[kA],
                      .conjugate_b = contraction.conjugate[kB]};
  const GemmTypes& types = contraction.types;
  for (const auto& [tensor, role, type] :
       {std::tuple{kA, Role::a, types.a}, {kB, Role::b, types.b}, {kC, Role::c, types.d}, {kD, Role::d, types.d}}) {
    operation.arguments[role] =
        Argument{{type, sizes_of(tensor, contraction, extents), strides_of(tensor, contraction, extents)}};
  }
  if (!operation.tensor(Role::d).has_distinct_elements()) {
    throw Error(ErrorKind::unsupported, "stridesD makes elements of D share a place, which is not supported");
  }
  const Problem problem = gemmsmith::fold(operation).best.problem;
  check(problem);
  return normalised(problem);
}

/// Takes each term that the size can have. A batch, for one, has no bias gradient here.
void add_terms(Problem& problem, const Epilogue& terms) {
  const Problem wanted{.epilogue = terms};
  for (const SettingInfo& term : kSettings) {
    if (!term.is_epilogue_term) continue;
    term.set(problem, term.mode(wanted));
    if (!conflict_in_settings(problem).empty()) term.set(problem, 0);
  }
  if (problem.has_aux()) problem.aux = problem.d;
}

}  // namespace

ProblemType problem_type_of(const Contraction& contraction) {
  const auto starts_with_sum = [&](Tensor tensor) {
    return contraction.indices[tensor].front() >= contraction.indices[kD].size();
  };
  return {contraction.types, starts_with_sum(kA), !starts_with_sum(kB)};
}

WeightedProblem fold(const Contraction& contraction, const Extents& extents) {
  if (std::ranges::count(extents.sizes, 0) > 0) return {packed_problem(problem_type_of(contraction), 0, 0, 0)};
  Problem problem =
      contraction.is_gemm ? gemm_problem(contraction, extents) : contraction_problem(contraction, extents);
  problem.reads_c = contraction.reads_c;
  if (contraction.epilogue != Epilogue{}) add_terms(problem, contraction.epilogue);
  return {problem, extents.calls};
}

}  // namespace gemmsmith::config::tensile
