#include "tuner/timing_model.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>

#include "logic/amdgpu/cost.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/roles.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith {
namespace {

using emu::timing::Report;

/// Enough for several iterations of an unrolled loop, between its warm-up and its drain.
constexpr std::int64_t kSampledSteps = 16;

template <class Function>
Function* emulator_function(const char* symbol) {
  void* library = dlopen(installed_file("libgemmsmith_emu.so").c_str(), RTLD_NOW | RTLD_NODELETE);
  void* function = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (function == nullptr) throw Error(ErrorKind::environment, "cannot load the emulator: {}", dlerror());
  return reinterpret_cast<Function*>(function);
}

/// Keeps the GEMM's own launch, and not that of its reduction.
struct FirstLaunch final : LaunchSink {
  void launch(const Launch& launch) override {
    if (threads != 0) return;
    entry_point = launch.entry_point;
    workgroups = launch.workgroups;
    threads = launch.threads;
    arguments.assign(reinterpret_cast<const char*>(launch.arguments.data()), launch.arguments.size());
  }

  std::string entry_point;
  std::uint32_t workgroups = 0;
  std::uint32_t threads = 0;
  std::string arguments;
};

/// The first tile of a problem with a shorter K. Its columns lie as close as they can while aligned as before.
Problem first_tile(Problem problem, const Tile& tile, std::int64_t k) {
  problem.m = std::min<std::int64_t>(problem.m, tile.m);
  problem.n = std::min<std::int64_t>(problem.n, tile.n);
  problem.k = k;
  problem.batch = 1;
  problem.batching = Batching::strided;
  const auto tighten = [](MatrixLayout& matrix, std::int64_t rows) {
    matrix.ld = rows + ((matrix.ld - rows) % kBestAlignment + kBestAlignment) % kBestAlignment;
  };
  tighten(problem.a, problem.rows_a());
  tighten(problem.b, problem.rows_b());
  tighten(problem.c, problem.m);
  tighten(problem.d, problem.m);
  return problem;
}

/// Models a small problem on zeros: no GEMM's timing depends on its values.
Report model_sample(const Solution& solution, const Problem& sample, const Hardware& hardware,
                    std::string_view code_object, int resident) {
  const LaunchPlanner& planner = launch_planner(hardware);
  const GemmTypes& types = sample.type.types;
  const std::int64_t region =
      round_up(std::max({sample.a.ld * sample.columns_a() * size_of(types.a),
                         sample.b.ld * sample.columns_b() * size_of(types.b), sample.d.ld * sample.n * size_of(types.d),
                         std::max(sample.m, sample.n) * size_of(DataType::f32),
                         static_cast<std::int64_t>(planner.workspace_bytes(solution, sample, hardware))}),
               kBestAlignment);
  std::vector<std::byte> memory(static_cast<std::size_t>(5 * region + kBestAlignment));
  const auto start = [&](int index) {
    return round_up(reinterpret_cast<DeviceAddress>(memory.data()), kBestAlignment) +
           static_cast<DeviceAddress>(index * region);
  };
  Operands operands{.a = start(0), .b = start(1), .c = start(2), .d = start(2), .workspace = start(3)};
  for (const EpilogueOperand& vector : epilogue_operands(sample)) operands.*info(vector.role).address = start(4);

  FirstLaunch launch;
  planner.launch(solution, sample, operands, hardware, launch);
  const emu::timing::Request request{code_object,      launch.entry_point, launch.workgroups, launch.threads,
                                     launch.arguments, memory.data(),      memory.size(),     resident};
  static const auto model = emulator_function<decltype(gemmsmith_emu_private_model)>("gemmsmith_emu_private_model");
  Report report;
  if (emu::timing::Text error{}; !model(&request, &report, &error)) {
    throw Error(ErrorKind::device, "cannot model {}: {}", solution.kernel->name, error.data());
  }
  return report;
}

}  // namespace

CodeObjectSummary summarize_code_object(std::string_view code_object) {
  static const auto describe =
      emulator_function<decltype(gemmsmith_emu_private_describe)>("gemmsmith_emu_private_describe");
  const auto receive = [](void* context, const char* arch, const char* name,
                          const emu::timing::KernelResources* resources) {
    auto& summary = *static_cast<CodeObjectSummary*>(context);
    summary.arch = arch;
    summary.entry_points.push_back({name, *resources});
  };
  CodeObjectSummary summary;
  if (emu::timing::Text error{}; !describe(code_object.data(), code_object.size(), receive, &summary, &error)) {
    throw Error(ErrorKind::bad_input, "{}", error.data());
  }
  return summary;
}

Report model_kernel(const Kernel& kernel, const Hardware& hardware, std::string_view code_object) {
  const Problem sample = packed_problem(kernel.type, kernel.tile.m, kernel.tile.n, kSampledSteps * kernel.tile.k);
  return model_sample({&kernel}, sample, hardware, code_object, 0);
}

double modelled_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                        std::string_view code_object) {
  if (problem.m == 0 || problem.n == 0 || problem.batch == 0) return 0;
  const Kernel& kernel = *solution.kernel;
  const int split = solution.options.split_k;
  const std::int64_t steps = ceil_div(ceil_div(problem.k, kernel.tile.k), split);
  const std::int64_t sampled_steps = std::min(steps, kSampledSteps);
  // Two K ranges show a split's way of storing as well as any number.
  const int sampled_split = std::min(split, 2);
  const Problem sample =
      first_tile(problem, kernel.tile, std::min(problem.k, sampled_split * sampled_steps * kernel.tile.k));

  const double tiles = static_cast<double>(ceil_div(problem.m, kernel.tile.m) * ceil_div(problem.n, kernel.tile.n)) *
                       static_cast<double>(problem.batch);
  const double per_unit = std::ceil(tiles * split / hardware.compute_units);
  const double resident = std::ceil(per_unit / std::ceil(per_unit / kernel.workgroups_per_unit));
  const Report report =
      model_sample({&kernel, {.split_k = sampled_split}}, sample, hardware, code_object, static_cast<int>(resident));

  auto cycles = static_cast<double>(report.cycles);
  if (steps > sampled_steps) {
    const double busy = report.loop.share(emu::timing::Activity::multiplying);
    const double sampled_loop = busy > 0 ? static_cast<double>(report.multiplying_cycles) / busy : cycles;
    cycles += sampled_loop * static_cast<double>(steps - sampled_steps) / static_cast<double>(sampled_steps);
  }
  return amdgpu::seconds_given_unit_cycles(cycles * per_unit / report.resident, solution, problem, hardware);
}

}  // namespace gemmsmith
