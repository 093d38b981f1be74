// Branches, waits, barriers, and the instructions that only affect speed.

#include "emulator/fault.hpp"
#include "emulator/isa/decoder.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

void do_nothing(Wave& /*wave*/, const Instruction& /*instruction*/) {}

void branch(Wave& wave, const Instruction& instruction) {
  wave.jump(wave.program().instructions()[static_cast<size_t>(instruction.as<Jump>().target)]);
}

template <bool kIfZero>
void branch_if(Wave& wave, const Instruction& instruction) {
  if ((wave.read(instruction.sources[0]) == 0) == kIfZero) branch(wave, instruction);
}

void save_next_address(Wave& wave, const Instruction& instruction) {
  wave.write(instruction.result.registers,
             wave.group().dispatch->image_address() + instruction.address + instruction.bytes);
}

void jump_to_register(Wave& wave, const Instruction& instruction) {
  const u64 address = wave.read(instruction.sources[0]) - wave.group().dispatch->image_address();
  const Instruction* target = wave.program().at(address);
  if (target == nullptr) fail("the jump's target, {:#x}, is not an instruction of this kernel", address);
  save_next_address(wave, instruction);
  wave.poison().define(instruction.result.registers);
  wave.jump(*target);
}

void wait_for_counters(Wave& wave, const Instruction& instruction) { wave.counters().wait(instruction.as<Wait>()); }

void meet_at_barrier(Wave& wave, const Instruction& instruction) {
  if (instruction.as<Barrier>().signals) wave.signal_barrier();
  if (instruction.as<Barrier>().waits) wave.wait_at_barrier();
}

i16 immediate_field(const Decoding& decoding, int first, int count) {
  return static_cast<i16>(bit_field(decoding.first_word, first, count));
}

void decode_branch(Decoding& decoding) {
  Instruction& instruction = decoding.instruction;
  Jump jump{.target_address = i64{instruction.address} + 4 + 4 * i64{immediate_field(decoding, 0, 16)}};
  std::string_view condition = decoding.syntax.mnemonic();
  if (!strip_prefix(condition, "s_cbranch_")) return decoding.define(Unit::branch, branch, jump);
  instruction.sources[0].registers = condition.starts_with("scc")   ? RegisterRange{reg::kScc, 1}
                                     : condition.starts_with("vcc") ? decoding.lane_mask(reg::kVcc)
                                                                    : decoding.lane_mask(reg::kExec);
  decoding.reads(instruction.sources[0].registers);
  jump.kind = Jump::Kind::conditional;
  const bool if_nonzero = condition.ends_with("nz") || condition == "scc1";
  decoding.define(Unit::branch, if_nonzero ? branch_if<false> : branch_if<true>, jump);
}

void decode_indirect_jump(Decoding& decoding) {
  const bool saves_return = decoding.syntax.operand_count() == 2;
  if (saves_return) decoding.instruction.result = decoding.destination(0);
  decoding.instruction.sources[0] = decoding.source(saves_return ? 1 : 0, Type::b64);
  decoding.define(Unit::branch, jump_to_register, Jump{Jump::Kind::indirect});
}

void decode_get_pc(Decoding& decoding) {
  decoding.instruction.result = decoding.destination(0);
  decoding.define(Unit::scalar, save_next_address, std::monostate{});
}

void decode_end(Decoding& decoding) {
  decoding.define(Unit::branch, [](Wave& wave, const Instruction&) { wave.end(); }, Jump{Jump::Kind::end});
}

void decode_barrier(Decoding& decoding) {
  const std::string_view name = decoding.syntax.mnemonic();
  if (name != "s_barrier" && static_cast<i16>(parse_integer(decoding.syntax.operand(0))) != -1) throw Unsupported{};
  decoding.define(Unit::barrier, meet_at_barrier, Barrier{!name.ends_with("wait"), !name.ends_with("signal")});
}

void decode_waitcnt(Decoding& decoding) {
  const auto field = [&](int first, int count) { return immediate_field(decoding, first, count); };
  Wait wait;
  if (decoding.family() >= Family::rdna3) {
    wait.loads = field(10, 6);
    wait.lds = field(4, 6);
  } else {
    wait.loads = static_cast<i16>(field(0, 4) | field(14, 2) << 4);
    wait.lds = field(8, is_cdna(decoding.family()) ? 4 : 6);
  }
  if (decoding.family() == Family::rdna4) wait.loads = wait.stores = wait.lds = 0;  // It waits for everything there.
  wait.scalar = wait.lds;
  wait.memory_operands = field(0, 16) == 0;
  decoding.syntax.take_all();
  decoding.define(Unit::wait, wait_for_counters, wait);
}

