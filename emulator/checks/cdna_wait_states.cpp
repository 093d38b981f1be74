// CDNA does not interlock between its pipelines. Software must put enough instructions, or s_nop, between a dependent
// pair.

#include <fmt/core.h>

#include "emulator/checks/checks.hpp"
#include "emulator/checks/flow.hpp"
#include "emulator/isa/addressing.hpp"

namespace gemmsmith::emu {
namespace {

/// The wait states that must follow an MFMA, by what comes next.
struct MatrixLatencies {
  int read_by_valu;  // Or as A or B.
  int overwritten;
  int read_by_memory;
  int overlapping_c;
  int c_overwritten;
};

MatrixLatencies matrix_latencies(const Product& product, Family family) {
  const int passes = product.passes;
  if (product.a == Element::f64) return {passes + 3, 11, 18, passes + 1, 0};
  if (family == Family::cdna2) return {passes + 3, passes + 3, passes + 3, passes, passes - 1};
  if (product.a == Element::f32) return {passes + 2, passes + 2, passes + 2, passes, 0};
  const int result = passes + (family == Family::cdna4 ? 4 : 3);
  return {result, result, result, result - 2, passes - 1};
}

/// The largest requirement among the rules that apply to a pair.
struct Need {
  int states = 0;
  const char* reason = "";

