// MFMA and WMMA.
//
// Lane l of a register of A holds elements of row l % size, and likewise B with columns. The lanes' other bits, the
// register and the place within it choose k, in the same way for A and B. So any order of those gives the same sum, and
// the one used here leaves each k as a run of `size` consecutive values.

#include <cstring>

#include <cmath>

#include "emulator/fault.hpp"
#include "emulator/isa/decoder.hpp"
#include "emulator/isa/numbers.hpp"
#include "emulator/isa/vector_opcode.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

constexpr int kMaxOperandElements = 16 * 128;
constexpr int kMaxResultElements = 32 * 32;

int element_bits(Element element) {
  switch (element) {
    case Element::f64: return 64;
    case Element::f32:
    case Element::xf32:
    case Element::i32: return 32;
    case Element::f16:
    case Element::bf16: return 16;
    case Element::e2m3:
    case Element::e3m2: return 6;
    case Element::e2m1: return 4;
    default: return 8;
  }
}

/// The registers of A or B, and how many lanes of each hold distinct elements.
struct Fragment {
  const u32* rows;
  int registers;
  int lanes;
};

template <int kBits, typename Convert>
[[gnu::always_inline]] inline void unpack_with(const Fragment& fragment, float* to, Convert convert) {
  for (int row = 0; row < fragment.registers; ++row) {
    for (int shift = 0; shift < 32; shift += kBits) {
      for (int first = 0; first < fragment.lanes; first += 16, to += 16) {
        const u32* from = fragment.rows + row * kMaxLanes + first;
#pragma GCC ivdep
        for (ptrdiff_t lane = 0; lane < 16; ++lane) to[lane] = convert(from[lane] >> shift);
      }
    }
  }
}

/// Sums of 8-bit integer products stay below 2^24 within one instruction, so floats hold them exactly.
void unpack(const Fragment& fragment, Element element, bool flushes, float* to) {
  const u32 f16_exponent = flushes ? 0x7c00 : 0x7fff;
  const u32 bf16_exponent = flushes ? 0x7f80 : 0x7fff;
  switch (element) {
    case Element::f32: return unpack_with<32>(fragment, to, [](u32 bits) { return as_float(bits); });
    case Element::xf32: return unpack_with<32>(fragment, to, [](u32 bits) { return as_float(bits & 0xffffe000); });
    case Element::f16:
      return unpack_with<16>(fragment, to,
                             [=](u32 bits) { return from_f16((bits & f16_exponent) != 0 ? bits : bits & 0x8000); });
    case Element::bf16:
      return unpack_with<16>(fragment, to,
                             [=](u32 bits) { return from_bf16((bits & bf16_exponent) != 0 ? bits : bits & 0x8000); });
    case Element::i8:
      return unpack_with<8>(fragment, to,
                            [](u32 bits) { return static_cast<float>(static_cast<i32>(bits << 24) >> 24); });
    case Element::u8:
      return unpack_with<8>(fragment, to, [](u32 bits) { return static_cast<float>(static_cast<i32>(bits & 0xff)); });
    default:
      return unpack_with<8>(fragment, to,
                            [values = fp8_values(element).data()](u32 bits) { return values[bits & 0xff]; });
  }
}

void unpack(const Fragment& fragment, Element /*element*/, bool /*flushes*/, double* to) {
  for_lanes(fragment.lanes, [&](auto lane) { to[lane] = Lane<double>::load(fragment.rows + lane); });
}

/// sums[i][j] = the sum over k of a[k][i] * b[k][j], in blocks that fit the host's vector registers.
template <typename T>
void multiply(const T* a, const T* b, int size, int depth, T* sums) {
  constexpr int kRows = 4;
  constexpr int kWidth = 32 / sizeof(T);
  using Vector [[gnu::vector_size(32)]] = T;
  for (int i = 0; i < size; i += kRows) {
    for (int j = 0; j < size; j += 2 * kWidth) {
      Vector block[kRows][2] = {};
      for (int k = 0; k < depth; ++k) {
        Vector left;
        Vector right;
        std::memcpy(&left, b + k * size + j, sizeof left);
        std::memcpy(&right, b + k * size + j + kWidth, sizeof right);
#pragma GCC unroll 4
        for (int row = 0; row < kRows; ++row) {
          block[row][0] += a[k * size + i + row] * left;
          block[row][1] += a[k * size + i + row] * right;
        }
      }
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) {
        std::memcpy(sums + (i + row) * size + j, &block[row][0], sizeof(Vector));
        std::memcpy(sums + (i + row) * size + j + kWidth, &block[row][1], sizeof(Vector));
      }
    }
  }
}

