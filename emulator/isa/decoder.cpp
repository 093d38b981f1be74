#include "emulator/isa/decoder.hpp"

#include <charconv>
#include <cstring>

#include "emulator/fault.hpp"
#include "emulator/isa/disassembler.hpp"
#include "emulator/isa/numbers.hpp"
#include "emulator/isa/register_indexing.hpp"

namespace gemmsmith::emu {
namespace {

constexpr std::pair<std::string_view, RegisterRange> kNamedRegisters[] = {
    {"vcc", {reg::kVcc, 2}},
    {"vcc_lo", {reg::kVcc, 1}},
    {"vcc_hi", {reg::kVcc + 1, 1}},
    {"exec", {reg::kExec, 2}},
    {"exec_lo", {reg::kExec, 1}},
    {"exec_hi", {reg::kExec + 1, 1}},
    {"flat_scratch_lo", {reg::kFlatScratch, 1}},
    {"flat_scratch_hi", {reg::kFlatScratch + 1, 1}},
    {"m0", {reg::kM0, 1}},
    {"src_scc", {reg::kScc, 1}},
    {"null", {}},
    {"off", {}},
};

u64 real_constant(std::string_view text, Type type) {
  double value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end()) throw Unsupported{};
  const auto single = static_cast<float>(value);
  switch (type) {
    case Type::b64:
    case Type::i64:
    case Type::f64: return std::bit_cast<u64>(value);
    case Type::f16:
    case Type::f16x2: return to_f16(single);
    case Type::bf16x2: return to_bf16(single);
    default: return as_bits(single);
  }
}

/// LLVM prints inline constants in decimal and 32-bit literals in hexadecimal.
u64 parse_constant(std::string_view text, Type type) {
  if (text.find('.') != std::string_view::npos) return real_constant(text, type);
  const auto value = static_cast<u64>(parse_integer(text));
  const bool is_literal = text.starts_with("0x") && value >> 32 == 0;
  switch (type) {
    case Type::f64: return is_literal ? value << 32 : value;
    case Type::i64: return is_literal ? static_cast<u64>(static_cast<i32>(value)) : value;
    case Type::b64:
    case Type::mask: return value;
    default: return static_cast<u32>(value);
  }
}

bool unwrap(std::string_view& text, std::string_view open, std::string_view close) {
  return strip_prefix(text, open) && strip_suffix(text, close);
}

void add_touches(Instruction& instruction, RegisterRange range) {
  for_each_word(range, [&](int word, u64 mask) {
    for (Instruction::Touch& touch : instruction.touches) {
      if (touch.word != word) continue;
      touch.mask |= mask;
      return;
    }
    instruction.touches.push_back({mask, static_cast<u8>(word)});
  });
}

bool decode_single(Decoding& decoding) {
  const std::string_view name = decoding.syntax.mnemonic();
  bool known = false;
  if (name.starts_with("v_")) {
    known =
        decode_vector(decoding) || decode_matrix(decoding) || decode_cross_lane(decoding) || decode_control(decoding);
  } else if (name.starts_with("s_")) {
    known = decode_scalar(decoding) || decode_control(decoding) || decode_scalar_memory(decoding) ||
            decode_register_indexing(decoding);
  } else {
    known = name.starts_with("ds_") ? decode_lds(decoding) : decode_vector_memory(decoding);
  }
  return known && decoding.syntax.is_all_taken();
}

bool decode(const Decoding::Context& context, Instruction& instruction, u32 first_word) {
  constexpr std::string_view kPairing = " :: ";
  const std::string_view text = instruction.text;
  const size_t split = text.find(kPairing);
  // LLVM marks an operand that the processor does not allow with a comment.
  if (text.find("/*") != std::string_view::npos) {
    context.defects.push_back(
        {instruction.address, "invalid operand: a register tuple is misaligned or of the wrong kind"});
    return false;
  }
  try {
    Decoding first(context, instruction, text.substr(0, split), first_word);
    if (!decode_single(first)) return false;
    if (split == std::string_view::npos) return true;
    Instruction& partner = context.extras.partners.emplace_back();
    partner.address = instruction.address;
    partner.text = text.substr(split + kPairing.size());
    Decoding second(context, partner, partner.text, first_word);
    if (!decode_single(second)) return false;
    pair_up(first, partner);
    return true;
  } catch (const Unsupported&) {
    return false;
  }
}

void execute_unknown(Wave& /*wave*/, const Instruction& /*instruction*/) {
  fail("unknown instruction: the emulator does not implement it, or one of its operands or modifiers");
}

}  // namespace

