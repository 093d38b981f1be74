#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "emulator/observer.hpp"
#include "emulator/program.hpp"
#include "emulator/timing/address_space.hpp"
#include "emulator/timing/lds_banks.hpp"

namespace gemmsmith::emu::timing {

/// An executed instruction, with the costs that depend on its addresses.
struct Event {
  const Instruction* instruction = nullptr;
  uint8_t bank_cycles = 0;
  uint8_t conflict_cycles = 0;
  uint8_t address_cycles = 0;
  /// In a shortened trace: it is in an iteration that stands for those left out.
  bool is_steady = false;
  uint16_t lds_bytes = 0;
  uint16_t l2_bytes = 0;
};

/// What each wave of one workgroup executed.
using Trace = std::vector<std::vector<Event>>;

/// A request for a line to the L2 cache.
struct LineRequest {
  uint64_t line = 0;
  uint64_t time = 0;  ///< In instructions of its workgroup.
};

/// The L2 cache is modelled on one line in so many, and at that fraction of its size.
inline constexpr uint64_t kLineSampling = 16;

/// What one workgroup did.
struct WorkgroupRecord {
  Trace trace;
  std::vector<LineRequest> sampled_lines;
  uint64_t instructions = 0;
  double loaded_bytes = 0;  ///< From beyond the first-level caches.
  double stored_bytes = 0;
};

/// Records workgroups, each of which has its share of the first-level caches when `resident` of them run together.
class TraceRecorder final : public Observer {
 public:
  TraceRecorder(const Program& program, int resident, AddressSpace addresses = AddressSpace());

  /// Begins a workgroup. Without `keeps_trace`, it records only the traffic.
  void start(bool keeps_trace);
  bool keeps_trace() const { return keeps_trace_; }

  void executed(const Step& step) override;

  /// The quick way, for an instruction that touches no memory.
  void executed(const Instruction& instruction, int wave) {
    ++record_.instructions;
    if (keeps_trace_) events_of(wave).push_back({&instruction});
  }

  WorkgroupRecord& record() { return record_; }

 private:
  struct CachedLine {
    uint64_t line = 0;
    uint64_t fill = 0;
  };

  std::vector<Event>& events_of(int wave) {
    if (wave >= std::ssize(record_.trace)) record_.trace.resize(static_cast<size_t>(wave) + 1);
    return record_.trace[static_cast<size_t>(wave)];
  }
  BankCycles remembered_bank_cycles(const LdsAccess& access);
  void price(const GlobalAccess& access, const Transfer& transfer, Event& event);
  bool hits_l1(uint64_t line, const Transfer& transfer);

  const UnitDesign& design_;
  AddressSpace addresses_;
  int wave_size_;
  bool keeps_trace_ = true;
  WorkgroupRecord record_;
  /// By a hash of the access. A loop repeats the same few.
  std::unordered_map<uint64_t, BankCycles> known_accesses_;
  /// The cache replaces its oldest line, so a line is present until so many others have been filled.
  uint64_t l1_lines_;
  uint64_t fills_ = 0;
  /// By a hash of the line. It is so much larger than the cache that lines in the cache seldom collide.
  std::vector<CachedLine> last_fills_;
};

}  // namespace gemmsmith::emu::timing
