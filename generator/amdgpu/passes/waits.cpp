#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <optional>

#include "generator/amdgpu/passes/control_flow.hpp"
#include "generator/amdgpu/passes/passes.hpp"

namespace gemmsmith::amdgpu {
namespace {

using RegisterSet = std::bitset<kMaxSgprs + 2 * kMaxVgprs + kSpecialRegisters>;

RegisterSet registers_of(std::span<const Operand> operands) {
  constexpr int kFileStart[] = {0, kMaxSgprs, kMaxSgprs + kMaxVgprs, kMaxSgprs + 2 * kMaxVgprs};
  RegisterSet set;
  for (const Operand& operand : operands) {
    const int first = kFileStart[static_cast<int>(operand.reg.file)] + operand.reg.first;
    for (int index = 0; index < operand.reg.count; ++index) set.set(first + index);
  }
  return set;
}

/// Operations in flight that retire in order. An operation's index is the count that waits for it.
class Queue {
 public:
  bool empty() const { return newest_first_.empty(); }

  void issue(const RegisterSet& results, int max_count) {
    newest_first_.insert(newest_first_.begin(), {results, 0});
    if (std::ssize(newest_first_) <= max_count) return;
    // No wait can tell apart what lies beyond the counter's range.
    newest_first_[max_count - 1].results |= newest_first_.back().results;
    newest_first_.pop_back();
  }
  void retire_to(int count) { newest_first_.resize(std::min<std::size_t>(newest_first_.size(), count)); }
  void age(int cycles, int limit) {
    for (Pending& pending : newest_first_) pending.age = std::min(pending.age + cycles, limit);
  }

  /// The count that frees these registers. It also covers whatever is `settled` cycles old, which costs nothing now
  /// and saves a wait later.
  std::optional<int> count_for(const RegisterSet& registers, std::optional<int> settled = {}) const {
    const auto needed = std::ranges::find_if(
        newest_first_, [&](const Pending& pending) { return (pending.results & registers).any(); });
    if (needed == newest_first_.end()) return std::nullopt;
    const auto is_settled = [&](const Pending& pending) { return settled && pending.age >= *settled; };
    return static_cast<int>(std::find_if(newest_first_.begin(), needed, is_settled) - newest_first_.begin());
  }

  /// Takes the worse of two paths.
  void merge(const Queue& other) {
    newest_first_.resize(std::max(newest_first_.size(), other.newest_first_.size()));
    for (std::size_t index = 0; index < other.newest_first_.size(); ++index) {
      newest_first_[index].results |= other.newest_first_[index].results;
      newest_first_[index].age = std::max(newest_first_[index].age, other.newest_first_[index].age);
    }
  }
  bool operator==(const Queue&) const = default;

 private:
  struct Pending {
    RegisterSet results;
    int age = 0;
    bool operator==(const Pending&) const = default;
  };
  std::vector<Pending> newest_first_;
};

struct Wait {
  std::optional<int> vector_memory, lds;
  bool scalar_memory = false;
  bool stores = false;  // on their own counter
};

struct InFlight {
  Queue vector_memory, lds;
  RegisterSet scalar_memory;  // these retire in any order

