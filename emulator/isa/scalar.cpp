// The scalar ALU.

#include <cmath>

#include "emulator/isa/decoder.hpp"
#include "emulator/isa/numbers.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {

struct ScalarOpcode {
  /// 32-bit operands are zero-extended.
  struct Inputs {
    u64 a;
    u64 b;
    u64 c;
    bool scc;

    i64 signed_a() const { return static_cast<i32>(a); }
    i64 signed_b() const { return static_cast<i32>(b); }
    float real_a() const { return as_float(static_cast<u32>(a)); }
    float real_b() const { return as_float(static_cast<u32>(b)); }
    float real_c() const { return as_float(static_cast<u32>(c)); }
  };

  /// What becomes of SCC.
  enum Effect : u8 {
    kKeeps,
    kNonzero,
    kCarry,     ///< Bit 32 of the result.
    kCompares,  ///< The result; there is no destination.
    kSavesExec  ///< The operation is between its source and EXEC, which it replaces. The destination gets the old EXEC.
  };

  /// Operands that the text does not list as sources.
  enum Implicit : u8 { kNone = 0, kScc = 1, kDestinationFirst = 2, kDestinationLast = 4, kSignedImmediate = 8 };

  std::string_view names;
  Effect effect;
  u64 (*compute)(const Inputs&);
  u8 implicit = kNone;
};

