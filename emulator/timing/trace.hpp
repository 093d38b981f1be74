#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "emulator/observer.hpp"
#include "emulator/program.hpp"
#include "emulator/timing/unit_design.hpp"

namespace gemmsmith::emu::timing {

/// An executed instruction, with the costs that depend on its addresses.
struct Event {
  const Instruction* instruction = nullptr;
  uint16_t bank_cycles = 0;
  uint16_t conflict_cycles = 0;
  uint16_t lds_bytes = 0;
  uint16_t address_cycles = 0;
  uint16_t l2_bytes = 0;
};

/// What each wave of one workgroup executed.
using Trace = std::vector<std::vector<Event>>;

/// Records one workgroup, which has its share of the first-level caches when `resident` of them run together.
class TraceRecorder final : public Observer {
 public:
  TraceRecorder(const Program& program, int resident);

  void executed(const Step& step) override;
  const Trace& trace() const { return trace_; }

 private:
  void price(const GlobalAccess& access, Event& event);
  bool hits_l1(uint64_t line);

  const UnitDesign& design_;
  int wave_size_;
  Trace trace_;
  /// The cache replaces its oldest line, so a line is present until so many others have been filled.
  uint64_t l1_lines_;
  uint64_t fills_ = 0;
  std::unordered_map<uint64_t, uint64_t> fill_of_line_;
};

}  // namespace gemmsmith::emu::timing
