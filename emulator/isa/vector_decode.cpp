// Reads the operands and modifiers of a vector instruction.

#include "emulator/isa/vector_opcode.hpp"

namespace gemmsmith::emu {
namespace {

using enum VectorOpcode::Trait;

constexpr std::pair<std::string_view, u32> kRelations[] = {
    {"f", 0},
    {"lt", kLess},
    {"eq", kEqual},
    {"le", kLess | kEqual},
    {"gt", kGreater},
    {"lg", kLess | kGreater},
    {"ne", kLess | kGreater},
    {"ge", kGreater | kEqual},
    {"o", kLess | kEqual | kGreater},
    {"u", kUnordered},
    {"nge", kUnordered | kLess},
    {"nlg", kUnordered | kEqual},
    {"ngt", kUnordered | kLess | kEqual},
    {"nle", kUnordered | kGreater},
    {"neq", kUnordered | kLess | kGreater},
    {"nlt", kUnordered | kGreater | kEqual},
    {"t", ~0U},
    {"tru", ~0U},
};

constexpr std::pair<std::string_view, Part> kSdwaParts[] = {
    {"DWORD", Part::whole},  {"BYTE_0", Part::byte0}, {"BYTE_1", Part::byte1}, {"BYTE_2", Part::byte2},
    {"BYTE_3", Part::byte3}, {"WORD_0", Part::low},   {"WORD_1", Part::high},
};

template <typename Value, size_t kSize>
Value look_up(const std::pair<std::string_view, Value> (&table)[kSize], std::string_view name) {
  for (const auto& [key, value] : table) {
    if (key == name) return value;
  }
  throw Unsupported{};
}

bool is_16_bit(Type type) { return type == Type::b16 || type == Type::f16; }
bool is_packed(Type type) { return type >= Type::b16x2 && type <= Type::f32x2; }
bool is_single(Type type) { return type == Type::f32 || type == Type::f32x2; }
bool is_real(Type type) {
  return is_single(type) || type == Type::f16 || type == Type::f64 || type == Type::f16x2 || type == Type::bf16x2;
}

class VectorDecoder {
 public:
  explicit VectorDecoder(Decoding& decoding)
      : decoding_(decoding), syntax_(decoding.syntax), instruction_(decoding.instruction) {}

  bool decode() {
    operation_.opcode = opcode_ = find_opcode();
    if (opcode_ == nullptr) return false;
    operation_.transcendental = opcode_->has(kTranscendental);
    operation_.dot = opcode_->has(kDot);
    operation_.shuffle = decode_shuffle(decoding_);
    operation_.shuffles_in_zeros = syntax_.take_flag("bound_ctrl");
    op_sel_ = syntax_.take_bits("op_sel");
    op_sel_hi_ = syntax_.take_bits("op_sel_hi", opcode_->has(kMixed) ? 0 : ~0U);
    neg_lo_ = syntax_.take_bits("neg_lo");
    neg_hi_ = syntax_.take_bits("neg_hi");

    read_destinations();
    const size_t listed = syntax_.operand_count() - next_operand_;
    for (size_t index = 0; index < opcode_->arity; ++index) {
      instruction_.sources[index] = index < listed ? listed_source(index) : implicit_source(index);
      finish(instruction_.sources[index], opcode_->sources[index]);
    }
    if (opcode_->result != Type::none) modify_result(listed);
    decoding_.define(Unit::vector, execute_vector, operation_);
    return true;
  }

 private:
  const VectorOpcode* find_opcode() {
    static const auto& index = *new OpcodeIndex<VectorOpcode>{integer_opcodes(), float_opcodes()};
    std::string_view rest = syntax_.mnemonic();
    operation_.writes_exec = strip_prefix(rest, "v_cmpx_");
    if (operation_.writes_exec || strip_prefix(rest, "v_cmp_")) {
      if (!rest.starts_with("class")) {
        relation_ = look_up(kRelations, rest.substr(0, rest.find('_')));
        rest.remove_prefix(rest.find('_') + 1);
      }
      return index.find(std::string("v_cmp_").append(rest));
    }
    const std::string name = strip_prefix(rest, "v_dual_") ? std::string("v_").append(rest) : std::string(rest);
    const bool is_fnuz =
        decoding_.family() == Family::cdna3 && (name.find("_fp8") != name.npos || name.find("_bf8") != name.npos);
    const VectorOpcode* opcode = index.find(is_fnuz ? name + ".fnuz" : name);
    if (opcode == nullptr || !syntax_.take_flag("clamp")) return opcode;
    operation_.clamp = opcode->result == Type::f32;
    return operation_.clamp ? opcode : index.find(name + ".clamp");
  }