/// gfx12's s_wait_*, and the s_waitcnt_* of gfx10 and gfx11.
void decode_single_wait(Decoding& decoding) {
  const std::string_view name = decoding.syntax.mnemonic();
  if (decoding.syntax.operand_count() == 2 && decoding.syntax.operand(0) != "null") throw Unsupported{};
  const auto counts = [&](std::string_view counter) { return name.find(counter) != std::string_view::npos; };
  const bool is_pair = name.ends_with("cnt_dscnt") && !name.starts_with("s_waitcnt");
  const i16 count = is_pair ? immediate_field(decoding, 8, 8) : immediate_field(decoding, 0, 16);
  Wait wait;
  if (counts("loadcnt") || counts("_vmcnt")) wait.loads = count;
  if (counts("storecnt") || counts("vscnt")) wait.stores = count;
  if (counts("dscnt") || counts("lgkmcnt")) wait.lds = is_pair ? immediate_field(decoding, 0, 8) : count;
  if (counts("_kmcnt") || counts("lgkmcnt")) wait.scalar = count;
  if (count < 0 || std::max(count, wait.lds) > (counts("_kmcnt") ? 31 : 63)) {
    decoding.report("the count is too large for the counter");
  }
  decoding.define(Unit::wait, wait_for_counters, wait);
}

void decode_dependency_wait(Decoding& decoding) {
  decoding.syntax.take_all();
  decoding.define(Unit::wait, do_nothing,
                  Wait{.valu_vgpr_writes = immediate_field(decoding, 12, 4) == 0,
                       .valu_sgpr_writes = immediate_field(decoding, 9, 3) == 0,
                       .valu_vcc_writes = immediate_field(decoding, 1, 1) == 0,
                       .salu_writes = immediate_field(decoding, 0, 1) == 0,
                       .memory_operands = immediate_field(decoding, 2, 3) == 0});
}

void decode_nop(Decoding& decoding) {
  if (static_cast<u16>(decoding.first_word) > 15) decoding.report("s_nop takes a count of at most 15");
  decoding.define(Unit::wait, do_nothing, Wait{.states = static_cast<i16>(immediate_field(decoding, 0, 4) + 1)});
}

void decode_vector_nop(Decoding& decoding) { decoding.define(Unit::vector, do_nothing, LaneOperation{}); }

void decode_hint(Decoding& decoding) {
  decoding.syntax.take_all();
  decoding.define(Unit::wait, do_nothing, Wait{});
}

void decode_priority(Decoding& decoding) {
  decoding.define(Unit::wait, do_nothing, Wait{.priority = immediate_field(decoding, 0, 2)});
}

/// Of the hardware registers, only the bits that change no result may be set.
void decode_set_register(Decoding& decoding) {
  constexpr int kSchedulingMode = 26;
  if (decoding.family() != Family::rdna4 || immediate_field(decoding, 0, 6) != kSchedulingMode) throw Unsupported{};
  decode_hint(decoding);
}

void decode_message(Decoding& decoding) {
  if (decoding.syntax.operand(0) != "sendmsg(MSG_DEALLOC_VGPRS)") throw Unsupported{};
  decode_hint(decoding);
}

struct ControlOpcode {
  std::string_view names;
  void (*decode)(Decoding&);
};

constexpr ControlOpcode kControlOpcodes[] = {
    {"s_branch s_cbranch_scc0 s_cbranch_scc1 s_cbranch_vccz s_cbranch_vccnz s_cbranch_execz s_cbranch_execnz",
     decode_branch},
    {"s_setpc_b64 s_swappc_b64", decode_indirect_jump},
    {"s_getpc_b64", decode_get_pc},
    {"s_endpgm", decode_end},
    {"s_barrier s_barrier_signal s_barrier_wait", decode_barrier},
    {"s_waitcnt", decode_waitcnt},
    {"s_waitcnt_vmcnt s_waitcnt_vscnt s_waitcnt_lgkmcnt s_wait_loadcnt s_wait_storecnt s_wait_dscnt s_wait_kmcnt "
     "s_wait_loadcnt_dscnt s_wait_storecnt_dscnt",
     decode_single_wait},
    {"s_waitcnt_depctr s_wait_alu", decode_dependency_wait},
    {"s_nop", decode_nop},
    {"v_nop", decode_vector_nop},
    {"s_setprio", decode_priority},
    {"s_setreg_imm32_b32", decode_set_register},
    {"s_dcache_wb s_sleep s_clause s_delay_alu s_inst_prefetch s_set_inst_prefetch_distance s_icache_inv s_dcache_inv "
     "s_waitcnt_expcnt s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt",
     decode_hint},
    {"s_sendmsg", decode_message},
};

}  // namespace

bool decode_control(Decoding& decoding) {
  static const auto& index = *new OpcodeIndex<ControlOpcode>{kControlOpcodes};
  const ControlOpcode* opcode = index.find(decoding.syntax.mnemonic());
  if (opcode != nullptr) opcode->decode(decoding);
  return opcode != nullptr;
}

}  // namespace gemmsmith::emu