namespace {

using In = const ScalarOpcode::Inputs&;
using enum ScalarOpcode::Effect;
using enum ScalarOpcode::Implicit;

u64 with_flag(i64 value, bool flag) { return static_cast<u32>(value) | u64{flag} << 32; }
u64 with_overflow(i64 value) { return with_flag(value, value != static_cast<i32>(value)); }
u64 shift_and_add(In in, int shift) {
  return with_flag(static_cast<i64>((in.a << shift) + in.b), ((in.a << shift) + in.b) >> 32 != 0);
}
u64 real(float value) { return as_bits(value); }
float half(u64 bits) { return from_f16(static_cast<u32>(bits)); }

u64 extract_field(u64 value, u64 field, int width, bool is_signed) {
  const int offset = static_cast<int>(field) & (width - 1);
  const int count = std::min(static_cast<int>(field >> 16 & 0x7f), width - offset);
  if (count == 0) return 0;
  const u64 aligned = value << (64 - offset - count);
  return is_signed ? static_cast<u64>(static_cast<i64>(aligned) >> (64 - count)) : aligned >> (64 - count);
}

constexpr u8 kImmediateOnDestination = kSignedImmediate | kDestinationFirst;

// clang-format off
constexpr ScalarOpcode kScalarOpcodes[] = {
  {"s_mov_b32 s_mov_b64", kKeeps, [](In in) { return in.a; }},
  {"s_movk_i32", kKeeps, [](In in) { return in.a; }, kSignedImmediate},
  {"s_cselect_b32 s_cselect_b64", kKeeps, [](In in) { return in.scc ? in.a : in.b; }, kScc},
  {"s_cmov_b32 s_cmov_b64", kKeeps, [](In in) { return in.scc ? in.b : in.a; }, kScc | kDestinationFirst},
  {"s_cmovk_i32", kKeeps, [](In in) { return in.scc ? in.b : in.a; }, kScc | kImmediateOnDestination},

  {"s_add_u32 s_add_co_u32", kCarry, [](In in) { return in.a + in.b; }},
  {"s_sub_u32 s_sub_co_u32", kCarry, [](In in) { return in.a - in.b; }},
  {"s_addc_u32 s_add_co_ci_u32", kCarry, [](In in) { return in.a + in.b + u64{in.scc}; }, kScc},
  {"s_subb_u32 s_sub_co_ci_u32", kCarry, [](In in) { return in.a - in.b - u64{in.scc}; }, kScc},
  {"s_add_i32 s_add_co_i32", kCarry, [](In in) { return with_overflow(in.signed_a() + in.signed_b()); }},
  {"s_sub_i32 s_sub_co_i32", kCarry, [](In in) { return with_overflow(in.signed_a() - in.signed_b()); }},
  {"s_addk_i32 s_addk_co_i32", kCarry, [](In in) { return with_overflow(in.signed_a() + in.signed_b()); },
   kImmediateOnDestination},
  {"s_add_nc_u64", kKeeps, [](In in) { return in.a + in.b; }},
  {"s_sub_nc_u64", kKeeps, [](In in) { return in.a - in.b; }},
  {"s_lshl1_add_u32", kCarry, [](In in) { return shift_and_add(in, 1); }},
  {"s_lshl2_add_u32", kCarry, [](In in) { return shift_and_add(in, 2); }},
  {"s_lshl3_add_u32", kCarry, [](In in) { return shift_and_add(in, 3); }},
  {"s_lshl4_add_u32", kCarry, [](In in) { return shift_and_add(in, 4); }},
  {"s_mul_i32 s_mul_u64", kKeeps, [](In in) { return in.a * in.b; }},
  {"s_mulk_i32", kKeeps, [](In in) { return in.a * in.b; }, kImmediateOnDestination},
  {"s_mul_hi_u32", kKeeps, [](In in) { return in.a * in.b >> 32; }},
  {"s_mul_hi_i32", kKeeps, [](In in) -> u64 { return in.signed_a() * in.signed_b() >> 32; }},
  {"s_abs_i32", kNonzero, [](In in) -> u64 { return std::abs(in.signed_a()); }},
  {"s_min_u32", kCarry, [](In in) { return with_flag(std::min(in.a, in.b), in.a < in.b); }},
  {"s_max_u32", kCarry, [](In in) { return with_flag(std::max(in.a, in.b), in.a > in.b); }},
  {"s_min_i32", kCarry, [](In in) { return with_flag(std::min(in.signed_a(), in.signed_b()), in.signed_a() < in.signed_b()); }},
  {"s_max_i32", kCarry, [](In in) { return with_flag(std::max(in.signed_a(), in.signed_b()), in.signed_a() > in.signed_b()); }},

  {"s_and_b32 s_and_b64", kNonzero, [](In in) { return in.a & in.b; }},
  {"s_or_b32 s_or_b64", kNonzero, [](In in) { return in.a | in.b; }},
  {"s_xor_b32 s_xor_b64", kNonzero, [](In in) { return in.a ^ in.b; }},
  {"s_not_b32 s_not_b64", kNonzero, [](In in) { return ~in.a; }},
  {"s_nand_b32 s_nand_b64", kNonzero, [](In in) { return ~(in.a & in.b); }},
  {"s_nor_b32 s_nor_b64", kNonzero, [](In in) { return ~(in.a | in.b); }},
  {"s_xnor_b32 s_xnor_b64", kNonzero, [](In in) { return ~(in.a ^ in.b); }},
  {"s_andn2_b32 s_andn2_b64 s_and_not1_b32 s_and_not1_b64", kNonzero, [](In in) { return in.a & ~in.b; }},
  {"s_orn2_b32 s_orn2_b64 s_or_not1_b32 s_or_not1_b64", kNonzero, [](In in) { return in.a | ~in.b; }},
  {"s_and_saveexec_b32 s_and_saveexec_b64", kSavesExec, [](In in) { return in.a & in.b; }},
  {"s_or_saveexec_b32 s_or_saveexec_b64", kSavesExec, [](In in) { return in.a | in.b; }},
  {"s_xor_saveexec_b32 s_xor_saveexec_b64", kSavesExec, [](In in) { return in.a ^ in.b; }},
  {"s_andn2_saveexec_b32 s_andn2_saveexec_b64 s_and_not1_saveexec_b32 s_and_not1_saveexec_b64", kSavesExec,
   [](In in) { return in.a & ~in.b; }},
  {"s_andn1_saveexec_b32 s_andn1_saveexec_b64 s_and_not0_saveexec_b32 s_and_not0_saveexec_b64", kSavesExec,
   [](In in) { return ~in.a & in.b; }},

  {"s_lshl_b32", kNonzero, [](In in) { return in.a << (in.b & 31); }},
  {"s_lshl_b64", kNonzero, [](In in) { return in.a << (in.b & 63); }},
  {"s_lshr_b32", kNonzero, [](In in) { return in.a >> (in.b & 31); }},
  {"s_lshr_b64", kNonzero, [](In in) { return in.a >> (in.b & 63); }},
  {"s_ashr_i32", kNonzero, [](In in) -> u64 { return in.signed_a() >> (in.b & 31); }},
  {"s_ashr_i64", kNonzero, [](In in) -> u64 { return static_cast<i64>(in.a) >> (in.b & 63); }},
  {"s_bfe_u32", kNonzero, [](In in) { return extract_field(in.a, in.b, 32, false); }},
  {"s_bfe_i32", kNonzero, [](In in) { return extract_field(in.a, in.b, 32, true); }},
  {"s_bfe_u64", kNonzero, [](In in) { return extract_field(in.a, in.b, 64, false); }},
  {"s_bfe_i64", kNonzero, [](In in) { return extract_field(in.a, in.b, 64, true); }},
  {"s_bfm_b32", kKeeps, [](In in) { return ((u64{1} << (in.a & 31)) - 1) << (in.b & 31); }},
  {"s_bfm_b64", kKeeps, [](In in) { return ((u64{1} << (in.a & 63)) - 1) << (in.b & 63); }},
  {"s_bitset0_b32", kKeeps, [](In in) { return in.a & ~(u64{1} << (in.b & 31)); }, kDestinationFirst},
  {"s_bitset1_b32", kKeeps, [](In in) { return in.a | u64{1} << (in.b & 31); }, kDestinationFirst},
  {"s_brev_b32", kKeeps, [](In in) -> u64 { return reverse_bits(static_cast<u32>(in.a)); }},
  {"s_bcnt1_i32_b32 s_bcnt1_i32_b64", kNonzero, [](In in) -> u64 { return std::popcount(in.a); }},
  {"s_ff1_i32_b32 s_ff1_i32_b64 s_ctz_i32_b32 s_ctz_i32_b64", kKeeps,
   [](In in) -> u64 { return in.a == 0 ? -1 : std::countr_zero(in.a); }},
  {"s_flbit_i32_b32 s_clz_i32_u32", kKeeps, [](In in) -> u64 { return in.a == 0 ? -1 : std::countl_zero(in.a) - 32; }},
  {"s_flbit_i32_b64 s_clz_i32_u64", kKeeps, [](In in) -> u64 { return in.a == 0 ? -1 : std::countl_zero(in.a); }},
  {"s_sext_i32_i8", kKeeps, [](In in) { return extract_field(in.a, 8 << 16, 32, true); }},
  {"s_sext_i32_i16", kKeeps, [](In in) { return extract_field(in.a, 16 << 16, 32, true); }},
  {"s_pack_ll_b32_b16", kKeeps, [](In in) { return (in.a & 0xffff) | in.b << 16; }},
  {"s_pack_lh_b32_b16", kKeeps, [](In in) { return (in.a & 0xffff) | (in.b & 0xffff0000); }},
  {"s_pack_hl_b32_b16", kKeeps, [](In in) { return in.a >> 16 | in.b << 16; }},
  {"s_pack_hh_b32_b16", kKeeps, [](In in) { return in.a >> 16 | (in.b & 0xffff0000); }},

  {"s_cmp_eq_u32 s_cmp_eq_i32 s_cmp_eq_u64 s_cmpk_eq_u32", kCompares, [](In in) -> u64 { return in.a == in.b; }},
  {"s_cmp_lg_u32 s_cmp_lg_i32 s_cmp_lg_u64 s_cmpk_lg_u32", kCompares, [](In in) -> u64 { return in.a != in.b; }},
  {"s_cmp_lt_u32 s_cmpk_lt_u32", kCompares, [](In in) -> u64 { return in.a < in.b; }},
  {"s_cmp_le_u32 s_cmpk_le_u32", kCompares, [](In in) -> u64 { return in.a <= in.b; }},
  {"s_cmp_gt_u32 s_cmpk_gt_u32", kCompares, [](In in) -> u64 { return in.a > in.b; }},
  {"s_cmp_ge_u32 s_cmpk_ge_u32", kCompares, [](In in) -> u64 { return in.a >= in.b; }},
  {"s_cmpk_eq_i32", kCompares, [](In in) -> u64 { return in.a == in.b; }, kSignedImmediate},
  {"s_cmpk_lg_i32", kCompares, [](In in) -> u64 { return in.a != in.b; }, kSignedImmediate},
  {"s_cmp_lt_i32 s_cmpk_lt_i32", kCompares, [](In in) -> u64 { return in.signed_a() < in.signed_b(); }, kSignedImmediate},
  {"s_cmp_le_i32 s_cmpk_le_i32", kCompares, [](In in) -> u64 { return in.signed_a() <= in.signed_b(); }, kSignedImmediate},
  {"s_cmp_gt_i32 s_cmpk_gt_i32", kCompares, [](In in) -> u64 { return in.signed_a() > in.signed_b(); }, kSignedImmediate},
  {"s_cmp_ge_i32 s_cmpk_ge_i32", kCompares, [](In in) -> u64 { return in.signed_a() >= in.signed_b(); }, kSignedImmediate},
  {"s_bitcmp0_b32", kCompares, [](In in) { return ~in.a >> (in.b & 31) & 1; }},
  {"s_bitcmp1_b32", kCompares, [](In in) { return in.a >> (in.b & 31) & 1; }},
  {"s_bitcmp0_b64", kCompares, [](In in) { return ~in.a >> (in.b & 63) & 1; }},
  {"s_bitcmp1_b64", kCompares, [](In in) { return in.a >> (in.b & 63) & 1; }},

  {"s_add_f32", kKeeps, [](In in) { return real(in.real_a() + in.real_b()); }},
  {"s_sub_f32", kKeeps, [](In in) { return real(in.real_a() - in.real_b()); }},
  {"s_mul_f32", kKeeps, [](In in) { return real(in.real_a() * in.real_b()); }},
  {"s_fmaak_f32 s_fmamk_f32", kKeeps, [](In in) { return real(std::fma(in.real_a(), in.real_b(), in.real_c())); }},
  {"s_fmac_f32", kKeeps, [](In in) { return real(std::fma(in.real_a(), in.real_b(), in.real_c())); }, kDestinationLast},
  {"s_min_f32 s_min_num_f32", kKeeps, [](In in) { return real(smaller(in.real_a(), in.real_b())); }},
  {"s_max_f32 s_max_num_f32", kKeeps, [](In in) { return real(larger(in.real_a(), in.real_b())); }},
  {"s_rndne_f32", kKeeps, [](In in) { return real(std::nearbyint(in.real_a())); }},
  {"s_floor_f32", kKeeps, [](In in) { return real(std::floor(in.real_a())); }},
  {"s_ceil_f32", kKeeps, [](In in) { return real(std::ceil(in.real_a())); }},
  {"s_trunc_f32", kKeeps, [](In in) { return real(std::trunc(in.real_a())); }},
  {"s_cvt_f32_u32", kKeeps, [](In in) { return real(static_cast<float>(in.a)); }},
  {"s_cvt_f32_i32", kKeeps, [](In in) { return real(static_cast<float>(in.signed_a())); }},
  {"s_cvt_u32_f32", kKeeps, [](In in) -> u64 { return to_integer<u32>(in.real_a()); }},
  {"s_cvt_i32_f32", kKeeps, [](In in) -> u64 { return to_integer<i32>(in.real_a()); }},
  {"s_cvt_f16_f32", kKeeps, [](In in) -> u64 { return to_f16(in.real_a()); }},
  {"s_cvt_f32_f16", kKeeps, [](In in) { return real(half(in.a)); }},
  {"s_cvt_hi_f32_f16", kKeeps, [](In in) { return real(half(in.a >> 16)); }},
  {"s_add_f16", kKeeps, [](In in) -> u64 { return to_f16(half(in.a) + half(in.b)); }},
  {"s_mul_f16", kKeeps, [](In in) -> u64 { return to_f16(half(in.a) * half(in.b)); }},
  {"s_cmp_nlt_f32", kCompares, [](In in) -> u64 { return !(in.real_a() < in.real_b()); }},
  {"s_cmp_nle_f32", kCompares, [](In in) -> u64 { return !(in.real_a() <= in.real_b()); }},
  {"s_cmp_ngt_f32", kCompares, [](In in) -> u64 { return !(in.real_a() > in.real_b()); }},
  {"s_cmp_nge_f32", kCompares, [](In in) -> u64 { return !(in.real_a() >= in.real_b()); }},
  {"s_cmp_eq_f32", kCompares, [](In in) -> u64 { return in.real_a() == in.real_b(); }},
  {"s_cmp_neq_f32", kCompares, [](In in) -> u64 { return in.real_a() != in.real_b(); }},
  {"s_cmp_lt_f32", kCompares, [](In in) -> u64 { return in.real_a() < in.real_b(); }},
  {"s_cmp_le_f32", kCompares, [](In in) -> u64 { return in.real_a() <= in.real_b(); }},
  {"s_cmp_gt_f32", kCompares, [](In in) -> u64 { return in.real_a() > in.real_b(); }},
  {"s_cmp_ge_f32", kCompares, [](In in) -> u64 { return in.real_a() >= in.real_b(); }},
};
// clang-format on

void execute_scalar(Wave& wave, const Instruction& instruction) {
  const ScalarOpcode& opcode = *instruction.as<const ScalarOpcode*>();
  const auto& sources = instruction.sources;
  u32& scc = wave.scalar(reg::kScc);
  const ScalarOpcode::Inputs in{wave.read(sources[0]), wave.read(sources[1]), wave.read(sources[2]), scc != 0};
  const u64 value = opcode.compute(in);
  const RegisterRange destination = instruction.result.registers;
  const bool is_nonzero = (destination.count == 1 ? static_cast<u32>(value) : value) != 0;
  wave.write(destination, opcode.effect == kSavesExec ? in.b : value);
  switch (opcode.effect) {
    case kKeeps: break;
    case kCarry: scc = value >> 32 & 1; break;
    case kSavesExec: wave.write(sources[1].registers, value); [[fallthrough]];
    case kNonzero:
    case kCompares: scc = is_nonzero ? 1 : 0; break;
  }
}

Type source_type(std::string_view name) {
  if (name.ends_with("i64")) return Type::i64;
  if (name.ends_with("64")) return Type::b64;
  return name.ends_with("f16") ? Type::f16 : Type::b32;
}

}  // namespace

