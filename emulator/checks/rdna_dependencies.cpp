// RDNA interlocks most dependencies. These are the ones that it leaves to software in wave32.

#include <fmt/core.h>

#include <bitset>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "emulator/checks/checks.hpp"
#include "emulator/checks/flow.hpp"
#include "emulator/machine/registers.hpp"

namespace gemmsmith::emu {
namespace {

/// What has run since the instruction under scrutiny.
struct Since {
  int valu = 0;
  int transcendental = 0;
  bool has_branched = false;
};

enum class Verdict : u8 { open, safe, broken };

/// Follows every path from `first` until `judge(second, since)` settles it.
template <typename Judge>
void follow(const Program& program, const Instruction& first, std::string_view cause, Defects& defects, Judge judge) {
  std::vector<std::pair<const Instruction*, Since>> open{{&first, {}}};
  std::set<std::tuple<const Instruction*, int, int>> branches_seen;
  while (!open.empty()) {
    auto [from, since] = open.back();
    open.pop_back();
    if (from->unit == Unit::branch) {
      // No rule counts further than this, so loops end.
      constexpr int kFarthest = 8;
      if (!branches_seen.emplace(from, std::min(since.valu, kFarthest), std::min(since.transcendental, kFarthest))
               .second)
        continue;
      since.has_branched = true;
    }
    for (const Instruction* second : successors(program, *from)) {
      const Verdict verdict = judge(*second, since);
      if (verdict == Verdict::broken) {
        defects.push_back({second->address, fmt::format("{} `{}` at {:#x}", cause, first.text, first.address)});
      } else if (verdict == Verdict::open) {
        open.emplace_back(
            second, Since{since.valu + int{is_valu(*second)},
                          since.transcendental + int{lane_operation(*second).transcendental}, since.has_branched});
      }
    }
  }
}

void check_wmma_chain(const Program& program, const Instruction& first, Defects& defects) {
  const RegisterRange d = first.result.registers;
  follow(program, first, "missing v_nop: A or B is the result of", defects, [&](const Instruction& second, Since) {
    if (!is_valu(second)) return Verdict::open;
    const bool is_factor = d.overlaps(second.sources[0].registers) || d.overlaps(second.sources[1].registers);
    return second.unit == Unit::matrix && is_factor ? Verdict::broken : Verdict::safe;
  });
}

void check_transcendental_use(const Program& program, const Instruction& first, Defects& defects) {
  follow(program, first, "missing s_waitcnt_depctr with va_vdst 0: too early a read of the result of", defects,
         [&](const Instruction& second, Since since) {
           const Wait* wait = std::get_if<Wait>(&second.detail);
           const bool drains = (wait != nullptr && wait->valu_vgpr_writes) || second.unit == Unit::vector_memory ||
                               second.unit == Unit::lds;
           if (drains || since.valu > 5 || since.transcendental > 1) return Verdict::safe;
           return is_valu(second) && reads(second, first.result.registers) ? Verdict::broken : Verdict::open;
         });
}

void check_permutation_after_cmpx(const Program& program, const Instruction& first, Defects& defects) {
  follow(program, first, "missing a VALU instruction other than v_nop: a lane permutation follows", defects,
         [&](const Instruction& second, Since) {
           if (lane_operation(second).permutes_lanes) return Verdict::broken;
           return is_valu(second) && !second.writes.empty() ? Verdict::safe : Verdict::open;
         });
}

bool overwrites_scalar_operand(const Instruction& writer, const Instruction& reader) {
  // Vector memory and LDS instructions read EXEC without listing it.
  const bool is_masked = reader.unit != Unit::scalar_memory;
  return std::ranges::any_of(writer.writes, [&](RegisterRange written) {
    return !written.is_vector() && (reads(reader, written) || (is_masked && written.overlaps({reg::kExec, 2})));
  });
}

/// gfx10.1's LDS and vector memory instructions read their SGPRs late.
void check_late_scalar_operands(const Program& program, const Instruction& first, Defects& defects) {
  follow(program, first, "missing s_waitcnt_depctr with vm_vsrc 0: it overwrites an SGPR or the EXEC of", defects,
         [&](const Instruction& second, Since) {
           const Wait* wait = std::get_if<Wait>(&second.detail);
           if (is_valu(second) || (wait != nullptr && wait->memory_operands)) return Verdict::safe;
           return overwrites_scalar_operand(second, first) ? Verdict::broken : Verdict::open;
         });
}

/// On gfx10.1 the VALU can overtake a scalar load.
void check_scalar_load_operands(const Program& program, const Instruction& first, Defects& defects) {
  follow(program, first, "missing a scalar instruction: the VALU overwrites an operand of", defects,
         [&](const Instruction& second, Since) {
           const Wait* wait = std::get_if<Wait>(&second.detail);
           if (second.unit == Unit::scalar || (wait != nullptr && wait->scalar == 0)) return Verdict::safe;
           return is_valu(second) && overwrites_scalar_operand(second, first) ? Verdict::broken : Verdict::open;
         });
}

/// On gfx10.1, v_cmpx can overtake a scalar instruction that reads EXEC.
void check_exec_read(const Program& program, const Instruction& first, Defects& defects) {
  follow(program, first, "missing s_waitcnt_depctr with sa_sdst 0: it overwrites the EXEC of", defects,
         [&](const Instruction& second, Since) {
           const Wait* wait = std::get_if<Wait>(&second.detail);
           if (lane_operation(second).writes_exec) return Verdict::broken;
           const bool writes_sgpr = is_valu(second) && second.flag.is_register();
           return writes_sgpr || (wait != nullptr && wait->salu_writes) ? Verdict::safe : Verdict::open;
         });
}

bool is_lds_or_memory(const Instruction& instruction) {
  return instruction.unit == Unit::lds || instruction.unit == Unit::vector_memory;
}

/// gfx10.1 needs a wait where a branch lies between an access to LDS and one to memory, in either order.
void check_switch_across_branch(const Program& program, const Instruction& first, Defects& defects) {
  follow(program, first, "missing s_waitcnt_vscnt 0: a branch lies between it and", defects,
         [&](const Instruction& second, Since since) {
           const Wait* wait = std::get_if<Wait>(&second.detail);
           if (!is_lds_or_memory(second)) return wait != nullptr && wait->stores == 0 ? Verdict::safe : Verdict::open;
           return since.has_branched && second.unit != first.unit ? Verdict::broken : Verdict::safe;
         });
}

void check_rdna1(const Program& program, const Instruction& first, Defects& defects) {
  if (is_lds_or_memory(first)) {
    check_late_scalar_operands(program, first, defects);
    check_switch_across_branch(program, first, defects);
  }
  if (first.unit == Unit::scalar_memory) check_scalar_load_operands(program, first, defects);
  if (first.unit == Unit::scalar && reads(first, {reg::kExec, 2})) check_exec_read(program, first, defects);
}

bool is_salu(const Instruction& instruction) {
  return instruction.unit == Unit::scalar || instruction.unit == Unit::branch;
}

/// Once gfx12's VALU has read a pair of SGPRs, later writes to them are not interlocked with their readers.
struct SgprState {
  using Sgprs = std::bitset<reg::kM0>;
  Sgprs cached;
  Sgprs written_by_salu;
  Sgprs written_by_valu;

