#include "logic/amdgpu/planner.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "logic/amdgpu/arguments.hpp"
#include "logic/amdgpu/cost.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/tile_order.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Keeps a workgroup's number within what a Divisor takes.
constexpr std::int64_t kMaxWorkgroupsPerBatch = std::int64_t{1} << 30;
/// HIP counts a grid's threads in 32 bits.
constexpr std::int64_t kMaxGridThreads = (std::int64_t{1} << 32) - 1;
constexpr int kMaxSplits = 1 << 16;

struct KRanges {
  std::int64_t count, length;
};

/// Ranges are whole K steps, and none is empty.
KRanges split_k(const Solution& solution, std::int64_t k) {
  const std::int64_t length = round_up(ceil_div(k, solution.options.split_k), solution.kernel->tile.k);
  return k == 0 ? KRanges{1, 0} : KRanges{ceil_div(k, length), length};
}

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
  const bool strided = problem.batching == Batching::strided;
  const auto flag = [](Flag bit, bool set) { return (set ? 1U : 0U) << bit; };
  Arguments arguments{.c = operands.c,
                      .d = operands.d,
                      .bias = epilogue.bias == BiasMode::none ? 0 : operands.bias,
                      .scale_d = epilogue.scale_d ? operands.scale_d : 0,
                      .beta_address = operands.beta.address,
                      .beta = encode_scalar(operands.beta, problem.type.types.compute()),
                      .stride_a = strided ? problem.a.stride : 0,
                      .stride_b = strided ? problem.b.stride : 0,
                      .stride_c = strided ? problem.c.stride : 0,
                      .stride_d = strided ? problem.d.stride : 0,
                      .lda = as_word(problem.a.ld),
                      .ldb = as_word(problem.b.ld),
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
  arguments.alpha = encode_scalar(operands.alpha, problem.type.types.compute());
  arguments.alpha_address = operands.alpha.address;
  arguments.scale_a = epilogue.scale_a == ScaleMode::none ? 0 : operands.scale_a;
  arguments.scale_b = epilogue.scale_b == ScaleMode::none ? 0 : operands.scale_b;
  arguments.flags |= flag(kScaleAIsVector, epilogue.scale_a == ScaleMode::vector) |
                     flag(kScaleBIsVector, epilogue.scale_b == ScaleMode::vector);
  return arguments;
}

bool has_terms(const Problem& problem, const Operands& operands) {
  const Scalar& alpha = operands.alpha;
  const bool is_one = alpha.address == 0 && alpha.real == 1 && alpha.imaginary == 0;
  return !is_one || !operands.beta.is_known_zero() || problem.epilogue != Epilogue{};
}

/// One kernel's workgroups over the whole problem.
struct Sweep {
  std::string_view entry_point;
  int threads;
  int tile_m, tile_n;
  std::int64_t splits;
  std::int64_t group;
  int dies;
};

/// Usually one launch, but as many as HIP's grid limit makes necessary.
void launch_sweep(const Sweep& sweep, const Problem& problem, Arguments arguments, LaunchSink& sink) {
  const TileOrder order(ceil_div(problem.m, sweep.tile_m), ceil_div(problem.n, sweep.tile_n), sweep.group);
  if (order.tiles() > kMaxWorkgroupsPerBatch / sweep.splits) {
    throw Error(ErrorKind::unsupported, "{} needs more than {} workgroups for one matrix", to_string(problem),
                kMaxWorkgroupsPerBatch);
  }
  const std::int64_t per_batch = order.tiles() * sweep.splits;
  arguments.workgroups_per_batch = Divisor::doubling(per_batch);
  arguments.tiles_per_matrix = Divisor::doubling(order.tiles());
  arguments.tiles_per_group = Divisor::doubling(order.tiles_per_group());
  arguments.group_width = Divisor::doubling(order.width);
  arguments.last_group = as_word(order.last_group());
  arguments.last_group_width = Divisor::doubling(order.last_width());
  arguments.die_shift = as_word(std::countr_zero(static_cast<unsigned>(sweep.dies)));

  const std::int64_t total = per_batch * problem.batch;
  const std::int64_t most = kMaxGridThreads / sweep.threads;
  for (std::int64_t first = 0; first < total; first += most) {
    const std::int64_t count = std::min(most, total - first);
    arguments.first_batch = as_word(first / per_batch);
    arguments.first_workgroup = as_word(first % per_batch);
    arguments.workgroups_per_die = as_word(count >> arguments.die_shift);
    sink.launch(
        {sweep.entry_point, as_word(count), as_word(sweep.threads), std::as_writable_bytes(std::span(&arguments, 1))});
  }
}

class Planner final : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& /*problem*/) const override {
    const int most_splits = solution.kernel->helpers.empty() ? 1 : kMaxSplits;
    return solution.options.split_k >= 1 && solution.options.split_k <= most_splits && solution.options.tile_group >= 0;
  }

  std::size_t workspace_bytes(const Solution& solution, const Problem& problem,
                              const Hardware& /*hardware*/) const override {
    const std::int64_t splits = split_k(solution, problem.k).count;
    if (splits == 1) return 0;
    std::size_t bytes = 0;
    const bool overflows =
        __builtin_mul_overflow(round_up(problem.m, kWorkspaceRows) * problem.n,
                               problem.batch * splits * size_of(problem.type.types.compute()), &bytes);
    return overflows ? std::numeric_limits<std::size_t>::max() : bytes;
  }

  double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) const override {
    return amdgpu::predict_seconds(solution, problem, hardware);
  }

  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t workspace_limit) const override {
    // Without a reduction among its helpers, a kernel cannot split K.
    return amdgpu::best_options(kernel, problem, hardware, kernel.helpers.empty() ? 0 : workspace_limit);
  }

  void launch(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
              LaunchSink& sink) const override {
    if (problem.m == 0 || problem.n == 0 || problem.batch == 0) return;
    const Kernel& kernel = *solution.kernel;
    Arguments arguments = describe(problem, operands);
    if (kernel.declares.argument_version >= 2 && has_terms(problem, operands)) arguments.flags |= 1U << kHasTerms;
    const KRanges ranges = split_k(solution, arguments.k);
    arguments.splits = as_word(ranges.count);
    arguments.k_per_split = as_word(ranges.length);
    const int group =
        solution.options.tile_group > 0 ? solution.options.tile_group : default_tile_group(kernel, problem, hardware);
    const Sweep product{kernel.name, kernel.threads, kernel.tile.m, kernel.tile.n, ranges.count, group, hardware.dies};
    if (ranges.count == 1) return launch_sweep(product, problem, arguments, sink);

    arguments.workspace = operands.workspace;
    arguments.ld_workspace = as_word(round_up(problem.m, kWorkspaceRows));
    arguments.stride_workspace = arguments.ld_workspace * problem.n;
    Arguments partial = arguments;
    partial.flags |= 1U << kWritesPartialSums;
    partial.beta = {};
    partial.beta_address = partial.bias = partial.scale_a = partial.scale_b = partial.scale_d = 0;
    partial.flags &= ~(1U << kScaleAIsVector | 1U << kScaleBIsVector | 1U << kHasTerms);
    launch_sweep(product, problem, partial, sink);

    const int rows = reduction_rows(problem.type.types.d);
    launch_sweep({kernel.helpers.front(), kReductionThreads, rows, kReductionColumns, 1, 1, 1}, problem, arguments,
                 sink);
  }
};

}  // namespace

const LaunchPlanner& launch_planner() {
  static constexpr Planner kPlanner;
  return kPlanner;
}

}  // namespace gemmsmith::amdgpu
