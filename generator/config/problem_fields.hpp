#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "generator/config/config.hpp"

namespace gemmsmith::config {

/// What an input may say about a problem of a known type: the keys of a size in our YAML, and a CSV's columns.
// clang-format off
enum class Field : std::uint8_t {
  m, n, k, batch,
  lda, ldb, ldc, ldd,
  stride_a, stride_b, stride_c, stride_d,
  alignment_a, alignment_b, alignment_c, alignment_d,
  conjugate_a, conjugate_b, batching,
  bias, activation, scale_a, scale_b, scale_d,
  calls,
};
// clang-format on

/// In the order of Field.
std::span<const std::string_view> field_names();
/// In any letter case.
std::optional<Field> find_field(std::string_view name);

enum class Operation : std::uint8_t { plain, transposed, conjugate_transposed };
struct Operations {
  Operation a = Operation::plain, b = Operation::plain;
};

/// Takes `N`, `T` or `C`, and true or false.
Operation parse_operation(std::string_view what, std::string_view text);
/// Takes such as `TN`.
Operations parse_operations(std::string_view text);
/// As `parse_gemm_types`, with a message that is safe to print.
GemmTypes parse_types(std::string_view text, Fp8Encoding plain_fp8);

/// The fields given so far. Those left out describe packed, aligned matrices and no epilogue.
class ProblemFields {
 public:
  void set(Field field, std::string_view text);
  template <class Value>
  void assign(Field field, Value value) {
    values_.at(static_cast<std::size_t>(field)) = static_cast<std::int64_t>(value);
  }
  std::optional<std::int64_t> get(Field field) const { return values_.at(static_cast<std::size_t>(field)); }

  /// Checked. What cannot matter, such as the strides of a single matrix, is reset so that equal problems compare
  /// equal.
  WeightedProblem problem(const GemmTypes& types, Operations operations) const;

 private:
  std::array<std::optional<std::int64_t>, static_cast<std::size_t>(Field::calls)> values_;
  double calls_ = 1;
};

/// `TN`, or `CN` if the problem also conjugates A.
std::string operations_text(const Problem& problem);
/// `m: 1, n: 2, k: 3`, and whatever else `ProblemFields` would not assume given `operations_text`.
std::string fields_text(const WeightedProblem& weighted);

}  // namespace gemmsmith::config
