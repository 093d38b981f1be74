#include "generator/amdgpu/passes/dependency_waits.hpp"

#include <algorithm>
#include <bitset>
#include <functional>
#include <iterator>
#include <utility>

#include "generator/amdgpu/passes/control_flow.hpp"

namespace gemmsmith::amdgpu {
namespace {

Instruction dependency_wait(std::string counters) { return {.op = Op::s_waitcnt_depctr, .text = std::move(counters)}; }

/// A transcendental's result, and what has run since.
struct RecentResult {
  Reg reg;
  int vector_instructions = 0, transcendentals = 0;

  bool has_settled() const { return vector_instructions > 5 || transcendentals > 1; }
};

using SgprSet = std::bitset<kMaxSgprs>;

SgprSet sgprs_of(std::span<const Operand> operands, bool whole_pairs = false) {
  SgprSet set;
  for (const Operand& operand : operands) {
    if (!operand.is(File::sgpr)) continue;
    for (int sgpr = operand.reg.first; sgpr < operand.reg.first + operand.reg.count; ++sgpr) {
      set.set(sgpr).set(whole_pairs ? sgpr ^ 1 : sgpr);
    }
  }
  return set;
}

/// gfx10.1's memory instructions that may not have read their scalar operands yet.
struct MemoryState {
  SgprSet of_vector_access;  // until the next vector instruction
  bool needs_exec = false;   // likewise
  SgprSet of_scalar_load;    // until the next scalar one
  SgprSet of_scalar_run;     // of consecutive loads, which xnack may replay
  /// The unit of the last access to LDS or memory, as a bit, and again if a branch has followed it.
  unsigned last_access = 0, before_branch = 0;

  bool operator==(const MemoryState&) const = default;

  void merge(const MemoryState& other) {
    of_vector_access |= other.of_vector_access;
    needs_exec |= other.needs_exec;
    of_scalar_load |= other.of_scalar_load;
    of_scalar_run |= other.of_scalar_run;
    last_access |= other.last_access;
    before_branch |= other.before_branch;
  }

  Code run(const Instruction& instruction) {
    const Unit unit = instruction.unit();
    if (unit == Unit::none) return {};
    const SgprSet run = std::exchange(of_scalar_run, {});
    if (unit == Unit::scalar || unit == Unit::scalar_memory) return run_scalar(instruction, run);
    if (unit == Unit::vector) return run_vector(instruction);
    if (unit == Unit::lds || unit == Unit::vector_memory) return run_access(instruction);
    if (instruction.info().has(kBranches)) before_branch |= last_access;
    if (instruction.op == Op::s_waitcnt_vscnt) last_access = before_branch = 0;
    if (instruction.op == Op::s_waitcnt && instruction.text.ends_with("lgkmcnt(0)")) of_scalar_load.reset();
    return {};
  }

  Code run_scalar(const Instruction& instruction, SgprSet run) {
    const SgprSet writes = sgprs_of(instruction.results());
    const bool writes_exec =
        instruction.op == Op::s_and_saveexec || (instruction.info().results > 0 && instruction.slots[0].reg == kExec);
    Code waits;
    if ((writes & of_vector_access).any() || (writes_exec && needs_exec)) {
      waits.push_back(dependency_wait("depctr_vm_vsrc(0)"));
      forget_vector_accesses();
    }
    if (instruction.unit() == Unit::scalar) {
      of_scalar_load.reset();
      return waits;
    }
    if (waits.empty() && (writes & run).any()) waits.push_back({.op = Op::s_nop, .text = "0"});
    of_scalar_run = (waits.empty() ? run : SgprSet{}) | sgprs_of(instruction.sources());
    of_scalar_load |= of_scalar_run;
    return waits;
  }

  Code run_vector(const Instruction& instruction) {
    forget_vector_accesses();
    if ((sgprs_of(instruction.results()) & of_scalar_load).none()) return {};
    of_scalar_load.reset();
    return {{Op::s_mov_b32, 2, {kNull, 0}}};
  }

  Code run_access(const Instruction& instruction) {
    of_vector_access |= sgprs_of(instruction.sources());
    needs_exec = true;
    last_access = 1U << static_cast<unsigned>(instruction.unit());
    if ((std::exchange(before_branch, 0) & ~last_access) == 0) return {};
    return {{.op = Op::s_waitcnt_vscnt, .text = "null, 0"}};
  }