void Decoding::check_allocation(std::string_view text, int end, int allocated) const {
  if (end <= allocated) return;
  report(fmt::format("register allocation: the descriptor allocates {} registers of the kind of {}{}", allocated,
                     text.front(), end - 1));
  throw Unsupported{};
}

std::optional<RegisterRange> Decoding::parse_registers(std::string_view text) const {
  for (const auto& [name, range] : kNamedRegisters) {
    if (text == name) return range;
  }
  const size_t digits = text.find_first_of("[0123456789");
  if (digits == std::string_view::npos) throw Unsupported{};
  const std::string_view file = text.substr(0, digits);
  if (file.empty() || file == "-") return std::nullopt;

  std::string_view numbers = text.substr(digits);
  unwrap(numbers, "[", "]");
  const size_t colon = numbers.find(':');
  const auto first = static_cast<int>(parse_integer(numbers.substr(0, colon)));
  const int end =
      1 + (colon == std::string_view::npos ? first : static_cast<int>(parse_integer(numbers.substr(colon + 1))));

  const Descriptor& descriptor = context.descriptor;
  int base = 0;
  if (file == "v") {
    base = reg::kVgpr0;
    check_allocation(text, end, std::min(descriptor.accum_offset, descriptor.vgprs));
  } else if (file == "a") {
    base = reg::kVgpr0 + descriptor.accum_offset;
    check_allocation(text, end, std::max(descriptor.vgprs - descriptor.accum_offset, 0));
  } else if (file == "s") {
    check_allocation(text, end, descriptor.sgprs);
  } else if (file == "ttmp") {
    base = reg::kTtmp0;
  } else {
    throw Unsupported{};
  }

  return RegisterRange{static_cast<u16>(base + first), static_cast<u16>(end - first)};
}

Operand Decoding::parse(std::string_view text, Type type) const {
  Operand operand;
  const bool is_negative_number = text.size() > 1 && text[1] >= '0' && text[1] <= '9';
  operand.negate = unwrap(text, "neg(", ")") || (!is_negative_number && strip_prefix(text, "-"));
  operand.absolute = unwrap(text, "|", "|");
  operand.sign_extend = unwrap(text, "sext(", ")");
  unwrap(text, "lit(", ")");
  if (strip_suffix(text, ".h")) operand.part = Part::high;
  strip_suffix(text, ".l");
  if (const auto registers = parse_registers(text)) {
    operand.registers = *registers;
  } else {
    operand.constant = parse_constant(text, type);
  }
  return operand;
}

Operand Decoding::source(size_t index, Type type) {
  const Operand operand = parse(syntax.operand(index), type);
  reads(operand.registers);
  return operand;
}

Operand Decoding::destination(size_t index) {
  const Operand operand = parse(syntax.operand(index), Type::b32);
  writes(operand.registers);
  return operand;
}

void Decoding::reads(RegisterRange range) {
  if (range.count == 0) return;
  instruction.reads.push_back(range);
  add_touches(instruction, range);
}

void Decoding::writes(RegisterRange range) {
  if (range.count == 0) return;
  instruction.writes.push_back(range);
  add_touches(instruction, range);
}

std::vector<Instruction> decode_kernel(const CodeObject& object, const Kernel& kernel, Feature sramecc,
                                       InstructionExtras& extras, std::vector<Defect>& defects) {
  const Disassembler disassembler(*object.processor, kernel.descriptor.wave_size);
  const Decoding::Context context{object, kernel.descriptor, sramecc, extras, defects};
  const std::span<const std::byte> code = std::span(object.image).subspan(kernel.entry, kernel.code_bytes);

  std::vector<Disassembler::Line> lines;
  for (size_t offset = 0; offset + 4 <= code.size(); offset += lines.back().bytes) {
    lines.push_back(disassembler.first_of(code.subspan(offset)));
  }

  std::vector<Instruction> instructions;
  instructions.reserve(lines.size() + 1);
  auto address = static_cast<u32>(kernel.entry);
  for (Disassembler::Line& line : lines) {
    u32 first_word = 0;
    std::memcpy(&first_word, &object.image[address], sizeof first_word);
    Instruction& instruction = instructions.emplace_back();
    instruction.address = address;
    instruction.bytes = line.bytes;
    instruction.text = std::move(line.text);
    if (!decode(context, instruction, first_word)) {
      instruction = {
          .execute = execute_unknown, .address = address, .bytes = line.bytes, .text = std::move(instruction.text)};
    }
    address += line.bytes;
  }
  apply_register_indexing(instructions);
  return instructions;
}

}  // namespace gemmsmith::emu
