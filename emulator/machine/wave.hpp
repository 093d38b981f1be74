#pragma once

#include <vector>

#include "emulator/machine/dispatch.hpp"
#include "emulator/machine/lds.hpp"
#include "emulator/machine/poison.hpp"
#include "emulator/machine/wait_counters.hpp"

namespace gemmsmith::emu {

/// What the waves of one workgroup share.
struct WorkgroupState {
  const Dispatch* dispatch = nullptr;
  u64 index = 0;
  u64 instructions_left = 0;
  Observer* observer = nullptr;
  Lds lds;
  MemoryView memory;
  GlobalAccess global_access{};    ///< That of the instruction being executed.
  std::vector<std::byte> scratch;  ///< Each work-item's private memory, one after another.

  void attach(const Dispatch& launched, const DeviceMemory& device_memory);
  bool is_scratch(const GlobalAccess& access) const {
    return access.lanes != 0 &&
           access.addresses[std::countr_zero(access.lanes)] - reinterpret_cast<u64>(scratch.data()) < scratch.size();
  }
};

/// One wavefront: its registers, its checks, and the interpreter's loop.
class Wave {
 public:
  explicit Wave(WorkgroupState& group) : group_(group) {}

  /// Sets up the state at launch of wave `index` of the current workgroup.
  void start(int index);

  /// Runs to the next barrier or to the end. A Fault leaves `current()` at its instruction.
  void take_turn();
  bool has_ended() const { return state_ == State::ended; }
  const Instruction& current() const { return *current_; }

  // For an interpreter that takes the instructions one by one, without the checks.

  const Instruction& fetch() { return *(current_ = next_++); }
  bool is_at_barrier() const { return state_ == State::at_barrier; }
  void leave_barrier() { state_ = State::running; }

  // For the instructions.

  int index() const { return index_; }
  int lanes() const { return lanes_; }
  u64 all_lanes() const { return all_lanes_; }
  u64 exec() const { return (real_.scalars[reg::kExec] | u64{real_.scalars[reg::kExec + 1]} << 32) & all_lanes_; }
  u32& scalar(int id) { return registers_->scalars[id]; }
  u32* row(int id) { return registers_->row(id); }
  u32* row(const Operand& operand) { return row(operand.registers.first); }

  /// The value of a constant, or of one or two scalar registers.
  u64 read(const Operand& operand) {
    const RegisterRange range = operand.registers;
    if (range.count == 0) return operand.constant;
    return scalar(range.first) | (range.count > 1 ? u64{scalar(range.first + 1)} << 32 : 0);
  }
  void write(RegisterRange range, u64 value) {
    if (range.count > 0) scalar(range.first) = static_cast<u32>(value);
    if (range.count > 1) scalar(range.first + 1) = static_cast<u32>(value >> 32);
  }

  WorkgroupState& group() { return group_; }
  const Program& program() const { return group_.dispatch->program(); }
  const Enforcement& enforcement() const { return program().enforcement(); }
  Poison& poison() { return poison_; }
  WaitCounters& counters() { return counters_; }

  /// Faults if the operand is undefined, in any of `lanes` if it is a vector.
  void require_defined(RegisterRange range, u64 lanes, const char* use);

  /// Makes room for an LDS access, which stays on record until it is complete and a barrier has passed.
  LdsOperation& begin_lds_access(const Instruction& instruction, Ticket ticket);

  void jump(const Instruction& target) { next_ = &target; }
  void end() { state_ = State::ended; }
  void signal_barrier();
  void wait_at_barrier();

 private:
  enum class State : u8 { running, at_barrier, ended };

  void set_up_scalars();
  void set_up_work_item_ids();
  void set_up_user_sgprs();
  void define_scalar(int id, u32 value);
  void step(const Instruction& instruction);
  void step_observed(const Instruction& instruction);
  void step_with_checks(const Instruction& instruction);
  void compute_with_twin(const Instruction& instruction);
  void forget_complete_lds_accesses();
  std::string name(int id) const { return register_name(id, program().kernel().descriptor.accum_offset); }

  WorkgroupState& group_;
  RegisterFile* registers_ = &real_;  // The twin, while an instruction runs on that.
  const Instruction* current_ = nullptr;
  const Instruction* next_ = nullptr;
  State state_ = State::ended;
  bool has_signalled_ = false;
  int index_ = 0;
  int lanes_ = kMaxLanes;
  u64 all_lanes_ = 0;
  std::vector<LdsOperation> lds_operations_;
  size_t new_lds_accesses_ = 0;
  WaitCounters counters_;
  RegisterFile real_;
  Poison poison_{real_};
};

}  // namespace gemmsmith::emu
