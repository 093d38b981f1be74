#include "emulator/launch.hpp"

#include <sched.h>

#include <atomic>
#include <cfenv>
#include <exception>
#include <numeric>
#include <system_error>
#include <thread>
#include <utility>

#include "emulator/checks/coherence.hpp"
#include "emulator/fault.hpp"
#include "emulator/machine/compute_unit.hpp"

namespace gemmsmith::emu {

/// A compute unit on loan from a pool that lives as long as the process.
class BorrowedUnit {
 public:
  BorrowedUnit() {
    const std::scoped_lock lock(pool().mutex);
    if (pool().idle.empty()) pool().idle.push_back(std::make_unique<ComputeUnit>());
    unit_ = std::move(pool().idle.back());
    pool().idle.pop_back();
  }
  BorrowedUnit(const BorrowedUnit&) = delete;
  BorrowedUnit& operator=(const BorrowedUnit&) = delete;
  ~BorrowedUnit() {
    unit_->detach();
    const std::scoped_lock lock(pool().mutex);
    pool().idle.push_back(std::move(unit_));
  }

  ComputeUnit* operator->() const { return unit_.get(); }

 private:
  struct Pool {
    std::mutex mutex;
    std::vector<std::unique_ptr<ComputeUnit>> idle;
  };
  static Pool& pool() {
    static Pool& instance = *new Pool;  // Never destroyed: other libraries launch from their exit handlers.
    return instance;
  }

  std::unique_ptr<ComputeUnit> unit_;
};

/// Falling, scattered and rising orders take turns, since hardware promises none.
class VariedOrder {
 public:
  explicit VariedOrder(u64 count) : count_(count), left_(count) {
    static std::atomic<u64> launches = 0;
    const u64 launch = launches++;
    // A golden section puts neighbours far apart.
    step_ = std::array{count - 1, count * 5 / 8 + launch % 7, u64{1}}.at(launch % 3);
    while (std::gcd(step_, count) != 1) ++step_;
    next_ = std::array{count - 1, launch % count, u64{0}}.at(launch % 3);
  }

  bool is_done() const { return left_ == 0; }
  u64 take() {
    --left_;
    return std::exchange(next_, (next_ + step_) % count_);
  }

 private:
  u64 count_, left_, step_, next_;
};

namespace {

/// Starting a thread costs about as much as interpreting a tenth of this.
constexpr u64 kInstructionsWorthAThread = 50'000;

/// Fortran programs, among others, change the rounding mode, trap on NaNs, or report the flags at exit.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

u64 usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<u64>(CPU_COUNT(&cores)) : 1;
}

/// Deals workgroups to threads in order, and keeps the failure of the lowest, so that a report repeats.
class Grid {
 public:
  Grid(const Dispatch& dispatch, const DeviceMemory& memory, const RunOptions& options)
      : dispatch_(dispatch),
        memory_(memory),
        options_(options),
        next_(std::min(options.first_workgroup, dispatch.workgroup_count())),
        end_(next_ + std::min(options.max_workgroups, dispatch.workgroup_count() - next_)) {}

