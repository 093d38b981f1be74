#include "tuner/verify/result_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "logic/types/numeric.hpp"

namespace gemmsmith::verification {
namespace {

std::string element_name(const MatrixShape& output, const Column& column, std::int64_t row, int part) {
  if (!info(output.role).is_matrix()) return fmt::format("{}({})", name(output.role), row);
  const std::string_view which = !is_complex(output.type) ? ""
                                 : part == 0              ? "the real part of "
                                                          : "the imaginary part of ";
  return fmt::format("{}{}({}, {}){}", which, name(output.role), row, column.index,
                     output.batch > 1 ? fmt::format(" of matrix {}", column.matrix) : "");
}

}  // namespace

std::vector<Expected> ResultCheck::expected_column(Role role, const Reference::Place& place,
                                                   std::span<const double> found) {
  const Problem& problem = test_.problem;
  if (role == Role::amax) return {reductions_.amax()};
  if (role == Role::bias_gradient) {
    const bool has_exact_terms = was_exact_ || problem.epilogue.bias_gradient != BiasGradient::d;
    // D's scale halves the terms, and so the range in which they are exact.
    return reductions_.bias_gradient(has_exact_terms ? reference_.exact_below() / 2 : 0);
  }
  std::vector<Expected> column(role == Role::aux ? problem.m : problem.rows_d());
  for (std::int64_t row = 0; row < std::ssize(column); ++row) {
    column[row] =
        role == Role::aux ? reference_.before_activation(place, row) : reference_.after_activation(place, row);
  }
  if (role == Role::aux) return column;
  reductions_.add_column(column, found);
  const double scale_d = inputs_.epilogue[Role::scale_d].at(0, 0, 1);
  for (Expected& element : column) element = {scale_d * element.real, scale_d * element.tolerance, element.imaginary};
  return column;
}

std::string ResultCheck::check_untouched(const MatrixShape& output, const Column& column,
                                         std::span<const std::byte> bytes) const {
  std::vector<std::byte> before(bytes.size(), poison_byte(output.type));
  if (output.role == Role::d && test_.in_place && !inputs_.beta.is_known_zero()) inputs_.c.fill(column.offset, before);
  if (std::ranges::equal(bytes, before)) return {};
  return fmt::format("column {} of matrix {} of {} is in no group, but was written", column.index, column.matrix,
                     name(output.role));
}

std::string ResultCheck::check(const MatrixShape& output, const Column& column, std::span<const std::byte> bytes) {
  const std::optional<Reference::Place> place =
      info(output.role).is_matrix() ? reference_.place_of(column) : Reference::Place{};
  if (!place) return check_untouched(output, column, bytes);
  const int parts = parts_of(output.type);
  std::vector<double> found(output.rows * parts);
  load_numbers(output.type, bytes.data(), found);
  const std::vector<Expected> expected = expected_column(output.role, *place, found);
  for (std::int64_t row = 0; row < output.rows; ++row) {
    const auto [real, tolerance, imaginary] = expected[row];
    if (tolerance != 0 && was_exact_) was_exact_ = false;
    for (int part = 0; part < parts; ++part) {
      const double value = part == 0 ? real : imaginary;
      if (admits(output.type, value, tolerance, found[row * parts + part])) continue;
      return fmt::format("{} is {}, but should be {} ({})", element_name(output, column, row, part),
                         found[row * parts + part], round_to(output.type, value),
                         tolerance == 0 ? "exactly" : fmt::format("within {:.3g} before rounding", tolerance));
    }
  }
  return {};
}

}  // namespace gemmsmith::verification
