#include "tuner/verify/reference.hpp"

#include <fmt/core.h>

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
double summation_error(const Problem& problem, Family family) {
  const GemmTypes& types = problem.type.types;
  const double steps = static_cast<double>(problem.k) * parts_of(types.a);
  // Errors of rounding to nearest cancel as a random walk does.
  double roundings = 2 + std::sqrt(steps);
  // Matrix units truncate narrow types' sums instead, by up to a last place for every eight products. That adds up.
  if (types.a != types.compute()) roundings += steps / 4;
  // A short accumulator is added to an f32 total every few instructions.
  const int kept_bits = info(family).fp8_accumulator_bits;
  const bool is_short = is_fp8(types.a) && kept_bits < std::numeric_limits<float>::digits - 1;
  const double short_accumulator = is_short ? std::ldexp(8, -kept_bits) : 0;
  return roundings * unit_roundoff(types.compute()) + short_accumulator;
}

/// With integer data every term is a multiple of a small power of two, so nothing is rounded until terms grow large.
double exact_below(const Problem& problem, DataKind data, const Inputs& inputs) {
  const DataType compute = problem.type.types.compute();
  if (is_integer(compute)) return std::numeric_limits<double>::infinity();
  constexpr double kScalarSteps = 8;  // alpha and beta in eighths
  constexpr double kScaleSteps = 4;   // two scales in halves
  for (const double scalar : {inputs.alpha.real, inputs.alpha.imaginary, inputs.beta.real, inputs.beta.imaginary}) {
    if (scalar * kScalarSteps != std::round(scalar * kScalarSteps)) return 0;
  }
  return data == DataKind::integers ? 1 / (unit_roundoff(compute) * kScalarSteps * kScaleSteps) : 0;
}

double activate(Activation activation, double x) {
  constexpr double kGeluSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  switch (activation) {
    case Activation::relu: return std::max(x, 0.0);
    case Activation::gelu: return x / (1 + std::exp(-2 * kGeluSlope * (x + 0.044715 * x * x * x)));
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    default: break;
  }
  return x;
}

double scale_at(const std::vector<double>& scales, std::int64_t index) {
  return scales.empty() ? 1 : scales[scales.size() == 1 ? 0 : index];
}

double magnitude(double real, double imaginary) { return std::abs(real) + std::abs(imaginary); }

}  // namespace

Reference::Reference(const Problem& problem, DataKind data, const Inputs& inputs, Family family)
    : problem_(problem),
      inputs_(inputs),
      products_(inputs.a, problem.conjugate_a, inputs.b, problem.conjugate_b),
      roundoff_(unit_roundoff(problem.type.types.compute())),
      output_roundoff_(unit_roundoff(problem.type.types.d)),
      summation_error_(data == DataKind::integers ? 0 : summation_error(problem, family)),
      spread_(kDeviations / std::sqrt(static_cast<double>(std::max<std::int64_t>(problem.k, 1)))),
      exact_below_(exact_below(problem, data, inputs)) {}

Reference::Expected Reference::expected(const Column& column, std::int64_t pattern_b, std::int64_t row) const {
  const bool complex = !products_.imaginary.empty();
  const std::int64_t pattern_a = inputs_.a.pattern_of(column.matrix, row);
  const std::int64_t product = pattern_b * inputs_.a.pattern_count() + pattern_a;
  const double sum_real = products_.real[product];
  const double sum_imaginary = complex ? products_.imaginary[product] : 0;
  const double scale =
      scale_at(inputs_.epilogue[Role::scale_a], row) * scale_at(inputs_.epilogue[Role::scale_b], column.index);
  const Scalar alpha{inputs_.alpha.real * scale, inputs_.alpha.imaginary * scale};
  const Scalar& beta = inputs_.beta;

  const MatrixLayout& c = inputs_.shapes.c.layout;
  const std::int64_t offset = column.matrix * c.stride + column.index * c.ld + row;
  const double c_real = inputs_.c.value(offset, 0);
  const double c_imaginary = complex ? inputs_.c.value(offset, 1) : 0;
  const double bias = inputs_.epilogue[Role::bias].empty() ? 0 : inputs_.epilogue[Role::bias][row];

  const double real = alpha.real * sum_real - alpha.imaginary * sum_imaginary + beta.real * c_real -
                      beta.imaginary * c_imaginary + bias;
  const double imaginary =
      alpha.real * sum_imaginary + alpha.imaginary * sum_real + beta.real * c_imaginary + beta.imaginary * c_real;

  const double alpha_size = magnitude(alpha.real, alpha.imaginary);
  const double sum_size = magnitude(sum_real, sum_imaginary);
  const double terms =
      alpha_size * sum_size + magnitude(beta.real, beta.imaginary) * magnitude(c_real, c_imaginary) + std::abs(bias);
  double tolerance = 0;
  if (terms >= exact_below_) {
    const double largest_partial_sum =
        spread_ * products_.length_a[pattern_a] * products_.length_b[pattern_b] + sum_size;
    tolerance = alpha_size * summation_error_ * largest_partial_sum + kEpilogueRoundings * roundoff_ * terms;
  }
  const Activation activation = problem_.epilogue.activation;
  const double activated = activate(activation, real);
  if (activation != Activation::none && activation != Activation::relu) {
    const double largest = std::max(std::abs(real), std::abs(activated));
    tolerance = kSteepestActivation * tolerance + kActivationRoundings * roundoff_ * largest;
  }
  const double scale_d = scale_at(inputs_.epilogue[Role::scale_d], 0);
  return {{scale_d * activated, imaginary}, scale_d * tolerance};
}

bool Reference::admits(double value, double tolerance, double found) const {
  const DataType type = problem_.type.types.d;
  if (std::abs(found - value) <= tolerance + output_roundoff_ / 2 * std::abs(value)) return true;
  if (type == DataType::i32) return static_cast<std::int32_t>(static_cast<std::int64_t>(value)) == found;  // wraps
  // Rounding is monotonic, so this is right for denormals, overflow and saturation too.
  return round_to(type, value - tolerance) <= found && found <= round_to(type, value + tolerance);
}

std::string Reference::check(const Column& column, std::span<const std::byte> bytes) const {
  const DataType type = problem_.type.types.d;
  const int parts = parts_of(type);
  std::vector<double> found(problem_.m * parts);
  load_numbers(type, bytes.data(), found);
  const std::int64_t pattern_b = inputs_.b.pattern_of(column.matrix, column.index);
  bool exact = true;
  for (std::int64_t row = 0; row < problem_.m; ++row) {
    const auto [values, tolerance] = expected(column, pattern_b, row);
    exact = exact && tolerance == 0;
    for (int part = 0; part < parts; ++part) {
      if (admits(values[part], tolerance, found[row * parts + part])) continue;
      return fmt::format("{}D({}, {}){} is {}, but should be {} ({})",
                         parts == 1  ? ""
                         : part == 0 ? "the real part of "
                                     : "the imaginary part of ",
                         row, column.index, problem_.batch > 1 ? fmt::format(" of matrix {}", column.matrix) : "",
                         found[row * parts + part], round_to(type, values[part]),
                         tolerance == 0 ? "exactly" : fmt::format("within {:.3g} before rounding", tolerance));
    }
  }
  if (!exact && was_exact_) was_exact_ = false;
  return {};
}

}  // namespace gemmsmith::verification
