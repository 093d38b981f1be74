#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/config.hpp"
#include "logic/gemm/settings.hpp"

namespace gemmsmith::config {

/// What an input may say about a problem of a known type: the keys of a size in our YAML, and a CSV's columns.
// clang-format off
enum class Field : std::uint8_t {
  m, n, k, batch,
  expected_group_size,
  lda, ldb, ldc, ldd, ldaux,
  stride_a, stride_b, stride_c, stride_d, stride_aux,
  alignment_a, alignment_b, alignment_c, alignment_d, alignment_aux,
  calls,
  first_setting,  // each of kSettings follows
};
// clang-format on

constexpr Field field_of(Setting setting) {
  return static_cast<Field>(static_cast<std::size_t>(Field::first_setting) + static_cast<std::size_t>(setting));
}
inline constexpr std::size_t kFieldCount = static_cast<std::size_t>(Field::first_setting) + kSettingCount;

/// Such as `ldc`, from `lda` and matrix 2 of kMatrixRoles.
inline Field of_matrix(Field first, std::size_t matrix) {
  return static_cast<Field>(static_cast<std::size_t>(first) + matrix);
}

/// The keys that make a winner serve a range of sizes, in the order of GemmSizes.
inline constexpr std::string_view kLargestSizeKeys[] = {"max_m", "max_n", "max_k", "max_batch"};

/// In the order of Field.
std::span<const std::string_view> field_names();
/// In any letter case.
std::optional<Field> find_field(std::string_view name);

enum class Transpose : std::uint8_t { plain, transposed, conjugate_transposed };
struct Transposes {
  Transpose a = Transpose::plain, b = Transpose::plain;
};

/// Takes `N`, `T` or `C`, and true or false.
Transpose parse_transpose(std::string_view what, std::string_view text);
/// Takes such as `TN`.
Transposes parse_transposes(std::string_view text);
/// Such as `bfloat16` for `torch.bfloat16`, wherever in the text a framework's module stands before a type.
std::string without_module(std::string_view text);
/// As `parse_gemm_types`, with a message that is safe to print.
GemmTypes parse_types(std::string_view text, Fp8Encoding plain_fp8);

/// Takes such as `5,0,130`.
std::vector<std::int64_t> parse_group_sizes(std::string_view text);

/// The fields given so far. Those left out describe packed, aligned matrices and no epilogue.
class ProblemFields {
 public:
  void set(Field field, std::string_view text);
  template <class Value>
  void assign(Field field, Value value) {
    values_.at(static_cast<std::size_t>(field)) = static_cast<std::int64_t>(value);
  }
  void assign(Setting setting, auto mode) { assign(field_of(setting), mode); }
  std::optional<std::int64_t> get(Field field) const { return values_.at(static_cast<std::size_t>(field)); }

  /// Stands for `batch`, the hint, and the size that the groups cut unless that is given larger. Call it last.
  void set_groups(std::span<const std::int64_t> sizes);

  /// Checked and normalised.
  WeightedProblem problem(const GemmTypes& types, Transposes trans) const;

 private:
  std::array<std::optional<std::int64_t>, kFieldCount> values_;
  double calls_ = 1;
};

/// `TN`, or `CN` if the problem also conjugates A.
std::string transposes_text(const Problem& problem);
/// `m: 1, n: 2, k: 3`, and whatever else `ProblemFields` would not assume given `transposes_text`.
std::string fields_text(const WeightedProblem& weighted);

}  // namespace gemmsmith::config
