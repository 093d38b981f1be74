#include "logic/gemm/problem.hpp"

#include <algorithm>
#include <array>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

void check_extent(std::string_view what, std::int64_t value) {
  if (value >= 0 && value <= kMaxExtent) return;
  throw Error(ErrorKind::bad_input, "{} is {}, but must be from 0 to {}", what, value, kMaxExtent);
}

void check_matrix(char letter, const MatrixLayout& matrix, DataType type, std::int64_t rows, std::int64_t columns,
                  std::int64_t batch) {
  if (matrix.ld < rows || matrix.ld > kMaxExtent) {
    throw Error(ErrorKind::bad_input, "ld{} is {}, but must be from {} (its rows) to {}", letter, matrix.ld, rows,
                kMaxExtent);
  }
  std::int64_t span = 0;
  if (__builtin_mul_overflow(matrix.stride, std::max<std::int64_t>(batch - 1, 0), &span) ||
      __builtin_add_overflow(span, matrix.ld * columns, &span) || __builtin_mul_overflow(span, size_of(type), &span)) {
    throw Error(ErrorKind::bad_input, "the bytes of matrix {} overflow 64 bits", letter);
  }
}

}  // namespace

std::string_view transposes(const ProblemType& type) {
  constexpr std::array<std::string_view, 4> kNames{"NN", "NT", "TN", "TT"};
  return kNames[(type.trans_a ? 2 : 0) + (type.trans_b ? 1 : 0)];
}

std::string to_string(const ProblemType& type) { return fmt::format("{} {}", to_string(type.types), transposes(type)); }

double Problem::flops() const {
  const double per_product = is_complex(type.types.a) ? 8 : 2;
  return per_product * static_cast<double>(m * n) * static_cast<double>(k * batch);
}

Problem packed_problem(const ProblemType& type, std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch) {
  check_extent("m", m);
  check_extent("n", n);
  check_extent("k", k);
  const auto packed = [](std::int64_t rows, std::int64_t columns) {
    return MatrixLayout{std::max<std::int64_t>(rows, 1), rows * columns, kBestAlignment};
  };
  Problem problem{type, m, n, k, batch};
  problem.a = packed(problem.rows_a(), problem.columns_a());
  problem.b = packed(problem.rows_b(), problem.columns_b());
  problem.c = problem.d = packed(m, n);
  return problem;
}

void check(const Problem& problem) {
  const GemmTypes& types = problem.type.types;
  check(types);
  check_extent("m", problem.m);
  check_extent("n", problem.n);
  check_extent("k", problem.k);
  check_extent("batch", problem.batch);
  check_matrix('a', problem.a, types.a, problem.rows_a(), problem.columns_a(), problem.batch);
  check_matrix('b', problem.b, types.b, problem.rows_b(), problem.columns_b(), problem.batch);
  check_matrix('c', problem.c, types.d, problem.m, problem.n, problem.batch);
  check_matrix('d', problem.d, types.d, problem.m, problem.n, problem.batch);
  if (problem.epilogue != Epilogue{} && types.compute() != DataType::f32) {
    throw Error(ErrorKind::unsupported, "bias, activation and scales need a type that is summed in f32, not {}",
                to_string(types));
  }
}

Problem normalised(Problem problem) {
  if (problem.batch > 1 && problem.batching == Batching::strided) return problem;
  problem.a.stride = problem.a.ld * problem.columns_a();
  problem.b.stride = problem.b.ld * problem.columns_b();
  problem.c.stride = problem.c.ld * problem.n;
  problem.d.stride = problem.d.ld * problem.n;
  return problem;
}

std::string to_string(const Problem& problem) {
  const std::string text = fmt::format("{} {}x{}x{}", to_string(problem.type), problem.m, problem.n, problem.k);
  return problem.batch == 1 ? text : fmt::format("{} batch {}", text, problem.batch);
}

int column_alignment(const MatrixLayout& matrix, DataType type, std::int64_t batch) {
  const auto distances = static_cast<std::uint64_t>(matrix.ld | (batch > 1 ? matrix.stride : 0));
  const std::uint64_t bits = distances * static_cast<std::uint64_t>(size_of(type)) |
                             static_cast<std::uint64_t>(matrix.alignment) | kBestAlignment;
  return static_cast<int>(bits & -bits);
}

}  // namespace gemmsmith
