// The wait states that GCN and CDNA leave to software.

#include <algorithm>

#include "generator/amdgpu/passes/control_flow.hpp"
#include "generator/amdgpu/passes/dependency_waits.hpp"
#include "generator/amdgpu/passes/passes.hpp"

namespace gemmsmith::amdgpu {
namespace {

using Operands = std::span<const Operand>;

bool share(Operands left, Operands right) {
  return std::ranges::any_of(left, [&](const Operand& one) {
    return std::ranges::any_of(right, [&](const Operand& other) { return one.reg.overlaps(other.reg); });
  });
}

bool moves_accumulator(const Instruction& instruction) {
  return instruction.op == Op::v_accvgpr_read_b32 || instruction.op == Op::v_accvgpr_write_b32;
}

/// `first` runs before `second`.
struct Pair {
  const Instruction& first;
  const Instruction& second;
  /// The nearest f64 matrix instruction before `second`, if it is `first` or comes after it.
  const Instruction* f64_product = nullptr;
  /// What runs just before `second`, if that is not `first`.
  const Instruction* between = nullptr;

  bool are(Unit earlier, Unit later) const { return first.unit() == earlier && second.unit() == later; }
  bool feeds() const { return share(first.results(), second.sources()); }
  bool feeds_through(File file) const {
    return std::ranges::any_of(first.results(), [&](const Operand& result) {
      return result.is(file) && share({&result, 1}, second.sources());
    });
  }
  bool valu_feeds_memory() const {
    return (are(Unit::vector, Unit::lds) || are(Unit::vector, Unit::vector_memory)) && feeds();
  }
};

/// The wait states that a pair needs.
struct Rule {
  int to_cdna1, on_cdna2, from_cdna3;
  bool (*applies)(const Pair&);

