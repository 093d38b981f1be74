// Feeds a vector opcode's lane loop: gathers the sources, applies modifiers, and writes the active lanes.

#include "emulator/isa/vector_opcode.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

constexpr u32 kSign = 0x80000000;

bool is_wide(Type type) { return type == Type::b64 || type == Type::i64 || type == Type::f64 || type == Type::f32x2; }

template <typename Function>
void transform(u32* row, int lanes, Function function) {
  for_lanes(lanes, [&](auto lane) { row[lane] = function(row[lane]); });
}

void change_sign(u32* row, int lanes, u32 clear, u32 flip) {
  if ((clear | flip) != 0) transform(row, lanes, [=](u32 word) { return (word & ~clear) ^ flip; });
}

void select_part(const Operand& source, int lanes, u32* row) {
  const int first = first_bit(source.part);
  const int count = bit_count(source.part);
  const u32 keep = source.sign_extend ? ~0U : bit_mask(source.part) >> first;
  transform(row, lanes, [=](u32 word) { return sign_extended(word >> first, count) & keep; });
}

/// Copies a source to `to`, with its modifiers applied.
void modify(const Operand& source, Type type, int lanes, const u32* from, Rows<2>& to) {
  copy_row(from + (type == Type::f32x2 && source.first_from_high ? kMaxLanes : 0), lanes, to[0]);
  if (is_wide(type)) copy_row(from + (type == Type::f32x2 && source.second_from_low ? 0 : kMaxLanes), lanes, to[1]);
  if (source.part != Part::whole) select_part(source, lanes, to[0]);
  if (source.widen_half) transform(to[0], lanes, [](u32 word) { return as_bits(from_f16(word)); });
  for (int row = 0; source.flush && row < (is_wide(type) ? 2 : 1); ++row) transform(to[row], lanes, flush_f32_denormal);

  const u32 clear = source.absolute ? kSign : 0;
  const u32 flip = source.negate ? kSign : 0;
  const u32 flip_second = source.negate_second ? kSign : 0;
  switch (type) {
    case Type::f16: return change_sign(to[0], lanes, clear >> 16, flip >> 16);
    case Type::f64: return change_sign(to[1], lanes, clear, flip);
    case Type::f32x2: change_sign(to[1], lanes, 0, flip_second); [[fallthrough]];
    case Type::f32: return change_sign(to[0], lanes, clear, flip);
    case Type::b16x2:
    case Type::f16x2:
    case Type::bf16x2: {
      const int first = source.first_from_high ? 16 : 0;
      const int second = source.second_from_low ? 0 : 16;
      transform(to[0], lanes, [=](u32 word) { return (word >> first & 0xffff) | word >> second << 16; });
      return change_sign(to[0], lanes, 0, flip >> 16 | flip_second);
    }
    default: return;
  }
}

void broadcast(u64 value, Type type, int lanes, Rows<2>& to) {
  transform(to[0], lanes, [=](u32) { return static_cast<u32>(value); });
  if (is_wide(type)) transform(to[1], lanes, [=](u32) { return static_cast<u32>(value >> 32); });
}

[[gnu::noinline]] const u32* prepare_source(Wave& wave, const Operand& source, Type type, Rows<2>& scratch) {
  if (type == Type::lane_id) return kLaneIds.data();
  if (type == Type::mask) {
    spread(wave.read(source), wave.lanes(), scratch[0]);
  } else if (source.registers.is_vector()) {
    modify(source, type, wave.lanes(), wave.row(source), scratch);
  } else if (source.modified) {
    Rows<2> plain;
    broadcast(wave.read(source), type, wave.lanes(), plain);
    modify(source, type, wave.lanes(), plain[0], scratch);
  } else {
    broadcast(wave.read(source), type, wave.lanes(), scratch);
  }
  return scratch[0];
}