  void add(bool applies, int at_least, const char* because) {
    if (applies && at_least > states) *this = {at_least, because};
  }
};

bool is_memory(const Instruction& instruction) {
  return instruction.unit == Unit::vector_memory || instruction.unit == Unit::lds;
}

bool is_f64_matrix(const Instruction& instruction) {
  return instruction.unit == Unit::matrix && instruction.as<Product>().d == Element::f64;
}

bool is_f64_fma(const Instruction& instruction) {
  return instruction.mnemonic() == "v_fma_f64" || instruction.mnemonic().starts_with("v_fmac_f64");
}

void after_matrix(const Instruction& first, const Instruction& second, Family family, Need& need) {
  const Product& product = first.as<Product>();
  const MatrixLatencies latency = matrix_latencies(product, family);
  const RegisterRange d = first.result.registers;
  if (second.unit == Unit::matrix) {
    const auto& [a, b, c, scale_a, scale_b] = second.sources;
    const Product& next = second.as<Product>();
    const bool chains =
        c.registers == d && next.passes == product.passes && (next.d == Element::f64) == (product.d == Element::f64);
    need.add(d.overlaps(a.registers) || d.overlaps(b.registers) || d.overlaps(scale_a.registers) ||
                 d.overlaps(scale_b.registers),
             latency.read_by_valu, "an MFMA result is read as A or B");
    need.add(d.overlaps(c.registers) && !chains, latency.overlapping_c, "an MFMA result overlaps the next C");
  } else {
    need.add(reads(second, d), is_memory(second) ? latency.read_by_memory : latency.read_by_valu,
             "an MFMA result is read");
    need.add(writes(second, d), latency.overwritten, "an MFMA result is overwritten");
    need.add(writes(second, first.sources[2].registers), latency.c_overwritten, "an MFMA's C is overwritten");
    need.add(is_f64_matrix(first) && is_f64_fma(second), 2, "an f64 FMA follows an f64 MFMA");
  }
}

bool reads_accumulator(const Instruction& instruction) { return instruction.mnemonic() == "v_accvgpr_read_b32"; }
bool writes_accumulator(const Instruction& instruction) { return instruction.mnemonic() == "v_accvgpr_write_b32"; }

/// CDNA 1's matrix unit has a register file of its own, and all that touches it has distances of its own.
void around_separate_accumulators(const Instruction& first, const Instruction& previous, const Instruction& second,
                                  Need& need) {
  const RegisterRange result = first.result.registers;
  const bool is_matrix = second.unit == Unit::matrix;
  const bool is_factor =
      is_matrix && (result.overlaps(second.sources[0].registers) || result.overlaps(second.sources[1].registers));
  const RegisterRange c = is_matrix ? second.sources[2].registers : RegisterRange{};
  const bool is_read = result.is_vector() && reads(second, result);
  if (first.unit == Unit::matrix) {
    const int passes = first.as<Product>().passes;
    need.add(is_factor, 4, "an MFMA result is read as A or B");
    need.add(result.overlaps(c) && c != result, 2, "an MFMA result overlaps the next C");
    need.add(is_read && !is_matrix, passes + 2, "an MFMA result is read");
    need.add(!is_matrix && writes(second, result), passes - 1, "an MFMA result is overwritten");
    need.add(!is_matrix && writes(second, first.sources[2].registers), passes - 3, "an MFMA's C is overwritten");
  } else if (writes_accumulator(first)) {
    need.add(is_read, is_matrix && !is_factor ? 1 : 3, "an AccVGPR is read after a move into it");
    need.add(!is_matrix && writes(second, result), 3, "an AccVGPR is overwritten after a move into it");
  } else {
    const bool enters_file = is_matrix || writes_accumulator(second);
    need.add(enters_file && is_read, 2, "the matrix unit reads a VGPR that the VALU wrote");
    need.add(enters_file && lane_operation(first).writes_exec, 4, "the matrix unit follows a VALU write of EXEC");
    need.add(is_read && is_memory(second) &&
                 (reads_accumulator(first) || reads_accumulator(previous) || writes_accumulator(previous)),
             2, "a move of an AccVGPR hides a write from the interlock of a memory instruction");
  }
}

void after_vgpr_write(const Instruction& first, RegisterRange written, const Instruction& second, Family family,
                      Need& need) {
  const LaneOperation& producer = lane_operation(first);
  const LaneOperation& consumer = lane_operation(second);
  const bool is_read = reads(second, written);
  need.add(is_read && (consumer.shuffle != nullptr || consumer.permutes_lanes), 2,
           "a lane permutation reads a VGPR that the VALU wrote");
  if (family < Family::cdna2) return;
  if (producer.dot) {
    const bool same_opcode = producer.opcode == consumer.opcode;
    const bool is_factor =
        written.overlaps(second.sources[0].registers) || written.overlaps(second.sources[1].registers);
    const bool is_used = is_read || writes(second, written);
    need.add(same_opcode ? is_factor : is_used && second.unit != Unit::matrix, 3, "a dot product's result is used");
  }
  const Part part = first.result.part;
  const bool is_partial = first.mnemonic().ends_with("_sdwa") ? part != Part::whole : part == Part::high;
  need.add(family != Family::cdna2 && is_partial && is_valu(second) && (is_read || writes(second, written)), 1,
           "a register is used after a partial write");
  if (!is_read) return;
  need.add(second.unit == Unit::matrix, 2, "an MFMA reads a VGPR that the VALU wrote");
  if (family == Family::cdna2 || !is_valu(second)) return;
  need.add(consumer.selects_lane && written.overlaps(second.sources[0].registers), 1,
           "a lane is read from a VGPR that the VALU wrote");
  need.add(producer.transcendental && !consumer.transcendental, 1, "a transcendental's result is read");
}

void after_sgpr_write(RegisterRange written, const Instruction& second, Family family, Need& need) {
  const LaneOperation& consumer = lane_operation(second);
  if (written.first == reg::kExec) {
    need.add(second.unit == Unit::matrix, 4, "an MFMA follows a VALU write of EXEC");
    need.add(consumer.shuffle != nullptr || second.unit == Unit::vector_memory, 5,
             "DPP or a memory instruction follows a VALU write of EXEC");
    need.add(consumer.permutes_lanes || (consumer.selects_lane && family > Family::cdna2), 4,
             "a cross-lane instruction follows a VALU write of EXEC");
  }
  if (!reads(second, written)) return;
  need.add(second.unit == Unit::vector_memory, 5, "a memory instruction reads an SGPR that the VALU wrote");
  need.add(consumer.selects_lane && written.overlaps(second.sources[1].registers), 4,
           "a lane is selected by an SGPR that the VALU wrote");
  need.add(written.first == reg::kVcc && second.mnemonic().starts_with("v_div_fmas"), 4,
           "a division step reads VCC that the VALU wrote");
  need.add(is_valu(second) && family > Family::cdna2, 2, "the VALU reads an SGPR that it wrote");
}

/// The data of a store that is read late, or nothing.
RegisterRange late_store_data(const Instruction& instruction) {
  if (instruction.unit != Unit::vector_memory || instruction.sources[kScalarOffset].is_register()) return {};
  const RegisterRange data = instruction.sources[kStoreData].registers;
  return data.count > 2 ? data : RegisterRange{};
}

/// `previous` runs just before `second`, and may be `first`.
Need need_between(const Instruction& first, const Instruction& previous, const Instruction& second, Family family) {
  Need need;
  if (family == Family::cdna1 && is_valu(first)) around_separate_accumulators(first, previous, second, need);
  if (first.unit == Unit::matrix) {
    if (family != Family::cdna1) after_matrix(first, second, family, need);
  } else if (first.unit == Unit::vector) {
    for (const RegisterRange written : first.writes) {
      if (written.is_vector()) {
        after_vgpr_write(first, written, second, family, need);
        need.add(family == Family::cdna2 && is_f64_matrix(previous) && is_memory(second) && reads(second, written), 2,
                 "an f64 MFMA hides a VALU write from the interlock of a memory instruction");
      } else {
        after_sgpr_write(written, second, family, need);
      }
    }
  } else if (first.unit == Unit::scalar) {
    need.add(second.unit == Unit::vector_memory && second.as<Transfer>().direction == Transfer::Direction::load_to_lds,
             1, "a load into LDS follows a write of M0");
  } else {
    need.add(is_valu(second) && writes(second, late_store_data(first)), family <= Family::cdna2 ? 1 : 2,
             "the data of a wide store is overwritten");
  }
  return need;
}

/// No instruction this many wait states after `first`, or more, needs a look.
int horizon(const Instruction& first) {
  switch (first.unit) {
    case Unit::matrix: return std::max(first.as<Product>().passes + 4, is_f64_matrix(first) ? 18 : 0);
    case Unit::vector: return std::ranges::all_of(first.writes, &RegisterRange::is_vector) ? 3 : 5;
    case Unit::scalar: return writes(first, {reg::kM0, 1}) ? 1 : 0;
    default: return late_store_data(first).count > 0 ? 2 : 0;
  }
}

void look_ahead(const Program& program, const Instruction& first, const Instruction& from, int elapsed,
                Defects& defects) {
  if (elapsed >= horizon(first)) return;
  for (const Instruction* second : successors(program, from)) {
    if (const Need need = need_between(first, from, *second, program.family()); elapsed < need.states) {
      defects.push_back(
          {second->address, fmt::format("missing wait states: {} needed and {} found after `{}` at {:#x}, as {}",
                                        need.states, elapsed, first.text, first.address, need.reason)});
      continue;
    }
    const Wait* wait = std::get_if<Wait>(&second->detail);
    look_ahead(program, first, *second, elapsed + (wait != nullptr ? wait->states : 1), defects);
  }
}

}  // namespace

void check_cdna_wait_states(const Program& program, Defects& defects) {
  for (const Instruction& first : program.instructions()) look_ahead(program, first, first, 0, defects);
}

}  // namespace gemmsmith::emu
