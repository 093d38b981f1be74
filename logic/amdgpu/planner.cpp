#include "logic/amdgpu/planner.hpp"

#include <cstring>
#include <limits>

#include "logic/amdgpu/arguments.hpp"
#include "logic/amdgpu/chooser.hpp"
#include "logic/amdgpu/cost.hpp"
#include "logic/amdgpu/launches.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/matrix_sums.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kMaxSplits = 1 << 16;

template <class Part>
std::array<std::byte, 16> scalar_bytes(const Scalar& scalar) {
  const std::array parts{static_cast<Part>(scalar.real), static_cast<Part>(scalar.imaginary)};
  std::array<std::byte, 16> bytes{};
  std::memcpy(bytes.data(), parts.data(), sizeof parts);
  return bytes;
}

std::array<std::byte, 16> encode_scalar(const Scalar& scalar, DataType type) {
  if (type == DataType::i32) return scalar_bytes<std::int32_t>(scalar);
  return type == DataType::f64 || type == DataType::c64 ? scalar_bytes<double>(scalar) : scalar_bytes<float>(scalar);
}

Arguments describe(const Problem& problem, const Operands& operands) {
  const Epilogue& epilogue = problem.epilogue;
  const bool strided = problem.batching != Batching::pointer_array;
  const auto flag = [](Flag bit, bool set) { return (set ? 1U : 0U) << bit; };
  const GemmTypes& types = problem.type.types;
  const auto distance = [](DataType type, std::int64_t elements) {
    return bits_of(type) < 8 ? elements / 2 : elements;
  };
  Arguments arguments{.c = operands.c,
                      .d = operands.d,
                      .bias = epilogue.bias == BiasMode::none ? 0 : operands.bias,
                      .scale_d = epilogue.scale_d ? operands.scale_d : 0,
                      .beta_address = operands.beta.address,
                      .beta = encode_scalar(operands.beta, problem.type.types.compute()),
                      .stride_a = strided ? distance(types.a, problem.a.stride) : 0,
                      .stride_b = strided ? distance(types.b, problem.b.stride) : 0,
                      .stride_c = strided ? problem.c.stride : 0,
                      .stride_d = strided ? problem.d.stride : 0,
                      .lda = as_word(distance(types.a, problem.a.ld)),
                      .ldb = as_word(distance(types.b, problem.b.ld)),
                      .ldc = as_word(problem.c.ld),
                      .ldd = as_word(problem.d.ld),
                      .m = as_word(problem.m),
                      .n = as_word(problem.n),
                      .flags = flag(kPointerArrays, !strided) |
                               flag(kBiasHasOutputType, epilogue.bias == BiasMode::output_type) |
                               flag(kConjugateA, problem.conjugate_a) | flag(kConjugateB, problem.conjugate_b),
                      .activation = static_cast<std::uint32_t>(epilogue.activation)};
  // With no product, nothing that would scale it is read: an infinite alpha must not turn the zero into NaN.
  if (problem.k == 0 || operands.alpha.is_known_zero()) return arguments;
  arguments.a = operands.a;
  arguments.b = operands.b;
  arguments.k = as_word(problem.k);
  arguments.quantised = {problem, operands};
  arguments.alpha = encode_scalar(operands.alpha, problem.type.types.compute());
  arguments.alpha_address = operands.alpha.address;
  arguments.scale_a = is_outer(epilogue.scale_a) ? operands.scale_a : 0;
  arguments.scale_b = is_outer(epilogue.scale_b) ? operands.scale_b : 0;
  arguments.flags |= flag(kScaleAIsVector, epilogue.scale_a == ScaleMode::vector) |
                     flag(kScaleBIsVector, epilogue.scale_b == ScaleMode::vector);
  return arguments;
}

void add_extended_terms(Arguments& arguments, const Problem& problem, const Operands& operands) {
  const Epilogue& epilogue = problem.epilogue;
  const auto flag = [](Flag bit, bool set) { return (set ? 1U : 0U) << bit; };
  arguments.flags |= flag(kHasAux, problem.has_aux()) | flag(kStoresAux, epilogue.aux) |
                     flag(kIsGated, is_gated(epilogue.activation)) | flag(kHasAmax, epilogue.amax) |
                     flag(kHasColumnBiases, epilogue.bias_along_n);
  if (epilogue.bias_along_n) std::swap(arguments.bias, arguments.column_biases);
  if (epilogue.activation > kLastUnaryActivation) std::swap(arguments.activation, arguments.extended_activation);
  arguments.amax = operands.amax;
  arguments.aux = operands.aux;
  arguments.stride_aux = problem.aux.stride;
  arguments.ld_aux = as_word(problem.aux.ld);
  arguments.c_type = as_word(problem.type_of_c());
  arguments.clamp_min = operands.clamp_min;
  arguments.clamp_max = operands.clamp_max;
}

bool has_terms(const Problem& problem, const Operands& operands) {
  const Scalar& alpha = operands.alpha;
  const bool is_one = alpha.address == 0 && alpha.real == 1 && alpha.imaginary == 0;
  return !is_one || !operands.beta.is_known_zero() || problem.epilogue != Epilogue{};
}

class Planner final : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& problem) const override {
    const int most_splits = solution.kernel->helpers.empty() || problem.is_grouped() ? 1 : kMaxSplits;
    return solution.options.split_k >= 1 && solution.options.split_k <= most_splits && solution.options.tile_group >= 0;
  }

  std::size_t workspace_bytes(const Solution& solution, const Problem& problem,
                              const Hardware& hardware) const override {
    return WorkSplit(solution, problem, problem.k, hardware).workspace_bytes();
  }

  double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) const override {
    return amdgpu::predict_seconds(solution, problem, hardware);
  }

  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t workspace_limit) const override {
    return amdgpu::best_options(kernel, problem, hardware, usable_workspace(kernel, workspace_limit));
  }

  std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels,
                                              const Hardware& hardware) const override {
    return amdgpu::make_chooser(kernels, hardware);
  }

  void launch(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
              LaunchSink& sink) const override {
    launch_with_sums(*solution.kernel, problem, operands, hardware, sink,
                     [&] { launch_product(solution, problem, operands, hardware, sink); });
  }

 private:
  static void launch_product(const Solution& solution, const Problem& problem, const Operands& operands,
                             const Hardware& hardware, LaunchSink& sink) {
    if (problem.has_empty_output()) return;
    const Kernel& kernel = *solution.kernel;
    Arguments arguments = describe(problem, operands);
    if (is_extended(kernel.declares.features)) add_extended_terms(arguments, problem, operands);
    const WorkSplit split(solution, problem, arguments.k, hardware);
    arguments.splits = as_word(split.ranges);
    arguments.k_per_split = as_word(split.range_length);
    if (split.ranges > 1) {
      arguments.workspace = operands.workspace;
      arguments.ld_workspace = as_word(split.slot_rows);
      arguments.stride_workspace = split.slot_rows * split.slot_columns;
    }
    const int group =
        solution.options.tile_group > 0 ? solution.options.tile_group : default_tile_group(kernel, problem, hardware);
    if (kernel.declares.argument_version == 1)
      return launch_version1(kernel, problem, arguments, group, hardware, sink);
    if (has_terms(problem, operands)) arguments.flags |= 1U << kHasTerms;
    if (problem.is_grouped()) return launch_groups(kernel, problem, arguments, operands, group, hardware, sink);
    launch_version2(kernel, problem, arguments, split, group, hardware, sink);
  }
};

}  // namespace

const LaunchPlanner& launch_planner() {
  static constexpr Planner kPlanner;
  return kPlanner;
}

}  // namespace gemmsmith::amdgpu