/// One operation in progress. Reading is apart from writing, since a dual-issue pair does all its reading first.
class Evaluation {
 public:
  [[gnu::always_inline]] Evaluation(Wave& wave, const Instruction& instruction)
      : wave_(wave), instruction_(instruction), operation_(instruction.as<LaneOperation>()), active_(wave.exec()) {
    const VectorOpcode& opcode = *operation_.opcode;
    for (size_t index = 0; index < opcode.arity; ++index) {
      const Operand& source = instruction.sources[index];
      rows_.sources[index] = source.registers.is_vector() && !source.modified
                                 ? wave.row(source)
                                 : prepare_source(wave, source, opcode.sources[index], scratch_[index]);
    }
    rows_.lanes = wave.lanes();
    rows_.flag = flag_[0];
    if (operation_.shuffle != nullptr) shuffle_first_source();
  }

  [[gnu::always_inline]] void compute(bool may_write_in_place) {
    const Operand& result = instruction_.result;
    const bool in_place =
        may_write_in_place && active_ == wave_.all_lanes() && !result.modified && result.is_register();
    rows_.result = in_place ? wave_.row(result) : result_[0];
    operation_.opcode->loop(rows_);
  }

  [[gnu::always_inline]] void commit() {
    if (rows_.result == result_[0] && instruction_.result.is_register()) write_result();
    if (operation_.opcode->has_flag) write_flag();
  }

 private:
  void shuffle_first_source() {
    const u64 enabled = active_;
    Rows<1> moved;
    for (int lane = 0; lane < rows_.lanes; ++lane) {
      const i8 from = (*operation_.shuffle)[lane];
      const bool is_valid = from >= 0 && (enabled >> from & 1) != 0;
      moved[0][lane] = is_valid ? rows_.sources[0][from] : 0;
      if (from == LaneOperation::kDisabled || (!is_valid && !operation_.shuffles_in_zeros))
        active_ &= ~(u64{1} << lane);
    }
    copy_row(moved[0], rows_.lanes, scratch_[0][0]);
    rows_.sources[0] = scratch_[0][0];
  }

  [[gnu::noinline]] void write_result() {
    const Operand& result = instruction_.result;
    const int lanes = rows_.lanes;
    if (operation_.clamp || operation_.output_scale != 1) {
      transform(result_[0], lanes, [&](u32 word) {
        const float value = as_float(word) * operation_.output_scale;
        return as_bits(!operation_.clamp ? value : value > 0 ? std::min(value, 1.0F) : 0);
      });
    }
    if (!result.registers.is_vector()) return wave_.write(result.registers, result_[0][0]);
    const u32 bits = bit_mask(result.part);
    if (result.part != Part::whole) {
      transform(result_[0], lanes, [bits, shift = first_bit(result.part)](u32 word) { return word << shift & bits; });
    }
    for (int row = 0; row < result.registers.count; ++row) {
      if (result.flush) transform(result_[row], lanes, flush_f32_denormal);
      blend_row(result_[row], active_, operation_.keeps_rest ? bits : ~0U, lanes,
                wave_.row(result.registers.first + row));
    }
  }

  [[gnu::noinline]] void write_flag() {
    const u64 mask = active_ & lanes_where(rows_.lanes, [&](auto lane) { return flag_[0][lane] != 0; });
    wave_.write(instruction_.flag.registers, mask);
    if (operation_.writes_exec) wave_.write({reg::kExec, static_cast<u16>(rows_.lanes / 32)}, mask);
  }

  Wave& wave_;
  const Instruction& instruction_;
  const LaneOperation& operation_;
  u64 active_;
  LaneRows rows_;
  std::array<Rows<2>, 4> scratch_;
  Rows<2> result_;
  Rows<1> flag_;
};

}  // namespace

void execute_vector(Wave& wave, const Instruction& instruction) {
  Evaluation evaluation(wave, instruction);
  evaluation.compute(true);
  evaluation.commit();
}

void execute_vector_pair(Wave& wave, const Instruction& instruction) {
  const Instruction& partner = *instruction.as<LaneOperation>().partner;
  bool is_read_by_partner = false;
  for (const RegisterRange range : partner.reads) is_read_by_partner |= range.overlaps(instruction.result.registers);
  Evaluation first(wave, instruction);
  first.compute(!is_read_by_partner);
  execute_vector(wave, partner);
  first.commit();
}

}  // namespace gemmsmith::emu
