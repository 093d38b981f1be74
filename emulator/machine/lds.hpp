#pragma once

#include <vector>

#include "emulator/machine/payload.hpp"
#include "emulator/machine/wait_counters.hpp"
#include "emulator/observer.hpp"

namespace gemmsmith::emu {

/// An LDS access, and the ticket that says when it is complete.
struct LdsOperation {
  LdsAccess access;
  const Instruction* instruction;
  Ticket ticket;

  /// The addresses are left for the caller to fill.
  LdsOperation(const Instruction& by, Ticket issued) : instruction(&by), ticket(issued) {}
};

/// A workgroup's local data share, with a race detector.
///
/// Barriers divide a run into phases, in which each wave takes one turn. Two waves race if they touch a byte in the
/// same phase and one of them writes it. An access that its wave had not waited for before a barrier belongs to the
/// next phase too. Bookkeeping is stamped with the turn, so starting a turn, phase or workgroup costs nothing.
class Lds {
 public:
  void start_workgroup(u32 bytes, const Enforcement& enforcement);
  void start_phase() { first_turn_of_phase_ = turn_ + 1; }
  void start_turn() { ++turn_; }

  /// Counts an unfinished access from the previous phase as made in this turn.
  void carry_over(const LdsOperation& operation, const WaitCounters& counters);

  /// Bytes that were never written, or lie just past the allocation, are garbage. Data starts at byte `first` of each
  /// lane.
  void read(const LdsOperation& operation, const WaitCounters& counters, Payload& payload, u32 first = 0);
  void write(const LdsOperation& operation, const WaitCounters& counters, const Payload& payload, u32 first = 0);

 private:
  static constexpr u32 kCellBytes = 16;  // No aligned access crosses a cell.

  /// Masks have one bit for each byte. Those of `mine` and `others` have the bytes read, and above them those written.
  struct alignas(32) Cell {
    u32 turn = 0;
    u32 mine = 0;
    u32 others = 0;
    u32 defined = 0;
    u32 incoming = 0;                ///< The ticket of this wave's last load from global memory to here.
    std::array<u32, 2> last_user{};  ///< The addresses of the last reading and writing instructions, for the report.
  };

  enum class Use : u8 { read, write, unfinished_write };

  /// Records the accesses of `lanes`, all within the allocation. Returns whether every byte that they read is defined.
  template <Use kUse>
  bool claim(const LdsOperation& operation, u64 lanes, const WaitCounters& counters);
  void report_race(const Cell& cell, u32 address, u32 bytes, const LdsOperation& operation) const;
  u64 lanes_within_allocation(const LdsAccess& access) const;

  const Enforcement* enforcement_ = nullptr;
  std::vector<std::byte> bytes_;
  std::vector<Cell> cells_;
  u32 size_ = 0;
  u32 turn_ = 0;
  u32 first_turn_of_phase_ = 0;
  u32 first_turn_of_workgroup_ = 0;
};

}  // namespace gemmsmith::emu
