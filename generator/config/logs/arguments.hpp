#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "generator/config/logs/call.hpp"

/// What other programs call the arguments of a GEMM.
namespace gemmsmith::config {

/// Our name for what logs and tables call `name`; nothing if it does not bear on the problem.
std::optional<std::string_view> argument_name(std::string_view name);
/// The names of the arguments that we honour, in every spelling.
std::vector<std::string_view> argument_spellings();
/// Whether it is an option of a benchmark program, whether or not it bears on the problem.
bool is_known_option(std::string_view name);
/// Whether a known option starts with this, and is longer.
bool starts_an_option(std::string_view name);

/// An argument that changes the work in a way that no kernel of ours has, but leaves a GEMM that is worth tuning.
struct LeftOut {
  std::string_view name, meaning;
};
std::span<const LeftOut> left_out_arguments();

/// Such as `f32` for the letter `s`. Empty for any other text.
std::string_view blas_precision(std::string_view letter);
/// A type's name as it is, unless it is such a letter.
std::string_view spelled_out(std::string_view type);

/// A call's arguments under our names.
class Arguments {
 public:
  explicit Arguments(const Call& call);

  const std::vector<Call::Argument>& all() const { return all_; }
  /// The names that `argument_name` does not take.
  const std::vector<std::string_view>& others() const { return others_; }
  /// The last value that is given.
  std::optional<std::string_view> find(std::string_view name) const;
  /// Nothing if it is not given, or names no type.
  std::optional<DataType> type(std::string_view name, Fp8Encoding plain_fp8) const;
  /// A flag without a value is on.
  bool is_on(std::string_view name) const;

 private:
  std::vector<Call::Argument> all_;
  std::vector<std::string_view> others_;
};

}  // namespace gemmsmith::config
