#include "generator/amdgpu/emit/widening.hpp"

#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/small_numbers.hpp"
#include "logic/amdgpu/widening.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// The selector's bytes 0 to 3 name those of `low`, and 4 to 7 those of `high`.
void pick_bytes(Builder& b, Reg picked, Reg high, Reg low, unsigned selector) {
  b.emit(Op::v_perm_b32, {picked, high, low, b.constant(selector)});
}

Reg picked_bytes(Builder& b, Reg high, Reg low, unsigned selector) {
  const Reg picked = b.vgpr();
  pick_bytes(b, picked, high, low, selector);
  return picked;
}

/// Bytes 0 and 1 of two registers in turn, and bytes 2 and 3.
constexpr unsigned kInterleavings[] = {0x05010400, 0x07030602};

/// Takes any types.
class InF32 final : public Widening {
 public:
  InF32(Builder& b, const GemmTypes& types) : b_(b), types_(types) {}

  Terms prepare(Reg scale, Reg offset) const override {
    Terms terms{decode_scale(b_, scale, types_.b)};
    if (types_.a == DataType::i4) terms.push_back(decode_scale(b_, offset, types_.b));
    return terms;
  }

  void widen(Reg widened, Reg word, const Terms& terms) const override {
    for (int pair = 0; pair < widened.count; ++pair) {
      const Reg values = b_.vgpr(2);
      for (int half = 0; half < 2; ++half) {
        const Reg code = decode_element(b_, word, (2 * pair + half) * bits_of(types_.a), types_.a);
        if (terms.size() > 1) {
          b_.emit(Op::v_fma_f32, {values[half], code, terms[0], terms[1]});
        } else {
          b_.emit(Op::v_mul_f32, {values[half], code, terms[0]});
        }
      }
      narrow_weights(b_, widened[pair], values, types_.b);
    }
  }

 private:
  Builder& b_;
  GemmTypes types_;
};

/// Takes integers to f16. With a byte as its lower half, 1024 becomes that much larger. The upper nibble of a byte
/// stays where it is, and so counts 16 times.
class InF16Pairs final : public Widening {
 public:
  InF16Pairs(Builder& b, DataType weights)
      : b_(b), is_i4_(weights == DataType::i4), base_(b.copy(File::vgpr, pair_of(kBase, kBase))) {
    const double lowest = finite_range(weights).lowest;
    addends_ = b.copy(File::vgpr, pair_of(lowest - kBase, lowest - kBase * upper_factor()));
  }

  Terms prepare(Reg scale, Reg offset) const override {
    Terms terms{b_(Op::v_lshl_or_b32, {scale, 16, scale})};
    if (is_i4_) terms.push_back(b_(Op::v_lshl_or_b32, {offset, 16, offset}));
    return terms;
  }

  void widen(Reg widened, Reg word, const Terms& terms) const override {
    // Flipping its sign bit makes an integer unsigned.
    const Reg codes = b_(Op::v_xor_b32, {is_i4_ ? 0x88888888 : 0x80808080, word});
    for (int pair = 0; pair < widened.count; ++pair) {
      const auto low = static_cast<unsigned>(is_i4_ ? pair : 2 * pair), high = is_i4_ ? low : low + 1;
      Reg based = picked_bytes(b_, base_, codes, 0x05000500 | high << 16 | low);
      if (is_i4_) based = b_(Op::v_and_b32, {0xfff0ff0f, based});
      const Reg values = b_(Op::v_pk_fma_f16, {based, b_.constant(pair_of(1, upper_factor())), addends_});
      b_.emit(Op::v_pk_fma_f16, {widened[pair], values, terms[0], is_i4_ ? terms[1] : Operand(0)});
    }
  }

 private:
  static constexpr double kBase = 1024;

  static unsigned pair_of(double low, double high) {
    const FloatFormat& format = *float_format(DataType::f16);
    return format.encode(low) | format.encode(high) << 16;
  }
  double upper_factor() const { return is_i4_ ? 1.0 / 16 : 1; }

  Builder& b_;
  bool is_i4_;
  Reg base_, addends_;
};

/// Takes e2m1, which has just as many magnitudes as v_perm_b32 has bytes to pick from. The terms are tables of those
/// times the scale: two registers of their lower bytes, and two of their upper.
class ByTable final : public Widening {
 public:
  ByTable(Builder& b, DataType wide) : b_(b), wide_(wide) {}

  Terms prepare(Reg scale, Reg /*offset*/) const override {
    const Reg factor = decode_scale(b_, scale, DataType::e8m0);
    const Reg pairs = b_.vgpr(4);
    for (int pair = 0; pair < pairs.count; ++pair) {
      const Reg values = b_.vgpr(2);
      for (int half = 0; half < 2; ++half) {
        const auto code = static_cast<std::byte>(2 * pair + half);
        b_.emit(Op::v_mul_f32, {values[half], static_cast<float>(load_number(DataType::e2m1, &code)), factor});
      }
      if (wide_ == DataType::bf16) {
        pick_bytes(b_, pairs[pair], values[1], values[0], 0x07060302);  // it holds any such product
      } else {
        narrow_weights(b_, pairs[pair], values, wide_);
      }
    }
    Terms tables;
    for (const unsigned selector : {0x06040200U, 0x07050301U}) {
      for (const int first : {0, 2}) tables.push_back(picked_bytes(b_, pairs[first + 1], pairs[first], selector));
    }
    return tables;
  }

  void widen(Reg widened, Reg word, const Terms& tables) const override {
    const Reg upper_nibbles = b_(Op::v_lshrrev_b32, {4, word});
    for (int pair = 0; const unsigned of_codes : kInterleavings) {
      const Reg codes = picked_bytes(b_, upper_nibbles, word, of_codes);
      const Reg magnitudes = b_(Op::v_and_b32, {0x07070707, codes});
      const Reg lower = b_(Op::v_perm_b32, {tables[1], tables[0], magnitudes});
      const Reg unsigned_upper = b_(Op::v_perm_b32, {tables[3], tables[2], magnitudes});
      const Reg upper = b_(Op::v_bfi_b32, {b_.constant(0x80808080), b_(Op::v_lshlrev_b32, {4, codes}), unsigned_upper});
      for (const unsigned of_bytes : kInterleavings) pick_bytes(b_, widened[pair++], upper, lower, of_bytes);
    }
  }

 private:
  Builder& b_;
  DataType wide_;
};

}  // namespace

std::unique_ptr<const Widening> make_widening(Builder& b, const GemmTypes& types) {
  switch (widening_of(types).way) {
    case WideningWay::by_table: return std::make_unique<ByTable>(b, types.b);
    case WideningWay::in_f16_pairs: return std::make_unique<InF16Pairs>(b, types.a);
    case WideningWay::in_f32: break;
  }
  return std::make_unique<InF32>(b, types);
}

}  // namespace gemmsmith::amdgpu
