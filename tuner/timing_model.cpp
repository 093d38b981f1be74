#include "tuner/timing_model.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/launch_plan.hpp"
#include "logic/gemm/roles.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/standalone_launch.hpp"
#include "tuner/verify/group_sizes.hpp"

namespace gemmsmith {
namespace {

using emu::timing::LaunchReport;
using emu::timing::Report;

/// Assumed, since the hardware times that the model is fitted to leave out the gaps between kernels.
constexpr double kSecondsBetweenLaunches = 1e-6;

/// Enough for several iterations of an unrolled loop, between its warm-up and its drain.
constexpr std::int64_t kSampledSteps = 16;

template <class Function>
Function* emulator_function(const char* symbol) {
  void* library = dlopen(installed_file("libgemmsmith_emu.so").c_str(), RTLD_NOW | RTLD_NODELETE);
  void* function = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (function == nullptr) throw Error(ErrorKind::environment, "cannot load the emulator: {}", dlerror());
  return reinterpret_cast<Function*>(function);
}

/// A solution's launches, with memory for its operands.
class PlannedLaunches final : LaunchSink {
 public:
  struct Planned {
    std::string entry_point;
    std::uint32_t workgroups = 0;
    std::uint32_t threads = 0;
    std::string arguments;
  };

  PlannedLaunches(const Solution& solution, const Problem& problem, const Hardware& hardware) {
    const LaunchPlanner& planner = launch_planner(hardware);
    Operands operands{.beta = {problem.reads_c ? 1.0 : 0.0}};
    for (const Role role : matrices_of(problem)) {
      const MatrixOperand matrix = matrix_operand(problem, role);
      const std::int64_t bytes = byte_count(matrix.type, matrix.layout.ld * matrix.columns);
      operands.*info(role).address =
          problem.batching == Batching::pointer_array
              ? allocate_pointers(problem.batch, round_up(bytes, kBestAlignment))
              : allocate(bytes + byte_count(matrix.type, matrix.layout.stride) * (problem.batch - 1));
    }
    operands.workspace = memory_.allocate_zeros(planner.workspace_bytes(solution, problem, hardware));
    if (const std::vector<std::int32_t> groups = draw_groups(problem, GroupSpread::equal); !groups.empty()) {
      operands.groups = memory_.allocate_zeros(std::span(groups).size_bytes());
      std::ranges::copy(groups, reinterpret_cast<std::int32_t*>(operands.groups));
    }
    for (const auto& [role, type, elements] : epilogue_operands(problem))
      operands.*info(role).address = allocate(elements * size_of(type));
    for (const ScaleTensor& scales : scale_tensors(problem)) scales.place(operands, allocate(scales.usual_bytes()));
    planner.launch(solution, problem, operands, hardware, *this);
  }

  const std::vector<Planned>& launches() const { return launches_; }
  std::span<const std::span<std::byte>> allocations() const { return memory_.allocations(); }

 private:
  void launch(const Launch& launch) override {
    launches_.push_back({std::string(launch.entry_point), launch.workgroups, launch.threads,
                         std::string(reinterpret_cast<const char*>(launch.arguments.data()), launch.arguments.size())});
  }

  DeviceAddress allocate(std::int64_t bytes) { return memory_.allocate_zeros(static_cast<std::size_t>(bytes)); }

  DeviceAddress allocate_pointers(std::int64_t count, std::int64_t bytes_each) {
    const DeviceAddress first = allocate(count * bytes_each);
    const DeviceAddress pointers = memory_.allocate_zeros(static_cast<std::size_t>(count) * sizeof first);
    for (std::int64_t index = 0; index < count; ++index)
      reinterpret_cast<DeviceAddress*>(pointers)[index] = first + static_cast<DeviceAddress>(index * bytes_each);
    return pointers;
  }

  ModelMemory memory_;
  std::vector<Planned> launches_;
};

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
  const Problem sample =
      with_usual_scales(packed_problem(kernel.type, kernel.tile.m, kernel.tile.n, kSampledSteps * kernel.tile.k),
                        kernel.declares.features);
  const PlannedLaunches planned({&kernel}, sample, hardware);
  const auto& [entry_point, workgroups, threads, arguments] = planned.launches().back();
  const emu::timing::Request request{code_object, entry_point, workgroups, threads, arguments, planned.allocations()};
  static const auto model = emulator_function<decltype(gemmsmith_emu_private_model)>("gemmsmith_emu_private_model");
  Report report;
  if (emu::timing::Text error{}; !model(&request, &report, &error))
    throw Error(ErrorKind::device, "cannot model {}: {}", kernel.name, error.data());
  return report;
}

LaunchReport model_launch(const emu::timing::LaunchRequest& launch) {
  static const auto model =
      emulator_function<decltype(gemmsmith_emu_private_model_launch)>("gemmsmith_emu_private_model_launch");
  LaunchReport report;
  if (emu::timing::Text error{}; !model(&launch, &report, &error))
    throw Error(ErrorKind::device, "cannot model the launch: {}", error.data());
  return report;
}

std::vector<LaunchReport> model_solution(const Solution& solution, const Problem& problem, const Hardware& hardware,
                                         std::span<const CodeObject> code_objects) {
  const PlannedLaunches planned(solution, problem, hardware);
  std::vector<LaunchReport> reports;
  for (const PlannedLaunches::Planned& launch : planned.launches()) {
    const auto object = std::ranges::find_if(code_objects, [&](const CodeObject& candidate) {
      return std::ranges::count(candidate.entry_points, launch.entry_point) != 0;
    });
    if (object == code_objects.end()) throw Error(ErrorKind::bad_library, "no code object has {}", launch.entry_point);
    reports.push_back(model_launch({.code_object = object->bytes,
                                    .kernel = launch.entry_point,
                                    .grid = {launch.workgroups, 1, 1},
                                    .block = {launch.threads, 1, 1},
                                    .arguments = launch.arguments,
                                    .allocations = planned.allocations()}));
  }
  return reports;
}

double total_seconds(std::span<const LaunchReport> launches) {
  double seconds = 0;
  for (const LaunchReport& launch : launches) seconds += launch.seconds + (seconds > 0 ? kSecondsBetweenLaunches : 0);
  return seconds;
}

}  // namespace gemmsmith
