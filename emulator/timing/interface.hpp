#pragma once

// How the gemmsmith command reaches the timing model in libgemmsmith_emu.so, which it loads only when needed.
// The two are built together, so this is no stable interface. It needs nothing else of the emulator.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace gemmsmith::emu::timing {

/// What a SIMD does in a cycle of the main loop: it multiplies, or the wave that multiplies next is held up.
enum class Activity : uint8_t {
  multiplying,
  issuing,       ///< Vector and scalar instructions take the wave's turns, or the SIMD.
  hazard,        ///< s_nop, or a result that is still in the pipeline.
  lds_wait,      ///< For LDS operations to complete.
  lds_queue,     ///< For the LDS to accept an instruction and its data.
  memory_wait,   ///< For loads or stores to complete.
  memory_queue,  ///< For the address unit to accept an instruction.
  barrier,
  no_wave,  ///< The resident workgroups leave the SIMD empty.
};

inline constexpr std::array<std::string_view, 9> kActivityNames{
    "multiplying", "issuing", "hazard", "lds_wait", "lds_queue", "memory_wait", "memory_queue", "barrier", "no_wave"};

/// Ends in a zero.
using Text = std::array<char, 512>;

struct Occupancy {
  int workgroups = 0;  ///< On one compute unit, or workgroup processor.
  int waves_per_simd = 0;
  const char* limit = "";  ///< What there is too little of for another workgroup.
};

struct KernelResources {
  int threads = 0;
  int wave_size = 0;
  int vgprs = 0;  ///< AccVGPRs included.
  int agprs = 0;
  int sgprs = 0;
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t argument_bytes = 0;
  uint64_t code_bytes = 0;
  Occupancy occupancy;
};

/// The names last for the call.
using KernelReceiver = void (*)(void* context, const char* arch, const char* name, const KernelResources* resources);

/// All that a kernel may touch. Host addresses are device addresses.
using Allocations = std::span<const std::span<std::byte>>;

/// A launch whose first workgroup stands for all that are resident.
struct Request {
  std::string_view code_object;
  std::string_view kernel;
  uint32_t workgroups = 1;
  uint32_t threads = 0;
  std::string_view arguments;
  Allocations allocations;
  /// At most so many workgroups share the unit; 0 for as many as fit.
  int resident = 0;
};

/// A whole launch, on the chip that its code object is for.
struct LaunchRequest {
  std::string_view code_object;
  std::string_view kernel;
  std::array<uint32_t, 3> grid{1, 1, 1};  ///< In workgroups.
  std::array<uint32_t, 3> block{1, 1, 1};
  uint32_t dynamic_lds_bytes = 0;
  std::string_view arguments;
  Allocations allocations;  ///< Their contents are left as they were.
  int units = 0;            ///< Of another product with the processor than the emulated one; or 0.
};

/// The instruction that a cost is most due to.
struct Culprit {
  uint32_t address = 0;
  double share =
      0;  ///< Of the loop's SIMD cycles for a stall, and of its LDS cycles for a conflict. 0 if there is none.
  Text text{};
};

struct LoopReport {
  int iterations = 0;  ///< 0 if no loop ran long enough to show a steady state.
  int instructions = 0;
  double cycles_per_iteration = 0;
  std::array<double, kActivityNames.size()> shares{};  ///< Of the unit's SIMD cycles, by Activity.
  /// Of one workgroup in one iteration: all that the banks spend, and the part that conflicts add.
  double lds_cycles = 0;
  double conflict_cycles = 0;
  Culprit worst_conflict;
  std::array<Culprit, 3> worst_stalls;

  double share(Activity activity) const { return shares.at(static_cast<size_t>(activity)); }
};

struct Report {
  int resident = 0;
  bool uses_matrix_unit = false;   ///< Otherwise vector FMA and dot instructions count as multiplying.
  int64_t cycles = 0;              ///< Until the resident workgroups have all ended.
  int64_t multiplying_cycles = 0;  ///< Of the average SIMD.
  LoopReport loop;
};

struct LaunchReport {
  double seconds = 0;         ///< As a profiler gives a kernel's duration: without the host's time to launch it.
  double launch_seconds = 0;  ///< The part of that which an empty kernel would take too.
  int64_t cycles = 0;
  double clock_hz = 0;
  int64_t rounds = 0;      ///< Of as many workgroups as the chip holds.
  double multiplying = 0;  ///< The share of all SIMDs' cycles.
  double l2_hit_rate = 0;
  double memory_bytes = 0;
  double memory_bytes_per_second = 0;  ///< The most that the model lets memory move.
  /// A round on the fullest unit, with its cycles before the first multiplication and after the last.
  Report unit;
  int64_t start_cycles = 0;
  int64_t end_cycles = 0;
};

}  // namespace gemmsmith::emu::timing

// Each returns false, with the reason in `error`, for a malformed code object or a kernel that faults.
extern "C" {
bool gemmsmith_emu_private_describe(const char* code_object, size_t bytes,
                                    gemmsmith::emu::timing::KernelReceiver receive, void* context,
                                    gemmsmith::emu::timing::Text* error);
bool gemmsmith_emu_private_model(const gemmsmith::emu::timing::Request* request, gemmsmith::emu::timing::Report* report,
                                 gemmsmith::emu::timing::Text* error);
bool gemmsmith_emu_private_model_launch(const gemmsmith::emu::timing::LaunchRequest* request,
                                        gemmsmith::emu::timing::LaunchReport* report,
                                        gemmsmith::emu::timing::Text* error);
}