  void read_destinations() {
    if (opcode_->result != Type::none) instruction_.result = decoding_.destination(next_operand_++);
    // On RDNA, v_cmpx writes EXEC alone.
    if (opcode_->has_flag && (!operation_.writes_exec || is_cdna(decoding_.family()))) {
      instruction_.flag = decoding_.destination(next_operand_++);
    }
    if (operation_.writes_exec) decoding_.writes(decoding_.lane_mask(reg::kExec));
  }

  Operand listed_source(size_t index) {
    const auto bit = [&](u32 bits) { return (bits >> index & 1) != 0; };
    const Type type = opcode_->sources[index];
    const bool is_half = opcode_->has(kMixed) && bit(op_sel_hi_);
    Operand source = decoding_.source(next_operand_++, is_half ? Type::f16 : type);
    source.widen_half = is_half;
    if (!opcode_->has(kSigns)) source.negate |= bit(neg_lo_);
    if (is_packed(type)) {
      source.first_from_high = bit(op_sel_);
      source.second_from_low = !bit(op_sel_hi_);
      source.negate_second = bit(neg_hi_);
    } else if (bit(op_sel_)) {
      if (!is_16_bit(type) && !is_half) throw Unsupported{};
      source.part = Part::high;
    }
    if (const auto part = index < 2 ? syntax_.take(index == 0 ? "src0_sel" : "src1_sel") : std::nullopt) {
      source.part = look_up(kSdwaParts, *part);
    }
    if (const auto byte = syntax_.take("byte_sel"))
      source.part = look_up(kSdwaParts, std::string("BYTE_").append(*byte));
    if ((source.negate || source.absolute) && !is_real(type)) throw Unsupported{};
    return source;
  }

  Operand implicit_source(size_t index) {
    Operand source;
    if (opcode_->has(kAccumulates)) {
      source = decoding_.source(0);
    } else if (opcode_->sources[index] == Type::mask) {
      source.registers = decoding_.lane_mask(reg::kVcc);
      decoding_.reads(source.registers);
    } else if (opcode_->has(kTruthTable)) {
      source.constant = static_cast<u64>(syntax_.take_integer("bitop3"));
    } else {
      source.constant = opcode_->has(kSigns) ? neg_lo_ : relation_;
    }
    return source;
  }

  bool flushes(Type type) const {
    return decoding_.context.descriptor.flushes_f32_denormals && is_single(type) && !opcode_->has(kSelectsBits);
  }

  void finish(Operand& source, Type type) const {
    source.flush = flushes(type);
    source.modified = source.part != Part::whole || source.negate || source.absolute || source.widen_half ||
                      source.flush || source.first_from_high || source.second_from_low || source.negate_second;
  }

  void modify_result(size_t listed_sources) {
    Operand& result = instruction_.result;
    const Type type = opcode_->result;
    if (is_16_bit(type)) {
      const size_t select_bit = opcode_->has(kAccumulates) ? opcode_->arity : listed_sources;
      const bool is_high = result.part == Part::high || opcode_->has(kWritesHigh) || (op_sel_ >> select_bit) != 0;
      operation_.keeps_rest = !is_cdna(decoding_.family()) || opcode_->has(kKeepsOtherHalf);
      if (operation_.keeps_rest) result.part = is_high ? Part::high : Part::low;
    }
    if (const auto part = syntax_.take("dst_sel")) {
      result.part = look_up(kSdwaParts, *part);
      const std::string_view unused = syntax_.take("dst_unused").value_or("UNUSED_PAD");
      if (unused == "UNUSED_SEXT") throw Unsupported{};
      operation_.keeps_rest = unused == "UNUSED_PRESERVE" && result.part != Part::whole;
    }
    if (type == Type::f32) {
      operation_.output_scale =
          static_cast<float>(syntax_.take_integer("mul", 1)) / static_cast<float>(syntax_.take_integer("div", 1));
    }
    result.flush = flushes(type);
    result.modified = result.part != Part::whole || result.flush || operation_.clamp || operation_.output_scale != 1 ||
                      operation_.shuffle != nullptr || !result.registers.is_vector();
    if (operation_.keeps_rest || operation_.shuffle != nullptr) decoding_.reads(result.registers);
  }

  Decoding& decoding_;
  Syntax& syntax_;
  Instruction& instruction_;
  const VectorOpcode* opcode_ = nullptr;
  LaneOperation operation_;
  size_t next_operand_ = 0;
  u32 relation_ = 0;
  u32 op_sel_ = 0;
  u32 op_sel_hi_ = 0;
  u32 neg_lo_ = 0;
  u32 neg_hi_ = 0;
};

}  // namespace

bool decode_vector(Decoding& decoding) { return VectorDecoder(decoding).decode(); }

void pair_up(Decoding& first, const Instruction& second) {
  for (const RegisterRange range : second.reads) first.reads(range);
  for (const RegisterRange range : second.writes) first.writes(range);
  std::get<LaneOperation>(first.instruction.detail).partner = &second;
  first.instruction.execute = execute_vector_pair;
}

}  // namespace gemmsmith::emu