/// Calls `body(slot, first_lane, sums)` for each run of 16 columns of D. A slot is one element in every lane.
template <typename T, typename Body>
[[gnu::always_inline]] inline void for_each_run(const Product& product, int lanes, const T* sums, Body body) {
  const int run_shift = std::countr_zero(product.row_run);
  const int group_shift = std::countr_zero(static_cast<u32>(lanes)) - std::countr_zero(product.size);
  for (int row = 0; row < product.size; ++row) {
    const int group = row >> run_shift & ((1 << group_shift) - 1);
    const int slot = (row >> (run_shift + group_shift) << run_shift) + (row & (product.row_run - 1));
    for (int column = 0; column < product.size; column += 16) {
      body(slot, group * product.size + column, sums + row * product.size + column);
    }
  }
}

/// The registers of C, which may be a constant.
class Addend {
 public:
  Addend(Wave& wave, const Instruction& instruction) {
    const Operand& c = instruction.sources[2];
    const int count = instruction.result.registers.count;
    if (c.is_register()) {
      // D may be a shifted copy of C, and is written as C is read.
      const bool is_shifted =
          c.registers != instruction.result.registers && c.registers.overlaps(instruction.result.registers);
      if (is_shifted) std::copy_n(wave.row(c), count * kMaxLanes, copy_[0]);
      rows_ = is_shifted ? copy_[0] : wave.row(c);
      return;
    }
    const bool is_wide = instruction.as<Product>().d == Element::f64;
    for (int row = 0; row < count; ++row) {
      std::fill_n(copy_[row], kMaxLanes, static_cast<u32>(is_wide && row % 2 == 1 ? c.constant >> 32 : c.constant));
    }
    rows_ = copy_[0];
  }

  const u32* rows() const { return rows_; }

 private:
  const u32* rows_;
  Rows<16> copy_;
};

template <typename Value, typename T, typename Combine>
void accumulate(Wave& wave, const Instruction& instruction, const T* sums, Combine combine) {
  const Addend addend(wave, instruction);
  const u32* c = addend.rows();
  u32* d = wave.row(instruction.result);
  for_each_run(instruction.as<Product>(), wave.lanes(), sums, [&](int slot, int first_lane, const T* run) {
    const ptrdiff_t first = slot * static_cast<int>(sizeof(Value) / 4) * kMaxLanes + first_lane;
#pragma GCC ivdep
    for (ptrdiff_t i = 0; i < 16; ++i)
      Lane<Value>::store(combine(run[i], Lane<Value>::load(c + first + i)), d + first + i);
  });
}

/// gfx11 keeps each 16-bit result in one half of a register of its own; gfx12 packs two to a register.
void accumulate_16_bit(Wave& wave, const Instruction& instruction, const float* sums) {
  const Product& product = instruction.as<Product>();
  const Addend addend(wave, instruction);
  for_each_run(product, wave.lanes(), sums, [&](int slot, int first_lane, const float* run) {
    const int first = (product.repeated ? slot : slot / 2) * kMaxLanes + first_lane;
    const int shift = product.repeated ? first_bit(instruction.result.part) : slot % 2 * 16;
    for (int i = 0; i < 16; ++i) {
      const u32 c = addend.rows()[first + i] >> shift;
      const u32 sum = product.d == Element::f16 ? to_f16(run[i] + from_f16(c)) : to_bf16(run[i] + from_bf16(c));
      u32& d = wave.row(instruction.result)[first + i];
      d = (d & ~(0xffffU << shift)) | sum << shift;
    }
  });
}

void add_to_c(Wave& wave, const Instruction& instruction, const double* sums) {
  const double sum_sign = instruction.as<Product>().negate_product ? -1 : 1;
  const double c_sign = instruction.as<Product>().negate_c ? -1 : 1;
  accumulate<double>(wave, instruction, sums, [=](double sum, double c) { return sum_sign * sum + c_sign * c; });
}

void add_to_c(Wave& wave, const Instruction& instruction, const float* sums) {
  const Product& product = instruction.as<Product>();
  if (product.d == Element::f32 && product.flushes_denormals) {
    accumulate<u32>(wave, instruction, sums, [](float sum, u32 c) {
      return flush_f32_denormal(as_bits(sum + as_float(flush_f32_denormal(c))));
    });
  } else if (product.d == Element::f32) {
    accumulate<float>(wave, instruction, sums, [](float sum, float c) { return sum + c; });
  } else if (product.d != Element::i32) {
    accumulate_16_bit(wave, instruction, sums);
  } else if (product.saturate) {
    accumulate<i32>(wave, instruction, sums, [](float sum, i32 c) { return to_integer<i32>(double{sum} + c); });
  } else {
    accumulate<u32>(wave, instruction, sums,
                    [](float sum, u32 c) { return static_cast<u32>(static_cast<i32>(sum)) + c; });
  }
}