  void run() {
    work(options_.observer == nullptr);
    helpers_.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(bool may_recruit) {
    u64 index = 0;
    try {
      const BorrowedUnit unit;
      unit->attach(dispatch_, memory_, options_);
      while ((index = next_++) < end_ && !has_failed_) {
        const u64 instructions = unit->run_workgroup(index);
        if (std::exchange(may_recruit, false)) recruit(instructions, end_ - index - 1);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!has_failed_.exchange(true) || index < failed_index_) {
        failure_ = std::current_exception();
        failed_index_ = index;
      }
    }
  }

  void recruit(u64 instructions_each, u64 workgroups_left) {
    const u64 threads = std::min(
        workgroups_left, std::min<u64>(workgroups_left, 1U << 30) * instructions_each / kInstructionsWorthAThread);
    if (threads < 2) return;
    try {
      for (u64 count = std::min(threads, usable_cores()); count > 1; --count)
        helpers_.emplace_back([this] { work(false); });
    } catch (const std::system_error&) {
      return;  // Fewer threads will do.
    }
  }

  const Dispatch& dispatch_;
  const DeviceMemory& memory_;
  const RunOptions& options_;
  std::atomic<u64> next_;
  const u64 end_;
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;
  std::exception_ptr failure_;
  u64 failed_index_ = 0;
  std::vector<std::jthread> helpers_;
};

bool checks_handovers(const Program& program) { return program.enforcement().stops() && program.communicates(); }

template <typename... Args>
[[noreturn]] void refuse(const Kernel& kernel, fmt::format_string<const Args&...> cause, const Args&... args) {
  fail<Fault::Kind::bad_launch>("{}: {}", kernel.name, fmt::format(cause, args...));
}

void validate_extents(const Kernel& kernel, const Launch& launch) {
  // The tightest limits of any HIP release.
  constexpr Extent kMaxGrid{0x7fffffff, 65536, 65536};
  constexpr u32 kMaxWorkgroupSize = 1024;
  u64 size = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    const u32 groups = launch.grid[axis];
    const u32 width = launch.block[axis];
    if (groups == 0 || width == 0 || groups > kMaxGrid[axis] || width > kMaxWorkgroupSize ||
        u64{groups} * width > ~0U) {
      refuse(kernel, "{} workgroups of {} along {} is outside HIP's grid limits", groups, width, "xyz"[axis]);
    }
    size *= width;
  }
  if (const u32 most = std::min(kernel.metadata.max_workgroup_size, kMaxWorkgroupSize); size > most) {
    refuse(kernel, "a workgroup of {} is larger than the {} that the metadata allows", size, most);
  }
  if (const auto& required = kernel.metadata.required_workgroup_size; required && *required != launch.block) {
    refuse(kernel, "the metadata requires workgroups of {} x {} x {}", (*required)[0], (*required)[1], (*required)[2]);
  }
}

void validate_resources(const Program& program, const Launch& launch) {
  const Kernel& kernel = program.kernel();
  const Descriptor& descriptor = kernel.descriptor;
  const Processor& processor = *program.object().processor;
  if (const u64 lds = u64{descriptor.lds_bytes} + launch.dynamic_lds_bytes; lds > processor.lds_bytes) {
    refuse(kernel, "it needs {} bytes of LDS, and a workgroup may have {}", lds, processor.lds_bytes);
  }
  if (constexpr u32 kMostScratch = 128 * 1024; descriptor.scratch_bytes > kMostScratch)
    refuse(kernel, "it needs {} bytes of scratch memory, and a work-item may have {}", descriptor.scratch_bytes,
           kMostScratch);
  const int simds = is_cdna(processor.family) || descriptor.wgp_mode ? 4 : 2;
  const int waves = descriptor.waves_for(launch.workgroup_size());
  const int words = (waves + simds - 1) / simds * descriptor.vgprs * descriptor.wave_size;
  if (words > processor.simd_vgprs * processor.wave_size()) {
    refuse(kernel, "{} waves of {} registers do not fit in {} SIMDs", waves, descriptor.vgprs, simds);
  }
}

}  // namespace

void validate(const Program& program, const Launch& launch) {
  const Kernel& kernel = program.kernel();
  validate_extents(kernel, launch);
  validate_resources(program, launch);
  for (const Argument& argument : kernel.metadata.arguments) {
    if (!argument.is_hidden() && argument.offset + argument.size > launch.arguments.size()) {
      // hipBLASLt's grouped launches pass only the arguments that their kernels read.
      program.enforcement().breach<Fault::Kind::bad_launch>(
          Rule::descriptor, "{}: the metadata puts argument '{}' at offset {}, beyond the {} bytes passed", kernel.name,
          argument.name, argument.offset, launch.arguments.size());
    }
  }
  if (program.defects().empty()) return;
  const Defect& first = program.defects().front();
  program.enforcement().breach(Rule::code, "{}: {}", program.locate(*program.at(first.address)), first.cause);
}

struct SteppedLaunch::State {
  State(const Program& program, const Launch& launched)
      : launch(launched), dispatch(program, launch), order(dispatch.workgroup_count()), check(program) {}

  const Launch launch;
  const Dispatch dispatch;
  VariedOrder order;
  CoherenceCheck check;
  const BorrowedUnit unit;
};

SteppedLaunch::SteppedLaunch(const Program& program, const Launch& launch, const DeviceMemory& memory,
                             const RunOptions& options)
    : state_(std::make_unique<State>(program, launch)) {
  state_->unit->attach(state_->dispatch, memory,
                       {.observer = checks_handovers(program) ? &state_->check : nullptr,
                        .instruction_limit = options.instruction_limit});
}

SteppedLaunch::~SteppedLaunch() = default;

bool SteppedLaunch::step() {
  const DefaultFloatingPoint floating_point;
  state_->unit->run_workgroup(state_->order.take());
  return !state_->order.is_done();
}

void run(const Program& program, const Launch& launch, const DeviceMemory& memory, const RunOptions& options) {
  validate(program, launch);
  const bool is_whole = options.first_workgroup == 0 && options.max_workgroups >= launch.workgroup_count();
  if (is_whole && options.observer == nullptr && checks_handovers(program)) {
    for (SteppedLaunch stepped(program, launch, memory, options); stepped.step();) {
    }
    return;
  }
  const DefaultFloatingPoint floating_point;
  const Dispatch dispatch(program, launch);
  Grid(dispatch, memory, options).run();
}

}  // namespace gemmsmith::emu