  bool operator==(const SgprState&) const = default;

  SgprState joined(const SgprState& other) const {
    return {cached | other.cached, written_by_salu | other.written_by_salu, written_by_valu | other.written_by_valu};
  }

  template <typename Ranges>
  static Sgprs in(const Ranges& ranges) {
    Sgprs sgprs;
    for (const RegisterRange range : ranges) {
      for (int id = range.first; id < std::min<int>(range.end(), reg::kM0); ++id) sgprs.set(id);
    }
    return sgprs;
  }

  static Sgprs vcc() { return Sgprs(3) << reg::kVcc; }

  void advance(const Instruction& instruction) {
    const Sgprs read = in(instruction.reads);
    if (const Wait* wait = std::get_if<Wait>(&instruction.detail)) {
      if (wait->salu_writes) written_by_salu.reset();
      if (wait->valu_sgpr_writes) written_by_valu &= vcc();
      if (wait->valu_vcc_writes) written_by_valu &= ~vcc();
    } else if (instruction.unit == Unit::scalar_memory || instruction.mnemonic().starts_with("buffer_")) {
      written_by_salu.reset();
      written_by_valu.reset();
    } else if (is_valu(instruction)) {
      for (size_t id = 0; read.any() && id < read.size(); ++id) {
        if (read[id]) cached.set(id).set(id ^ 1);
      }
      note_write(in(instruction.writes), written_by_valu, written_by_salu);
    } else if (is_salu(instruction)) {
      // The scalar unit does wait for the VALU's writes.
      if ((read & cached & ~vcc()).any()) written_by_valu &= vcc();
      if ((read & vcc()).any()) written_by_valu &= ~vcc();
      note_write(in(instruction.writes), written_by_salu, written_by_valu);
    }
  }

  void note_write(const Sgprs& written, Sgprs& by_this_unit, Sgprs& by_other_unit) const {
    if ((written & vcc()).any()) by_other_unit &= ~vcc();
    by_this_unit |= written & cached;
  }
};

void check_sgpr_rewrites(const Program& program, Defects& defects) {
  const std::span<const Instruction> instructions = program.instructions();
  std::vector<std::optional<SgprState>> before(instructions.size());
  before[0].emplace();
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t index = 0; index < instructions.size(); ++index) {
      if (!before[index]) continue;
      SgprState after = *before[index];
      after.advance(instructions[index]);
      for (const Instruction* next : successors(program, instructions[index])) {
        std::optional<SgprState>& state = before[static_cast<size_t>(next - instructions.data())];
        const SgprState joined = state ? state->joined(after) : after;
        changed |= joined != state && next <= &instructions[index];
        state = joined;
      }
    }
  }

  for (size_t index = 0; index < instructions.size(); ++index) {
    if (!before[index] || !(is_valu(instructions[index]) || is_salu(instructions[index]))) continue;
    const SgprState::Sgprs read = SgprState::in(instructions[index].reads);
    const SgprState::Sgprs by_valu = is_valu(instructions[index]) ? read & before[index]->written_by_valu : 0;
    const char* counter = (read & before[index]->written_by_salu).any() ? "sa_sdst"
                          : (by_valu & SgprState::vcc()).any()          ? "va_vcc"
                          : by_valu.any()                               ? "va_sdst"
                                                                        : nullptr;
    if (counter == nullptr) continue;
    defects.push_back(
        {instructions[index].address,
         fmt::format("missing s_wait_alu with {} 0: an SGPR was rewritten since the VALU last read it", counter)});
  }
}

}  // namespace

void check_rdna_dependencies(const Program& program, Defects& defects) {
  const Family family = program.family();
  for (const Instruction& first : program.instructions()) {
    if (family == Family::rdna1) check_rdna1(program, first, defects);
    if (first.unit == Unit::matrix) check_wmma_chain(program, first, defects);
    if (lane_operation(first).transcendental && family == Family::rdna3)
      check_transcendental_use(program, first, defects);
    if (lane_operation(first).writes_exec && family != Family::rdna2)
      check_permutation_after_cmpx(program, first, defects);
  }
  if (family == Family::rdna4) check_sgpr_rewrites(program, defects);
}

}  // namespace gemmsmith::emu
