#include "generator/nvidia/simt/warp_mma.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/nvidia/simt/number.hpp"
#include "logic/nvidia/arguments.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::ptx::simt {
namespace {

using Numbers = std::vector<Number>;

/// What both kinds of WarpMma hold.
class FragmentMma : public WarpMma {
 protected:
  struct Fragments {
    Numbers a, b;
  };

  FragmentMma(Writer& w, const Design& design)
      : w_(w), design_(design), arithmetic_(w, design.type.types.accumulator()) {
    const Value thread = w.variable(Type::u32, "%tid.x");
    const Value warp = thread / kWarpSize;
    lane_ = thread % kWarpSize;
    first_row_ = warp % design.warps.m * design.warp_tile.m;
    first_column_ = warp / design.warps.m * design.warp_tile.n;
    conjugates_b_ = w.argument(Type::u32, offsetof(hopper::GemmArguments, conjugate_a)) ^
                    w.argument(Type::u32, offsetof(hopper::GemmArguments, conjugate_b));
    accumulators_ = Numbers(static_cast<std::size_t>(design.warp_tile.m * design.warp_tile.n / kWarpSize));
    for (Number& accumulator : accumulators_) accumulator = arithmetic_.zero();
  }

  void declare_fragments(Type type, int a_count, int b_count) {
    const GemmTypes& types = design_.type.types;
    for (Fragments& set : fragments_) {
      for (int index = 0; index < a_count; ++index) set.a.push_back(w_.declare(type, parts_of(types.a)));
      for (int index = 0; index < b_count; ++index) set.b.push_back(w_.declare(type, parts_of(types.b)));
    }
  }

  const Fragments& fragments(int slice) const { return fragments_[static_cast<std::size_t>(slice % 2)]; }

  void conjugate_b(int slice) const {
    for (const Number& number : fragments(slice).b) arithmetic_.conjugate_if(conjugates_b_, number);
  }

  Writer& w_;
  const Design& design_;
  Arithmetic arithmetic_;
  Value lane_, first_row_, first_column_;
  Numbers accumulators_;

 private:
  Value conjugates_b_;
  std::array<Fragments, 2> fragments_;
};

/// Outer products by fused multiply-adds. Lanes stand 8 by 4, and each takes every 8th or 4th vector of the warp's.
class FfmaMma final : public FragmentMma {
 public:
  FfmaMma(Writer& w, const Design& design)
      : FragmentMma(w, design),
        vector_(kVectorBytes / design.accumulator_bytes),
        rows_(design.warp_tile.m / kLanesDown),
        columns_(design.warp_tile.n / kLanesAcross) {
    // A vector read takes half the cycles when each four lanes ask for only two addresses: so quads are 2 by 2.
    first_row_ = first_row_ + ((lane_ & 1) | ((lane_ >> 1) & 6)) * vector_;
    first_column_ = first_column_ + (((lane_ >> 1) & 1) | ((lane_ >> 3) & 2)) * vector_;
    offset_a_ = first_row_ * design.a.extent_stride;
    offset_b_ = first_column_ * design.b.extent_stride;
    declare_fragments(Type::f32, rows_, columns_);
  }

  void read(const Value& stage, int slice) override {
    read_operand(design_.a, stage + offset_a_, slice, kLanesDown, fragments(slice).a);
    read_operand(design_.b, stage + offset_b_, slice, kLanesAcross, fragments(slice).b);
  }

  void multiply(int slice) override {
    conjugate_b(slice);
    const auto& [a, b] = fragments(slice);
    for (std::size_t column = 0; column < b.size(); ++column) {
      for (std::size_t step = 0; step < a.size(); ++step) {
        // Going down and up in turn, each instruction shares an operand with the last, and reads one register fewer.
        const std::size_t row = column % 2 == 0 ? step : a.size() - 1 - step;
        arithmetic_.add_product(accumulators_[column * a.size() + row], a[row], b[column]);
      }
    }
  }

  void write_accumulators(const Value& tile) override {
    const Value first =
        tile + first_row_ * design_.accumulator_bytes + first_column_ * design_.accumulator_column_stride;
    auto accumulator = accumulators_.begin();
    for (int column = 0; column < columns_; ++column) {
      for (int row = 0; row < rows_; ++row) {
        int offset = place(row, kLanesDown) * design_.accumulator_bytes +
                     place(column, kLanesAcross) * design_.accumulator_column_stride;
        // Volatile, so that ptxas makes no vector stores. They would tie the accumulators to the same register banks as
        // the fragments, and the main loop would then meet several times as many bank conflicts.
        for (const Value& part : *accumulator++) {
          w_.op("st.volatile.shared.f32", {at(first, offset), part});
          offset += 4;
        }
      }
    }
  }

 private:
  static constexpr int kLanesDown = 8;
  static constexpr int kLanesAcross = 4;

  /// How far a lane's element lies from its first.
  int place(int index, int lanes) const { return index / vector_ * vector_ * lanes + index % vector_; }

  Value vector_at(const Numbers& numbers, int first) const {
    std::vector<Value> registers;
    for (const Number& number : std::span(numbers.begin() + first, numbers.begin() + first + vector_)) {
      registers.insert(registers.end(), number.begin(), number.end());
    }
    return vector_of(registers);
  }

  void read_operand(const OperandLayout& layout, const Value& first, int slice, int lanes, const Numbers& into) const {
    for (int index = 0; index < std::ssize(into); index += vector_) {
      const int offset = layout.offset + slice * layout.depth_stride + place(index, lanes) * layout.extent_stride;
      w_.op("ld.shared.v4.f32", {vector_at(into, index), at(first, offset)});
    }
  }

