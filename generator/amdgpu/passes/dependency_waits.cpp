#include "generator/amdgpu/passes/dependency_waits.hpp"

#include <algorithm>
#include <bitset>
#include <functional>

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

struct SgprWaits {
  bool on_scalar = false, on_vector = false;
};

struct SgprState {
  SgprSet watched;                   // the vector unit may have read them, or the other half of their pair
  SgprSet from_scalar, from_vector;  // watched ones with a new value, by the unit that wrote it

  bool operator==(const SgprState&) const = default;

  void merge(const SgprState& other) {
    watched |= other.watched;
    from_scalar |= other.from_scalar;
    from_vector |= other.from_vector;
  }

  /// Returns the waits that must come before the instruction.
  SgprWaits run(const Instruction& instruction) {
    const Unit unit = instruction.unit();
    if (unit == Unit::scalar_memory || instruction.op == Op::buffer_load || instruction.op == Op::buffer_store) {
      from_scalar = from_vector = {};  // these wait for all earlier writes
    }
    if (unit != Unit::scalar && unit != Unit::vector) return {};
    const SgprSet reads = sgprs_of(instruction.sources());
    const SgprWaits waits{(reads & from_scalar).any(), unit == Unit::vector && (reads & from_vector).any()};
    if (waits.on_scalar) from_scalar.reset();
    // The scalar unit does wait for the vector unit's writes.
    if (waits.on_vector || (unit == Unit::scalar && (reads & watched).any())) from_vector.reset();
    if (unit == Unit::vector) watched |= sgprs_of(instruction.sources(), true);
    (unit == Unit::scalar ? from_scalar : from_vector) |= sgprs_of(instruction.results()) & watched;
    return waits;
  }
};

std::vector<SgprWaits> find_sgpr_waits(const Code& code) {
  // A new wait can make a later one needless, so the first rounds start afresh. After them, states only grow.
  constexpr int kFreshRounds = 8;
  const std::vector<Block> blocks = find_blocks(code);
  std::vector<SgprState> at_entry(blocks.size()), at_exit(blocks.size());
  std::vector<SgprWaits> waits(code.size());
  for (int round = 0, changes = 1; changes > 0; ++round) {
    changes = 0;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      SgprState state = round < kFreshRounds ? SgprState{} : at_entry[index];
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

}  // namespace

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

void await_sgpr_writes(Program& program) {
  const std::vector<SgprWaits> waits = find_sgpr_waits(program.code);
  Code code;
  for (std::size_t at = 0; at < waits.size(); ++at) {
    if (waits[at].on_scalar) code.push_back(dependency_wait("depctr_sa_sdst(0)"));
    if (waits[at].on_vector) code.push_back(dependency_wait("depctr_va_sdst(0)"));
    code.push_back(std::move(program.code[at]));
  }
  program.code = std::move(code);
}

}  // namespace gemmsmith::amdgpu
