#include "tuner/verify/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "logic/types/numeric.hpp"

namespace gemmsmith::verification {
namespace {

/// Products have random signs, so their partial sums are a random walk, which stays within this many deviations.
constexpr double kDeviations = 6;
/// Two scales, alpha, beta, two additions and D's scale; or a complex product and sum.
constexpr double kEpilogueRoundings = 6;
/// An exponential, a reciprocal and the products around them.
constexpr double kActivationRoundings = 16;
constexpr double kSteepestActivation = 1.13;

/// The textbook bound, k roundings of the sum of all magnitudes, would hide whole missing products at large k.
double summation_error(const GemmTypes& types, std::int64_t depth, Family family) {
  const double steps = static_cast<double>(depth) * parts_of(types.a);
  // Errors of rounding to nearest cancel as a random walk does.
  double roundings = 2 + std::sqrt(steps);
  // Matrix units truncate narrow types' sums instead, by up to a last place for every eight products. That adds up.
  if (types.a != types.compute()) roundings += steps / 4;
  // A short accumulator is added to an f32 total every few instructions.
  const int kept_bits = info(family).fp8_accumulator_bits;
  const bool is_short = is_fp8(types.b) && kept_bits < std::numeric_limits<float>::digits - 1;
  const double short_accumulator = is_short ? std::ldexp(8, -kept_bits) : 0;
  return roundings * unit_roundoff(types.compute()) + short_accumulator;
}

/// With integer data every term is a multiple of a small power of two, so nothing is rounded until terms grow large.
double exactness_limit(const Problem& problem, DataKind data, const Inputs& inputs) {
  const DataType compute = problem.type.types.compute();
  if (is_integer(compute)) return std::numeric_limits<double>::infinity();
  constexpr double kScalarSteps = 8;  // alpha and beta in eighths
  constexpr double kScaleSteps = 4;   // two scales in halves
  for (const double scalar : {inputs.alpha.real, inputs.alpha.imaginary, inputs.beta.real, inputs.beta.imaginary}) {
    if (scalar * kScalarSteps != std::round(scalar * kScalarSteps)) return 0;
  }
  return data == DataKind::integers ? 1 / (unit_roundoff(compute) * kScalarSteps * kScaleSteps) : 0;
}

double magnitude(double real, double imaginary) { return std::abs(real) + std::abs(imaginary); }

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// These constants are the reference's own, so that it can disagree with the kernels'.
constexpr double kGeluSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluBend = 0.044715;

double gelu_gate(double x) { return logistic(kGeluSlope * (x + kGeluBend * x * x * x)); }

double gelu_derivative(double x) {
  const double gate = gelu_gate(x);
  return gate + x * gate * (1 - gate) * kGeluSlope * (1 + 3 * kGeluBend * x * x);
}

/// `value` is a function of `x` that takes an exponential.
Expected smooth(const Expected& x, double value, double roundoff) {
  const double largest = std::max(std::abs(x.real), std::abs(value));
  return {value, kSteepestActivation * x.tolerance + kActivationRoundings * roundoff * largest};
}

Expected times(const Expected& x, const Expected& y, double roundoff) {
  const double product = x.real * y.real;
  return {product, std::abs(x.real) * y.tolerance + (std::abs(y.real) + y.tolerance) * x.tolerance +
                       2 * roundoff * std::abs(product)};
}

Expected clamped_swiglu(const Expected& gate, const Expected& value, double roundoff) {
  const Expected capped{std::min(gate.real, 7.0), gate.tolerance};
  const Expected shifted{std::clamp(value.real, -7.0, 7.0) + 1, value.tolerance};
  return times(smooth(capped, capped.real * logistic(1.702 * capped.real), roundoff), shifted, roundoff);
}

/// A matrix that groups cut up is the only one of its batch.
std::int64_t matrix_for(const MatrixShape& shape, std::int64_t group) { return shape.batch == 1 ? 0 : group; }

std::int64_t offset_in(const MatrixShape& shape, const Reference::Place& place, std::int64_t row) {
  return place.group * shape.layout.stride + place.column * shape.layout.ld + row;
}

}  // namespace

bool admits(DataType type, double value, double tolerance, double found) {
  // Sums of i8 may overflow a D of f16, and a bias gradient then adds infinities.
  if (std::isnan(value) ? std::isnan(found) : found == value) return true;
  // No distance can be judged from an infinity. A type without one saturates.
  if (std::isinf(value)) return found == round_to(type, value);
  if (std::abs(found - value) <= tolerance + unit_roundoff(type) / 2 * std::abs(value)) return true;
  if (type == DataType::i32) return static_cast<std::int32_t>(static_cast<std::int64_t>(value)) == found;  // wraps
  // Rounding is monotonic, so this is right for denormals, overflow and saturation too.
  return round_to(type, value - tolerance) <= found && found <= round_to(type, value + tolerance);
}

Reference::Reference(const TestCase& test, const Inputs& inputs, std::vector<GroupRange> groups, Family family)
    : test_(test),
      inputs_(inputs),
      groups_(std::move(groups)),
      roundoff_(unit_roundoff(test.problem.type.types.compute())),
      exact_below_(exactness_limit(test.problem, test.data, inputs)) {
  const Problem& problem = test.problem;
  const std::vector<GroupRange> whole{{0, problem.k}};
  for (const GroupRange& steps : problem.batching == Batching::depth_groups ? groups_ : whole) {
    sums_.push_back({Products(inputs.a, problem.conjugate_a, inputs.b, problem.conjugate_b, steps),
                     test.data == DataKind::integers ? 0 : summation_error(problem.type.types, steps.size(), family),
                     kDeviations / std::sqrt(static_cast<double>(std::max<std::int64_t>(steps.size(), 1)))});
  }
}

std::optional<Reference::Place> Reference::place_of(const Column& column) const {
  const Batching batching = test_.problem.batching;
  std::int64_t group = column.matrix;
  if (batching == Batching::column_groups) {
    group = std::ranges::upper_bound(groups_, column.index, {}, &GroupRange::end) - groups_.begin();
    if (group == std::ssize(groups_)) return std::nullopt;
  }
  if (batching == Batching::counted_groups && column.index >= groups_[group].end) return std::nullopt;
  return Place{group, column.index, inputs_.b.pattern_of(matrix_for(inputs_.shapes.b, group), column.index)};
}

Expected Reference::before_activation(const Place& place, std::int64_t row) const {
  const auto& [products, summation_error, spread] = sums_[sums_.size() == 1 ? 0 : place.group];
  const bool complex = !products.imaginary.empty();
  const std::int64_t pattern_a = inputs_.a.pattern_of(matrix_for(inputs_.shapes.a, place.group), row);
  const std::int64_t product = place.pattern_b * inputs_.a.pattern_count() + pattern_a;
  const double sum_real = products.real[product];
  const double sum_imaginary = complex ? products.imaginary[product] : 0;
  const double scale = inputs_.epilogue[Role::scale_a].at(place.group, row, 1) *
                       inputs_.epilogue[Role::scale_b].at(place.group, place.column, 1);
  const Scalar alpha{inputs_.alpha.real * scale, inputs_.alpha.imaginary * scale};
  const Scalar& beta = inputs_.beta;

  const std::int64_t offset = offset_in(inputs_.shapes.c, place, row);
  const double c_real = inputs_.c.value(offset, 0);
  const double c_imaginary = complex ? inputs_.c.value(offset, 1) : 0;
  const double bias =
      inputs_.epilogue[Role::bias].at(place.group, test_.problem.epilogue.bias_along_n ? place.column : row, 0);

  const double real = alpha.real * sum_real - alpha.imaginary * sum_imaginary + beta.real * c_real -
                      beta.imaginary * c_imaginary + bias;
  const double imaginary =
      alpha.real * sum_imaginary + alpha.imaginary * sum_real + beta.real * c_imaginary + beta.imaginary * c_real;

  const double alpha_size = magnitude(alpha.real, alpha.imaginary);
  const double sum_size = magnitude(sum_real, sum_imaginary);
  const double terms =
      alpha_size * sum_size + magnitude(beta.real, beta.imaginary) * magnitude(c_real, c_imaginary) + std::abs(bias);
  if (terms < exact_below_) return {real, 0, imaginary};
  const double largest_partial_sum =
      spread * products.length_a[pattern_a] * products.length_b[place.pattern_b] + sum_size;
  return {real, alpha_size * summation_error * largest_partial_sum + kEpilogueRoundings * roundoff_ * terms, imaginary};
}

Expected Reference::after_activation(const Place& place, std::int64_t row) const {
  const Activation activation = test_.problem.epilogue.activation;
  const Expected x = before_activation(place, is_gated(activation) ? 2 * row : row);
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return {std::max(x.real, 0.0), x.tolerance};
    case Activation::gelu: return smooth(x, x.real * gelu_gate(x.real), roundoff_);
    case Activation::silu: return smooth(x, x.real * logistic(x.real), roundoff_);
    case Activation::sigmoid: return smooth(x, logistic(x.real), roundoff_);
    case Activation::clamp: return {std::clamp<double>(x.real, test_.clamp_min, test_.clamp_max), x.tolerance};
    case Activation::dgelu: {
      // Its 1 - gate cancels, and is then multiplied by about ten.
      const double slope = gelu_derivative(inputs_.aux.value(offset_in(inputs_.shapes.aux, place, row), 0));
      return times(x, {slope, 2 * kActivationRoundings * roundoff_}, roundoff_);
    }
    case Activation::swiglu:
      return times(smooth(x, x.real * logistic(x.real), roundoff_), before_activation(place, 2 * row + 1), roundoff_);
    case Activation::clamped_swiglu: return clamped_swiglu(x, before_activation(place, 2 * row + 1), roundoff_);
  }
  return x;
}

}  // namespace gemmsmith::verification