bool decode_scalar(Decoding& decoding) {
  static const auto& index = *new OpcodeIndex<ScalarOpcode>{kScalarOpcodes};
  const std::string_view name = decoding.syntax.mnemonic();
  const ScalarOpcode* opcode = index.find(name);
  if (opcode == nullptr) return false;

  Instruction& instruction = decoding.instruction;
  size_t text = 0;
  size_t count = 0;
  if (opcode->effect != kCompares) instruction.result = decoding.destination(text++);
  if ((opcode->implicit & kDestinationFirst) != 0) instruction.sources.at(count++) = decoding.source(0);
  while (text < decoding.syntax.operand_count())
    instruction.sources.at(count++) = decoding.source(text++, source_type(name));
  if ((opcode->implicit & kDestinationLast) != 0) instruction.sources.at(count++) = decoding.source(0);
  if ((opcode->implicit & kSignedImmediate) != 0 && name.find("k_") != std::string_view::npos) {
    instruction.sources[count - 1].constant = static_cast<u32>(static_cast<i16>(decoding.first_word));
  }
  if (opcode->effect == kSavesExec) {
    instruction.sources[1].registers = {reg::kExec, static_cast<u16>(name.ends_with("64") ? 2 : 1)};
    decoding.reads(instruction.sources[1].registers);
    decoding.writes(instruction.sources[1].registers);
  }
  if ((opcode->implicit & kScc) != 0) decoding.reads({reg::kScc, 1});
  if (opcode->effect != kKeeps) decoding.writes({reg::kScc, 1});
  decoding.define(Unit::scalar, execute_scalar, opcode);
  return true;
}

}  // namespace gemmsmith::emu