  int states(Hazards hazards) const {
    return hazards == Hazards::cdna1_wait_states   ? to_cdna1
           : hazards == Hazards::cdna2_wait_states ? on_cdna2
                                                   : from_cdna3;
  }
};

// Places are those of AMD's ISA guide for CDNA 3. Its Table 11 (section 4.5) is Table 9 in the guide for CDNA 2, and
// its Table 37 (section 7.5) is Table 26 there (section 7.2). The guide for CDNA 1 has them as Tables 12 and 29.

/// Table 37: a VALU instruction writes a VGPR that a matrix instruction reads.
bool valu_write_to_matrix_read(const Pair& pair) {
  return pair.are(Unit::vector, Unit::matrix) && pair.feeds_through(File::vgpr);
}

/// Likewise an AccVGPR.
bool accumulator_write_to_matrix_read(const Pair& pair) {
  return pair.are(Unit::vector, Unit::matrix) && pair.feeds_through(File::agpr);
}

/// CDNA 1's Table 29: a VALU instruction writes a VGPR that is moved to an AccVGPR.
bool valu_write_to_accumulator_write(const Pair& pair) {
  return pair.first.unit() == Unit::vector && pair.second.op == Op::v_accvgpr_write_b32 && pair.feeds();
}

/// CDNA 1's Table 29: a value is moved to an AccVGPR and back. LLVM pads a second move into it too.
bool accumulator_write_to_move(const Pair& pair) {
  return pair.first.op == Op::v_accvgpr_write_b32 && moves_accumulator(pair.second) &&
         share(pair.first.results(), pair.second.operands());
}

/// Table 11: a VALU instruction writes an SGPR that a vector memory instruction reads.
bool valu_sgpr_to_memory_read(const Pair& pair) {
  return pair.are(Unit::vector, Unit::vector_memory) && pair.feeds_through(File::sgpr);
}

/// Table 11: a VALU instruction writes an SGPR that another reads as a constant.
bool valu_sgpr_to_valu_read(const Pair& pair) {
  return pair.are(Unit::vector, Unit::vector) && pair.feeds_through(File::sgpr);
}

/// Table 11: a VALU instruction writes a VGPR that a lane is read from.
bool valu_write_to_lane_read(const Pair& pair) {
  const bool reads_lane = pair.second.op == Op::v_readfirstlane_b32 || pair.second.op == Op::v_readlane_b32;
  return pair.first.unit() == Unit::vector && reads_lane && pair.feeds();
}

/// Table 11: a VALU instruction writes a VGPR that DPP reads, which includes the one that it writes.
bool valu_write_to_dpp_read(const Pair& pair) {
  return pair.first.unit() == Unit::vector && pair.second.op == Op::v_mov_b32_dpp &&
         share(pair.first.results(), pair.second.operands());
}

/// Tables 11 and 12: a VALU instruction reads the result of a transcendental one.
bool transcendental_to_valu_read(const Pair& pair) {
  return pair.first.info().has(kTranscendental) && pair.second.unit() == Unit::vector && pair.feeds();
}

/// Table 11: a VALU instruction uses a register of which the one before it wrote a part.
bool partial_write_to_valu_use(const Pair& pair) {
  return pair.first.info().has(kWritesHalf) && pair.second.unit() == Unit::vector &&
         share(pair.first.results(), pair.second.operands());
}

/// Table 11: a VALU instruction overwrites the data of a store of more than 8 bytes.
bool wide_store_to_valu_write(const Pair& pair) {
  const Instruction& store = pair.first;
  return pair.are(Unit::vector_memory, Unit::vector) && store.results().empty() && store.bytes > 8 &&
         share(store.sources().subspan(store.op == Op::global_store ? 1 : 0, 1), pair.second.results());
}

/// Table 11: a scalar instruction writes M0, from which a load into LDS takes its address.
bool m0_write_to_lds_load(const Pair& pair) {
  return pair.second.op == Op::buffer_load_lds && pair.feeds_through(File::special);
}

/// Not in those tables, but LLVM pads it: an f64 FMA follows an f64 matrix instruction, whatever their registers.
bool f64_matrix_to_f64_fma(const Pair& pair) {
  return pair.f64_product == &pair.first && pair.second.op == Op::v_fma_f64;
}

/// Likewise: an f64 matrix instruction comes between a VALU write and the memory instruction that reads it.
bool valu_write_behind_f64_matrix(const Pair& pair) { return pair.f64_product != nullptr && pair.valu_feeds_memory(); }

/// Likewise: a memory instruction reads what was just moved from an AccVGPR.
bool accumulator_read_to_memory_read(const Pair& pair) {
  return pair.first.op == Op::v_accvgpr_read_b32 && pair.valu_feeds_memory();
}

/// Likewise: a move from or to an AccVGPR comes between a VALU write and the memory instruction that reads it.
bool valu_write_behind_accumulator_move(const Pair& pair) {
  return pair.between != nullptr && moves_accumulator(*pair.between) && pair.valu_feeds_memory();
}

constexpr Rule kRules[] = {
    {2, 2, 2, valu_write_to_matrix_read},
    {1, 2, 2, accumulator_write_to_matrix_read},
    {2, 0, 0, valu_write_to_accumulator_write},
    {3, 0, 0, accumulator_write_to_move},
    {5, 5, 5, valu_sgpr_to_memory_read},
    {0, 0, 2, valu_sgpr_to_valu_read},
    {0, 0, 1, valu_write_to_lane_read},
    {0, 0, 1, transcendental_to_valu_read},
    {0, 0, 1, partial_write_to_valu_use},
    {1, 1, 2, wide_store_to_valu_write},
    {1, 1, 1, m0_write_to_lds_load},
    {0, 2, 2, f64_matrix_to_f64_fma},
    {0, 2, 0, valu_write_behind_f64_matrix},
    {2, 0, 0, accumulator_read_to_memory_read},
    {2, 0, 0, valu_write_behind_accumulator_move},
    {2, 2, 2, valu_write_to_dpp_read},
};
constexpr int kLongestRule = 5;
constexpr int kLongestNop = 16;

class WaitStates {
 public:
  explicit WaitStates(const Program& program)
      : program_(program), blocks_(find_blocks(program.code)), padding_(program.code.size()) {
    for (const Block& block : blocks_) {
      for (int at = block.begin; at < block.end; ++at) {
        if (program.code[at].unit() == Unit::none || program.code[at].unit() == Unit::flow) continue;
        padding_[at] = std::max(missing(program.code[at], block, at, 0, nullptr, nullptr), ends_replay_run(at) ? 1 : 0);
      }
    }
  }

