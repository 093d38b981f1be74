#include "logic/gemm/problem.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/roles.hpp"

namespace gemmsmith {

std::string_view transposes(const ProblemType& type) {
  constexpr std::array<std::string_view, 4> kNames{"NN", "NT", "TN", "TT"};
  return kNames[(type.trans_a ? 2 : 0) + (type.trans_b ? 1 : 0)];
}

std::string to_string(const ProblemType& type) { return fmt::format("{} {}", to_string(type.types), transposes(type)); }

DataType Problem::type_of_c() const {
  return std::array{type.types.d, DataType::f32, DataType::f16, DataType::bf16}.at(
      static_cast<std::size_t>(epilogue.c_type));
}

double Problem::flops() const {
  if (is_grouped()) return as_equal_batch(*this).flops();
  const double per_product = is_complex(type.types.a) ? 8 : 2;
  return per_product * static_cast<double>(m * n) * static_cast<double>(k * batch);
}

Problem packed_problem(const ProblemType& type, std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch) {
  return with_packed_layouts({type, m, n, k, batch});
}

Problem with_packed_layouts(Problem problem) {
  check_extent("m", problem.m);
  check_extent("n", problem.n);
  check_extent("k", problem.k);
  problem.aux = {};
  for (const Role role : matrices_of(problem)) {
    const MatrixOperand matrix = matrix_operand(problem, role);
    // Each column begins on a byte.
    const std::int64_t rows = bits_of(matrix.type) < 8 ? round_up(matrix.rows, 2) : matrix.rows;
    problem.*info(role).layout = {std::max<std::int64_t>(rows, bits_of(matrix.type) < 8 ? 2 : 1),
                                  matrix.is_cut_into_groups ? 0 : rows * matrix.columns, kBestAlignment};
  }
  return problem;
}

Problem normalised(Problem problem) {
  if (!problem.has_aux()) problem.aux = {};
  if (problem.is_grouped()) {
    const std::int64_t hint = std::exchange(problem.expected_group_size, 0);
    if (hint < mean_group_size(problem)) problem.expected_group_size = hint;
  }
  if (problem.batch > 1 && problem.batching != Batching::pointer_array) return problem;
  for (const Role role : matrices_of(problem)) {
    const MatrixOperand matrix = matrix_operand(problem, role);
    if (!matrix.is_cut_into_groups) (problem.*info(role).layout).stride = matrix.layout.ld * matrix.columns;
  }
  return problem;
}

std::string to_string(const Problem& problem) {
  const std::string text = fmt::format("{} {}x{}x{}", to_string(problem.type), problem.m, problem.n, problem.k);
  if (problem.is_grouped()) return fmt::format("{} in {} groups", text, problem.batch);
  return problem.batch == 1 ? text : fmt::format("{} batch {}", text, problem.batch);
}

int column_alignment(const MatrixLayout& matrix, DataType type, std::int64_t batch) {
  const auto distances = static_cast<std::uint64_t>(matrix.ld | (batch > 1 ? matrix.stride : 0));
  const std::uint64_t bits = distances * static_cast<std::uint64_t>(bits_of(type)) / 8 |
                             static_cast<std::uint64_t>(matrix.alignment) | kBestAlignment;
  return static_cast<int>(bits & -bits);
}

}  // namespace gemmsmith
