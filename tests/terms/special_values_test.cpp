// NaN, infinities and huge numbers in the extended terms. They enter through the bias and aux, beside a product of
// zeros.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "logic/gemm/predicates.hpp"
#include "logic/types/numeric.hpp"
#include "tests/terms/device_numbers.hpp"
#include "tests/terms/kernels.hpp"

namespace gemmsmith::test {
namespace {

const Numbers kSpecial{NAN, INFINITY, -INFINITY, 0x1p60, -0x1p60, 0, 9, -2};
constexpr int kRows = 128;  // each pair of those
constexpr int kColumns = 8;
constexpr int kDepth = 16;
constexpr double kLowest = -1, kHighest = 3;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

double gelu_slope(double x) {
  const double factor = std::sqrt(8 / std::numbers::pi);
  const double s = logistic(factor * (x + 0.044715 * x * x * x));
  return s + x * s * (1 - s) * factor * (1 + 3 * 0.044715 * x * x);
}

/// Of a row of D.
double activated(Activation activation, const Numbers& x, int row, double aux) {
  if (activation == Activation::clamp) return std::clamp(x[row], kLowest, kHighest);
  if (activation == Activation::dgelu) return x[row] * gelu_slope(aux);
  if (!is_gated(activation)) return x[row];
  if (activation == Activation::swiglu) return x[2 * row] * logistic(x[2 * row]) * x[2 * row + 1];
  const double gate = std::min(x[2 * row], 7.0);
  return gate * logistic(1.702 * gate) * (std::clamp(x[2 * row + 1], -7.0, 7.0) + 1);
}

class SpecialValues : public OnEachDevice {
 protected:
  /// Rows 2i and 2i + 1 of x hold the i-th pair of `values`, and each column of an aux that is read holds one of them.
  void check(const Kernel& kernel, Epilogue epilogue, const Numbers& values) {
    epilogue.bias = BiasMode::f32;
    Problem problem = packed_problem(kernel.type, kRows, kColumns, kDepth);
    problem.epilogue = epilogue;
    problem = with_packed_layouts(problem);
    if (!conflict_in_settings(problem).empty() || !accepts(kernel, problem)) return;
    SCOPED_TRACE(kernel.name + " with " + std::string(kActivationNames[static_cast<int>(epilogue.activation)]));
    ++checks_;

    const GemmTypes& types = kernel.type.types;
    Numbers x, inputs, y, all_x;
    for (int row = 0; row < kRows; ++row) x.push_back(values[(row % 2 == 0 ? row / 16 : row / 2) % values.size()]);
    double amax = 0;
    for (int column = 0; column < kColumns; ++column) {
      const double input = round_to(types.d, values[column % values.size()]);
      inputs.insert(inputs.end(), kRows, input);
      all_x.insert(all_x.end(), x.begin(), x.end());
      for (int row = 0; row < problem.rows_d(); ++row) {
        y.push_back(activated(epilogue.activation, x, row, input));
        amax = std::isnan(y.back()) ? NAN : std::max(amax, std::abs(y.back()));
      }
    }

    Device& device = library_->device();
    const DeviceNumbers a(device, types.a, Numbers(kRows * kDepth)), b(device, types.b, Numbers(kDepth * kColumns));
    const DeviceNumbers d(device, types.d, Numbers(y.size(), 5)), aux(device, types.d, inputs);
    const DeviceNumbers bias(device, DataType::f32, x), largest(device, DataType::f32, {NAN});
    const DeviceNumbers gradient(device, DataType::f32, Numbers(kRows, 5));
    const DeviceBuffer workspace(device, workspace_bytes({&kernel}, problem));
    library_->run({&kernel}, problem,
                  {.a = a.address(),
                   .b = b.address(),
                   .d = d.address(),
                   .bias = bias.address(),
                   .workspace = workspace.address(),
                   .aux = aux.address(),
                   .amax = largest.address(),
                   .bias_gradient = gradient.address(),
                   .clamp_min = kLowest,
                   .clamp_max = kHighest});
    d.expect(y);
    if (epilogue.aux) aux.expect(all_x);
    if (epilogue.amax) largest.expect({amax});
    if (epilogue.bias_gradient == BiasGradient::none) return;
    for (double& each : x) each = kColumns * round_to(types.d, each);
    gradient.expect(x);
  }

  int checks_ = 0;
};

TEST_P(SpecialValues, PassThroughEveryTermAsInArithmetic) {
  const Numbers without_nan(kSpecial.begin() + 1, kSpecial.end());
  for (int round = 0; round < count(4, 12); ++round) {
    const Kernel& kernel = draw_kernel();
    for (const Activation activation :
         {Activation::swiglu, Activation::clamped_swiglu, Activation::clamp, Activation::dgelu})
      check(kernel, {.activation = activation}, kSpecial);
    check(kernel, {.aux = true, .amax = true}, kSpecial);
    check(kernel, {.amax = true}, without_nan);
    check(kernel, {.bias_gradient = BiasGradient::d}, kSpecial);
  }
  EXPECT_GT(checks_, 7);
}

INSTANTIATE_TEST_SUITE_P(, SpecialValues, testing::ValuesIn(device_ids()), name_of_device);

}  // namespace
}  // namespace gemmsmith::test