  int padding_before(std::size_t at) const { return padding_[at]; }

 private:
  /// The wait states that `second` lacks, looking back from `end` along every path.
  int missing(const Instruction& second, const Block& block, int end, int passed, const Instruction* f64_product,
              const Instruction* between) const {
    const int settling = program_.matrix_instruction == nullptr ? 0 : program_.matrix_instruction->settling;
    const int horizon = std::max(kLongestRule, settling);
    int worst = 0;
    for (int at = end - 1; at >= block.begin && passed < horizon; --at) {
      const Instruction& first = program_.code[at];
      if (first.unit() == Unit::none) continue;
      if (f64_product == nullptr && first.op == Op::matrix && program_.matrix_instruction->a == DataType::f64)
        f64_product = &first;
      const Pair pair{first, second, f64_product, between};
      if (pair.first.unit() == Unit::matrix && touches_unsettled(pair)) worst = std::max(worst, settling - passed);
      for (const Rule& rule : kRules) {
        const int states = rule.states(program_.target->hazards);
        if (states - passed > worst && rule.applies(pair)) worst = states - passed;
      }
      passed += 1 + padding_[at];
      if (between == nullptr) between = &first;
    }
    if (passed >= horizon) return worst;
    for (const int index : block.predecessors) {
      worst = std::max(worst, missing(second, blocks_[index], blocks_[index].end, passed, f64_product, between));
    }
    return worst;
  }

  /// Table 37: a matrix instruction's result is used. Only accumulating onto exactly the same registers is interlocked.
  static bool touches_unsettled(const Pair& pair) {
    const bool chains = pair.second.unit() == Unit::matrix && pair.second.slots[3].reg == pair.first.slots[0].reg;
    return share(pair.first.results(), chains ? pair.second.operands().subspan(1, 2) : pair.second.operands());
  }

  /// With xnack, a run of memory instructions may be replayed, so none of them may overwrite what one reads. Chapter 8
  /// says so of scalar loads, and LLVM breaks runs of vector ones too.
  bool ends_replay_run(int at) const {
    const Instruction& last = program_.code[at];
    if (last.unit() != Unit::scalar_memory && last.unit() != Unit::vector_memory) return false;
    for (int earlier = at - 1; earlier >= 0; --earlier) {
      const Instruction& member = program_.code[earlier];
      if (member.unit() == Unit::none) continue;
      if (member.unit() != last.unit()) break;
      const bool stores_after_load = last.results().empty() && !member.results().empty();
      if (stores_after_load || share(last.results(), member.operands().subspan(member.info().results))) return true;
      if (padding_[earlier] > 0) break;
    }
    return false;
  }

  const Program& program_;
  std::vector<Block> blocks_;
  std::vector<int> padding_;
};

Code pad_wait_states(Program& program) {
  const WaitStates states(program);
  Code code;
  for (std::size_t at = 0; at < program.code.size(); ++at) {
    for (int left = states.padding_before(at); left > 0; left -= kLongestNop) {
      code.push_back({.op = Op::s_nop, .text = std::to_string(std::min(left, kLongestNop) - 1)});
    }
    code.push_back(std::move(program.code[at]));
  }
  return code;
}

}  // namespace

void pad_hazards(Program& program) {
  switch (program.target->hazards) {
    case Hazards::cdna1_wait_states:
    case Hazards::cdna2_wait_states:
    case Hazards::cdna3_wait_states: program.code = pad_wait_states(program); break;
    case Hazards::memory_operands: protect_memory_operands(program); break;
    case Hazards::none: break;
    case Hazards::transcendental_results: await_transcendentals(program); break;
    case Hazards::sgpr_writes: await_sgpr_writes(program); break;
  }
}

}  // namespace gemmsmith::amdgpu