Fragment fragment_of(Wave& wave, const Instruction& instruction, size_t source) {
  const Operand& operand = instruction.sources[source];
  Fragment fragment{wave.row(operand), operand.registers.count, wave.lanes()};
  if (!instruction.as<Product>().repeated) return fragment;
  fragment.lanes /= 2;
  for (int row = 0; row < fragment.registers; ++row) {
    const u32* lanes = fragment.rows + row * kMaxLanes;
    if (std::memcmp(lanes, lanes + 16, 16 * sizeof(u32)) != 0) {
      fail("this WMMA needs the same {} in both halves of the wave, and its register {} differs", "AB"[source], row);
    }
  }
  return fragment;
}

template <typename T>
void execute_product(Wave& wave, const Instruction& instruction) {
  if (wave.lanes() == 32 && wave.exec() != wave.all_lanes())
    fail("WMMA needs every lane active, and EXEC is {:#x}", wave.exec());
  const Product& product = instruction.as<Product>();
  alignas(64) std::array<T, kMaxOperandElements> a;
  alignas(64) std::array<T, kMaxOperandElements> b;
  alignas(64) std::array<T, kMaxResultElements> sums;
  unpack(fragment_of(wave, instruction, 0), product.a, product.flushes_denormals, a.data());
  unpack(fragment_of(wave, instruction, 1), product.b, product.flushes_denormals, b.data());
  multiply(a.data(), b.data(), product.size, product.k, sums.data());
  add_to_c(wave, instruction, sums.data());
}

/// One of the formats of 6 or 4 bits, which have no infinity or NaN.
double tiny_float(Element element, u32 code) {
  const int bits = element_bits(element);
  const int mantissa_bits = element == Element::e2m3 ? 3 : element == Element::e3m2 ? 2 : 1;
  const int bias = element == Element::e3m2 ? 3 : 1;
  const u32 magnitude = code & ((1U << (bits - 1)) - 1);
  const u32 exponent = std::max(magnitude >> mantissa_bits, 1U);
  const u32 significand = magnitude - ((exponent - 1) << mantissa_bits);
  const double value = static_cast<double>(significand << exponent) / (1 << (bias + mantissa_bits));
  return code == magnitude ? value : -value;
}

/// A or B of an f8f6f4 instruction, times its scales. The order of k matters here, and is not the same for 8 bits.
void unpack_scaled(Wave& wave, const Instruction& instruction, size_t source, double* to) {
  constexpr int kLaneElements = 32;
  const Product& product = instruction.as<Product>();
  const Element element = source == 0 ? product.a : product.b;
  const int bits = element_bits(element);
  std::array<double, 256> values;
  for (u32 code = 0; code < 1U << bits; ++code)
    values[code] = bits == 8 ? fp8_values(element)[code] : tiny_float(element, code);
  std::array<double, kMaxLanes> scales;
  const Operand& scale = instruction.sources[3 + source];
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    const u32 code = scale.is_register() ? wave.row(scale)[lane] >> 8 * product.scale_bytes[source] & 0xff : 127;
    scales[lane] = code == 0xff ? std::nan("") : std::bit_cast<double>(u64{code + 1023 - 127} << 52);
  }
  const u32* rows = wave.row(instruction.sources[source]);
  for (int index = 0; index < kLaneElements; ++index) {
    const int shift = index * bits % 32;
    const u32* low = rows + index * bits / 32 * kMaxLanes;
    const u32* high = shift + bits > 32 ? low + kMaxLanes : low;
    for (int group = 0; group < kMaxLanes / product.size; ++group) {
      const int k = bits == 8 ? index / 16 * product.k / 2 + 16 * group + index % 16 : kLaneElements * group + index;
      for (int line = 0; line < product.size; ++line) {
        const int lane = group * product.size + line;
        const u64 code = (u64{high[lane]} << 32 | low[lane]) >> shift & ((1U << bits) - 1);
        to[k * product.size + line] = values[code] * scales[k / kLaneElements * product.size + line];
      }
    }
  }
}