  void merge(const InFlight& other) {
    vector_memory.merge(other.vector_memory);
    lds.merge(other.lds);
    scalar_memory |= other.scalar_memory;
  }
  bool operator==(const InFlight&) const = default;
};

Wait wait_before(const Instruction& instruction, const InFlight& state, const Target& target) {
  // Loads into one LDS buffer fill different parts of it, so they need not wait for each other.
  const RegisterSet touched =
      registers_of(instruction.op == Op::buffer_load_lds ? instruction.sources() : instruction.operands());
  Wait wait{state.vector_memory.count_for(touched), state.lds.count_for(touched, target.lds_latency),
            (state.scalar_memory & touched).any()};
  if (instruction.op == Op::s_barrier && !state.lds.empty()) wait.lds = 0;
  if (instruction.op == Op::await_loads) wait.vector_memory = state.vector_memory.count_for(RegisterSet().set());
  if (instruction.op == Op::await_stores && !target.has_store_counter) wait.vector_memory = 0;
  wait.stores = instruction.op == Op::await_stores && target.has_store_counter;
  if (!target.has_split_counters && (wait.scalar_memory || (wait.lds && state.scalar_memory.any()))) {
    wait.lds = 0;
    wait.scalar_memory = true;
  }
  return wait;
}

void advance(InFlight& state, const Wait& wait, const Instruction& instruction, const Program& program) {
  const Target& target = *program.target;
  if (wait.vector_memory) state.vector_memory.retire_to(*wait.vector_memory);
  if (wait.lds) state.lds.retire_to(*wait.lds);
  if (wait.scalar_memory) state.scalar_memory.reset();
  switch (instruction.unit()) {
    case Unit::scalar_memory: state.scalar_memory |= registers_of(instruction.results()); break;
    case Unit::lds: state.lds.issue(registers_of(instruction.results()), target.max_lds_count); break;
    case Unit::vector_memory:
      // No register depends on a counter of stores.
      if (!target.has_store_counter || !instruction.results().empty()) {
        state.vector_memory.issue(registers_of(instruction.results()), kMaxVectorMemoryCount);
      }
      break;
    case Unit::matrix: state.lds.age(program.matrix_instruction->cycles, target.lds_latency); break;
    case Unit::vector: state.lds.age(1, target.lds_latency); break;
    default: break;
  }
}

void emit_wait(const Wait& wait, const Target& target, Code& code) {
  const auto emit = [&](Op op, std::string text) { code.push_back({.op = op, .text = std::move(text)}); };
  if (wait.stores && !target.has_split_counters) emit(Op::s_waitcnt_vscnt, "null, 0");
  if (target.has_split_counters) {
    if (wait.stores) emit(Op::s_wait_storecnt, "0");
    if (wait.vector_memory) emit(Op::s_wait_loadcnt, std::to_string(*wait.vector_memory));
    if (wait.lds) emit(Op::s_wait_dscnt, std::to_string(*wait.lds));
    if (wait.scalar_memory) emit(Op::s_wait_kmcnt, "0");
  } else if (wait.vector_memory && wait.lds) {
    emit(Op::s_waitcnt, fmt::format("vmcnt({}) lgkmcnt({})", *wait.vector_memory, *wait.lds));
  } else if (wait.vector_memory) {
    emit(Op::s_waitcnt, fmt::format("vmcnt({})", *wait.vector_memory));
  } else if (wait.lds) {
    emit(Op::s_waitcnt, fmt::format("lgkmcnt({})", *wait.lds));
  }
}

}  // namespace

void insert_waits(Program& program) {
  const std::vector<Block> blocks = find_blocks(program.code);
  std::vector<InFlight> at_entry(blocks.size());
  std::vector<Wait> waits(program.code.size());
  std::vector<char> stale(blocks.size(), 1);
  // Entry states only grow, so this ends. The earliest block goes first, to settle a loop before what follows it.
  for (auto next = stale.begin(); next != stale.end(); next = std::ranges::find(stale, 1)) {
    *next = 0;
    const Block& block = blocks[next - stale.begin()];
    InFlight state = at_entry[next - stale.begin()];
    for (int at = block.begin; at < block.end; ++at) {
      waits[at] = wait_before(program.code[at], state, *program.target);
      advance(state, waits[at], program.code[at], program);
    }
    for (const int successor : block.successors) {
      const InFlight before = at_entry[successor];
      at_entry[successor].merge(state);
      if (at_entry[successor] != before) stale[successor] = 1;
    }
  }

  Code code;
  code.reserve(program.code.size() * 5 / 4);
  for (std::size_t at = 0; at < waits.size(); ++at) {
    emit_wait(waits[at], *program.target, code);
    const Op op = program.code[at].op;
    if (op != Op::await && op != Op::await_loads && op != Op::await_stores) code.push_back(std::move(program.code[at]));
  }
  program.code = std::move(code);
}

}  // namespace gemmsmith::amdgpu