  void forget_vector_accesses() {
    of_vector_access.reset();
    needs_exec = false;
  }
};

/// gfx12's SGPRs whose readers are not interlocked.
struct SgprState {
  SgprSet watched;                   // the vector unit may have read them, or the other half of their pair
  SgprSet from_scalar, from_vector;  // watched ones with a new value, by the unit that wrote it

  bool operator==(const SgprState&) const = default;

  void merge(const SgprState& other) {
    watched |= other.watched;
    from_scalar |= other.from_scalar;
    from_vector |= other.from_vector;
  }

  Code run(const Instruction& instruction) {
    const Unit unit = instruction.unit();
    if (unit == Unit::scalar_memory || instruction.op == Op::buffer_load || instruction.op == Op::buffer_store) {
      from_scalar = from_vector = {};  // these wait for all earlier writes
    }
    if (unit != Unit::scalar && unit != Unit::vector) return {};
    const SgprSet reads = sgprs_of(instruction.sources());
    Code waits;
    if ((reads & from_scalar).any()) {
      waits.push_back(dependency_wait("depctr_sa_sdst(0)"));
      from_scalar.reset();
    }
    const bool on_vector = unit == Unit::vector && (reads & from_vector).any();
    if (on_vector) waits.push_back(dependency_wait("depctr_va_sdst(0)"));
    // The scalar unit does wait for the vector unit's writes.
    if (on_vector || (unit == Unit::scalar && (reads & watched).any())) from_vector.reset();
    if (unit == Unit::vector) watched |= sgprs_of(instruction.sources(), true);
    (unit == Unit::scalar ? from_scalar : from_vector) |= sgprs_of(instruction.results()) & watched;
    return waits;
  }
};

/// Follows a State along every path. Its `run` returns the waits that must come before an instruction.
template <class State>
std::vector<Code> find_waits(const Code& code) {
  // A new wait can make a later one needless, so the first rounds start afresh. After them, states only grow.
  constexpr int kFreshRounds = 8;
  const std::vector<Block> blocks = find_blocks(code);
  std::vector<State> at_entry(blocks.size()), at_exit(blocks.size());
  std::vector<Code> waits(code.size());
  for (int round = 0, changes = 1; changes > 0; ++round) {
    changes = 0;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      State state = round < kFreshRounds ? State{} : at_entry[index];
      for (const int earlier : blocks[index].predecessors) state.merge(at_exit[earlier]);
      if (round > 0 && state == at_entry[index]) continue;
      at_entry[index] = state;
      for (int at = blocks[index].begin; at < blocks[index].end; ++at) waits[at] = state.run(code[at]);
      at_exit[index] = state;
      ++changes;
    }
  }
  return waits;
}

template <class State>
void insert_waits_of(Program& program) {
  std::vector<Code> waits = find_waits<State>(program.code);
  Code code;
  for (std::size_t at = 0; at < waits.size(); ++at) {
    std::ranges::move(waits[at], std::back_inserter(code));
    code.push_back(std::move(program.code[at]));
  }
  program.code = std::move(code);
}

}  // namespace

void protect_memory_operands(Program& program) { insert_waits_of<MemoryState>(program); }

void await_transcendentals(Program& program) {
  Code code;
  std::vector<RecentResult> recent;
  for (Instruction& instruction : program.code) {
    const auto is_read = [&](const RecentResult& result) {
      return std::ranges::any_of(instruction.sources(),
                                 [&](const Operand& source) { return source.reg.overlaps(result.reg); });
    };
    // Nothing stays unsettled across a branch, so a label need only look at the instructions above it.
    if ((instruction.info().has(kBranches) && !recent.empty()) || std::ranges::any_of(recent, is_read)) {
      code.push_back(dependency_wait("depctr_va_vdst(0)"));
      recent.clear();
    }
    const bool is_transcendental = instruction.info().has(kTranscendental);
    for (RecentResult& result : recent) {
      result.vector_instructions += instruction.unit() == Unit::vector ? 1 : 0;
      result.transcendentals += is_transcendental ? 1 : 0;
    }
    std::erase_if(recent, std::mem_fn(&RecentResult::has_settled));
    if (is_transcendental) recent.push_back({instruction.slots[0].reg});
    code.push_back(std::move(instruction));
  }
  program.code = std::move(code);
}

void await_sgpr_writes(Program& program) { insert_waits_of<SgprState>(program); }

}  // namespace gemmsmith::amdgpu