/// In f64, where scales of opposite extremes do not overflow before they meet.
void execute_scaled(Wave& wave, const Instruction& instruction) {
  const Product& product = instruction.as<Product>();
  alignas(64) std::array<double, kMaxOperandElements> a;
  alignas(64) std::array<double, kMaxOperandElements> b;
  alignas(64) std::array<double, kMaxResultElements> sums;
  unpack_scaled(wave, instruction, 0, a.data());
  unpack_scaled(wave, instruction, 1, b.data());
  multiply(a.data(), b.data(), product.size, product.k, sums.data());
  accumulate<float>(wave, instruction, sums.data(), [](double sum, float c) { return static_cast<float>(sum + c); });
}

/// Block b has the lanes from b * size on of A and B, and each lane all of k. The blocks' results follow each other in
/// the registers of D, but those of 4 x 4 lie side by side in its lanes.
void execute_blocks(Wave& wave, const Instruction& instruction) {
  const Product& product = instruction.as<Product>();
  std::array<float, size_t{4} * kMaxLanes> a;
  std::array<float, size_t{4} * kMaxLanes> b;
  unpack(fragment_of(wave, instruction, 0), product.a, product.flushes_denormals, a.data());
  unpack(fragment_of(wave, instruction, 1), product.b, product.flushes_denormals, b.data());
  const Operand& c = instruction.sources[2];
  const int size = product.size;
  const int slots = instruction.result.registers.count;
  const int slots_of_block = size == 4 ? slots : slots / product.blocks;
  Rows<32> d;
  for (int slot = 0; slot < slots; ++slot) {
    for (int lane = 0; lane < kMaxLanes; ++lane) {
      const int first = size * (size == 4 ? lane / 4 : slot / slots_of_block);
      const int row = slot % 4 + (size == 4 ? 0 : 4 * (lane / size + slot % slots_of_block / 4 * (kMaxLanes / size)));
      float sum = 0;
      for (int k = 0; k < product.k; ++k)
        sum += a.at(k * kMaxLanes + first + row) * b.at(k * kMaxLanes + first + lane % size);
      const u32 addend = c.is_register() ? wave.row(c)[slot * kMaxLanes + lane] : static_cast<u32>(c.constant);
      d[slot][lane] = product.d == Element::i32 ? static_cast<u32>(static_cast<i32>(sum)) + addend
                                                : as_bits(sum + as_float(addend));
    }
  }
  std::copy_n(d[0], slots * kMaxLanes, wave.row(instruction.result));
}

constexpr std::pair<std::string_view, Element> kElementNames[] = {
    {"f64", Element::f64},   {"f32", Element::f32},  {"xf32", Element::xf32}, {"f16", Element::f16},
    {"bf16", Element::bf16}, {"i32", Element::i32},  {"i8", Element::i8},     {"iu8", Element::u8},
    {"fp8", Element::e4m3},  {"bf8", Element::e5m2},
};

Element cut_element(std::string_view& name, Family family) {
  strip_prefix(name, "_");
  for (const auto& [spelling, element] : kElementNames) {
    if (!strip_prefix(name, spelling)) continue;
    if (family != Family::cdna3 || element < Element::e4m3) return element;
    return element == Element::e4m3 ? Element::e4m3_fnuz : Element::e5m2_fnuz;
  }
  throw Unsupported{};
}

u8 cut_number(std::string_view& name) {
  const size_t end = std::min(name.find_first_not_of("0123456789"), name.size());
  const auto number = static_cast<u8>(parse_integer(name.substr(0, end)));
  name.remove_prefix(end);
  return number;
}

/// f8f6f4 takes its formats as modifiers.
Element take_format(Syntax& syntax, std::string_view modifier) {
  constexpr std::array kFormats{Element::e4m3, Element::e5m2, Element::e2m3, Element::e3m2, Element::e2m1};
  const auto format = static_cast<size_t>(syntax.take_integer(modifier));
  return format < kFormats.size() ? kFormats[format] : throw Unsupported{};
}

/// Reads a name such as "f32_16x16x32_fp8_bf8".
Product parse_product(std::string_view name, Decoding& decoding) {
  Product product;
  product.d = cut_element(name, decoding.family());
  product.size = strip_prefix(name, "_16x16x")   ? 16
                 : strip_prefix(name, "_32x32x") ? 32
                 : strip_prefix(name, "_4x4x")   ? 4
                                                 : throw Unsupported{};
  product.k = cut_number(name);
  for (const std::string_view blocks : {"_2b", "_4b", "_16b"}) strip_prefix(name, blocks);
  strip_suffix(name, "_1k");
  if (name == "_f8f6f4") {
    product.a = take_format(decoding.syntax, "cbsz");
    product.b = take_format(decoding.syntax, "blgp");
  } else {
    product.a = cut_element(name, decoding.family());
    product.b = name.empty() ? product.a : cut_element(name, decoding.family());
  }
  return product;
}