  int vector_, rows_, columns_;
  Value offset_a_, offset_b_;
};

std::string_view mma_type(DataType type) {
  if (is_integer(type)) return type == DataType::i8 ? "s8" : "s32";
  return type == DataType::xf32 ? "tf32" : name(real_type(type));
}

/// mma.sync on blocks of 16 by 8. Fragments of every type lie alike when counted in words, a word being one element
/// or four bytes of them: a lane has row `lane / 4` of each 8, and word `lane % 4` of each 4.
class TensorCoreMma final : public FragmentMma {
 public:
  TensorCoreMma(Writer& w, const Design& design)
      : FragmentMma(w, design),
        word_elements_(std::max(1, 4 / design.a.element_bytes)),
        lane_words_(design.warp_tile.k / word_elements_ / 4),
        blocks_down_(design.warp_tile.m / 16),
        blocks_across_(design.warp_tile.n / 8) {
    const GemmTypes& types = design.type.types;
    opcode_ = fmt::format("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1}", design.warp_tile.k,
                          mma_type(types.accumulator()), mma_type(types.a), mma_type(types.b));
    const Value depth = lane_ % 4 * word_elements_;
    offset_a_ = (first_row_ + lane_ / 4) * design.a.extent_stride + depth * design.a.depth_stride;
    offset_b_ = (first_column_ + lane_ / 4) * design.b.extent_stride + depth * design.b.depth_stride;
    declare_fragments(design.a.element_bytes < 8 ? Type::u32 : Type::f64, 2 * blocks_down_ * lane_words_,
                      blocks_across_ * lane_words_);
  }

  void read(const Value& stage, int slice) override {
    read_operand(design_.a, stage + offset_a_, slice, 2, fragments(slice).a);
    read_operand(design_.b, stage + offset_b_, slice, 1, fragments(slice).b);
  }

  void multiply(int slice) override {
    conjugate_b(slice);
    const auto& [a, b] = fragments(slice);
    if (design_.type.types.a == DataType::xf32) {
      // The instruction alone would truncate, which biases every product towards zero.
      for (const Numbers& operand : {a, b}) {
        for (const Number& word : operand) w_.op("cvt.rna.tf32.f32", {word[0], word[0]});
      }
    }
    add_products(kReal, a, kReal, b, kReal);
    if (!is_complex(design_.type.types.a)) return;
    add_products(kImaginary, a, kReal, b, kImaginary);
    add_products(kImaginary, a, kImaginary, b, kReal);
    Numbers negated;
    for (const Number& number : b) negated.push_back({arithmetic_.negated(number[kImaginary])});
    add_products(kReal, a, kImaginary, negated, 0);
  }

  void write_accumulators(const Value& tile) override {
    const Value first = tile + (first_row_ + lane_ / 4) * design_.accumulator_bytes +
                        (first_column_ + lane_ % 4 * 2) * design_.accumulator_column_stride;
    for (int index = 0; const Number& accumulator : accumulators_) {
      const int block = index / 4;
      if (design_.type.types.accumulator() != design_.type.types.compute())
        w_.op("cvt.rn.f32.s32", {accumulator[0], accumulator[0]});
      const int row = block % blocks_down_ * 16 + index / 2 % 2 * 8;
      const int column = block / blocks_down_ * 8 + index % 2;
      arithmetic_.store("shared", first, row * design_.accumulator_bytes + column * design_.accumulator_column_stride,
                        accumulator);
      ++index;
    }
  }

 private:
  static constexpr std::size_t kReal = 0;
  static constexpr std::size_t kImaginary = 1;

  /// A block has `octets` groups of 8 rows, and they alternate in its registers.
  void read_operand(const OperandLayout& layout, const Value& first, int slice, int octets, const Numbers& into) const {
    const std::string opcode =
        fmt::format("ld.shared{}.b{}", into[0].size() == 2 ? ".v2" : "", layout.element_bytes < 8 ? 32 : 64);
    for (int index = 0; const Number& word : into) {
      const int octet = index / (octets * lane_words_) * octets + index % octets;
      const int depth = slice * design_.warp_tile.k + index / octets % lane_words_ * 4 * word_elements_;
      const int offset = layout.offset + 8 * octet * layout.extent_stride + depth * layout.depth_stride;
      w_.op(opcode, {vector_of(word), at(first, offset)});
      ++index;
    }
  }

  static Value block_of(const Numbers& numbers, int block, int count, std::size_t part) {
    std::vector<Value> registers;
    for (int index = block * count; index < (block + 1) * count; ++index) {
      registers.push_back(numbers[static_cast<std::size_t>(index)][part]);
    }
    return vector_of(registers);
  }

  void add_products(std::size_t accumulator_part, const Numbers& a, std::size_t a_part, const Numbers& b,
                    std::size_t b_part) const {
    for (int down = 0; down < blocks_down_; ++down) {
      for (int step = 0; step < blocks_across_; ++step) {
        const int across = down % 2 == 0 ? step : blocks_across_ - 1 - step;
        const Value accumulators = block_of(accumulators_, across * blocks_down_ + down, 4, accumulator_part);
        w_.op(opcode_, {accumulators, block_of(a, down, 2 * lane_words_, a_part),
                        block_of(b, across, lane_words_, b_part), accumulators});
      }
    }
  }

  int word_elements_, lane_words_, blocks_down_, blocks_across_;
  std::string opcode_;
  Value offset_a_, offset_b_;
};

}  // namespace

std::unique_ptr<WarpMma> make_warp_mma(Writer& w, const Design& design) {
  if (design.uses_tensor_cores) return std::make_unique<TensorCoreMma>(w, design);
  return std::make_unique<FfmaMma>(w, design);
}

}  // namespace gemmsmith::ptx::simt