u8 count_passes(const Product& product, Family family) {
  const int scale = product.size / 16;
  if (!is_cdna(family)) return static_cast<u8>(family == Family::rdna4 ? element_bits(product.a) / 4 : 8);
  if (product.a == Element::f64) return family == Family::cdna4 ? 16 : 8;
  const bool has_bytes = element_bits(product.a) == 8 || element_bits(product.b) == 8;
  const bool is_slow = family <= Family::cdna2 || product.a == Element::f32 || (product.k * scale == 128 && has_bytes);
  return static_cast<u8>((is_slow ? 8 : 4) * scale);
}

void read_modifiers(Decoding& decoding, Product& product) {
  if (product.a == Element::f64) {
    const u32 negated = decoding.syntax.take_bits("neg");
    product.negate_product = std::popcount(negated & 3) == 1;
    product.negate_c = (negated & 4) != 0;
  }
  if (product.a == Element::u8) {
    const u32 is_signed = decoding.syntax.take_bits("neg_lo");
    if ((is_signed & 1) != 0) product.a = Element::i8;
    if ((is_signed & 2) != 0) product.b = Element::i8;
    product.saturate = decoding.syntax.take_flag("clamp");
  }
  if (product.repeated && element_bits(product.d) == 16) {
    decoding.instruction.result.part = decoding.syntax.take_bits("op_sel") != 0 ? Part::high : Part::low;
    decoding.reads(decoding.instruction.result.registers);
  }
}

void read_scales(Decoding& decoding, Product& product) {
  const u32 low_bits = decoding.syntax.take_bits("op_sel");
  const u32 high_bits = decoding.syntax.take_bits("op_sel_hi");
  for (size_t side = 0; side < 2; ++side) {
    const Operand& scale = decoding.instruction.sources[3 + side] = decoding.source(4 + side);
    // Sources disagree on what a constant means here.
    if (!scale.is_register() || !scale.registers.is_vector()) throw Unsupported{};
    product.scale_bytes[side] = static_cast<u8>((low_bits >> side & 1) + 2 * (high_bits >> side & 1));
  }
}

Type constant_type(Element element) { return element == Element::f64 ? Type::f64 : Type::b32; }

}  // namespace

bool decode_matrix(Decoding& decoding) {
  std::string_view name = decoding.syntax.mnemonic();
  if (!strip_prefix(name, "v_mfma_") && !strip_prefix(name, "v_wmma_")) return false;
  const bool is_scaled = strip_prefix(name, "scale_");
  const Family family = decoding.family();
  Product product = parse_product(name, decoding);
  product.passes = count_passes(product, family);
  product.repeated = family == Family::rdna3 || family == Family::rdna3_5;
  product.row_run = product.repeated || product.d == Element::f64 ? 1 : family == Family::rdna4 ? 8 : 4;
  product.flushes_denormals = family == Family::cdna2 && element_bits(product.a) == 16;

  Instruction& instruction = decoding.instruction;
  instruction.result = decoding.destination(0);
  for (size_t index = 0; index < 3; ++index)
    instruction.sources[index] = decoding.source(index + 1, constant_type(product.d));
  read_modifiers(decoding, product);
  if (is_scaled) read_scales(decoding, product);
  if (is_scaled || element_bits(product.a) < 8 || element_bits(product.b) < 8) {
    decoding.define(Unit::matrix, execute_scaled, product);
    return true;
  }

  const int lanes = decoding.context.descriptor.wave_size;
  const int operand_bits = product.size * product.k * element_bits(product.a) * (product.repeated ? 2 : 1);
  product.blocks = static_cast<u8>(instruction.sources[0].registers.count * 32 * lanes / operand_bits);
  if (is_cdna(family) && product.blocks * product.size == kMaxLanes && product.d != Element::f64) {
    product.passes = static_cast<u8>(product.size / 2);
    decoding.define(Unit::matrix, execute_blocks, product);
    return true;
  }
  // This rules out wave64 WMMA, and blocks of f64.
  if (instruction.sources[0].registers.count * 32 * lanes != operand_bits || (!is_cdna(family) && lanes != 32) ||
      (element_bits(product.d) == 16 && instruction.sources[2].constant != 0)) {
    throw Unsupported{};
  }
  decoding.define(Unit::matrix, product.d == Element::f64 ? execute_product<double> : execute_product<float>, product);
  return true;
}

}  // namespace gemmsmith::emu
