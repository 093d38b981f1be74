#include "generator/nvidia/quantise.hpp"

#include "generator/nvidia/elements.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/reorder/quantise.hpp"

namespace gemmsmith::ptx {
namespace {

class Quantiser {
 public:
  Source emit() {
    w_.op("griddepcontrol.wait");
    w_.op("griddepcontrol.launch_dependents");
    const Value largest = w_.variable(Type::u32, 0);
    w_.for_range(first_line_, end_line_, 1, [&](const Value& line) {
      load(line);
      for (const Value& value : values_) largest.set(max(largest, magnitude_bits(value)));
    });
    const Value factor = store_scale(largest_of_block(largest));
    // The last line is still in the registers.
    w_.for_range(first_line_, end_line_, 1, [&](const Value& turn) {
      const Value line = end_line_ - 1 - (turn - first_line_);
      w_.when(turn != first_line_, [&] { load(line); });
      store(line, factor);
    });
    return {quantise_entry_point(), w_.finish({quantise_entry_point(), sizeof(QuantiseArguments), kQuantiseThreads})};
  }

 private:
  Value word(std::size_t offset) { return w_.argument(Type::u32, offset); }
  Value number(std::size_t offset) { return w_.argument(Type::f32, offset); }
  /// As integers they keep their order, and a NaN is the largest.
  Value magnitude_bits(const Value& value) { return w_.variable(Type::u32, value) & 0x7fffffff; }

  void load(const Value& line) {
    const Value first = w_.argument(Type::u64, offsetof(QuantiseArguments, source)) +
                        wide_product(line, word(offsetof(QuantiseArguments, source_ld)));
    TypeArgument{offsetof(QuantiseArguments, source_type), {DataType::bf16, DataType::f16, DataType::f32}}.dispatch(
        w_, [&](DataType type) {
          const Value address = first + wide_product(k_, size_of(type));
          if (type == DataType::f32) {
            for (const int half : {0, 4})
              w_.op("ld.global.v4.b32",
                    {vector_of(std::span(values_.begin() + half, 4)), at(address, std::int64_t{4} * half)});
            return;
          }
          const std::vector<Value> pairs = w_.declare(Type::u32, kQuantiseChunk / 2);
          w_.op("ld.global.v4.b32", {vector_of(pairs), at(address)});
          for (std::size_t index = 0; index < values_.size(); ++index)
            values_[index].set(unpack_pair(type, pairs[index / 2]).at(index % 2));
        });
  }

  Value largest_of_block(Value largest) {
    for (int distance = 1; distance < kQuantiseLanes; distance *= 2) {
      const Value other = shuffle(largest, thread_ ^ distance);
      largest = max(largest, distance * kQuantiseChunk < 32 ? other : select(is_mx_, 0, other));
    }
    return largest;
  }

  /// Returns its inverse. MX's is rounded up to a power of two, so that nothing is clipped.
  Value store_scale(const Value& largest) {
    const Value bits =
        max(magnitude_bits(w_.variable(Type::f32, largest) * number(offsetof(QuantiseArguments, inverse_of_largest))),
            kSmallestScaleBits);
    const Value exponent = min((bits + (kSmallestScaleBits - 1)) >> 23, 255);
    const Value shift = select(is_mx_, 5, 7);
    const Value address = w_.argument(Type::u64, offsetof(QuantiseArguments, scales)) +
                          fma(block_row_, word(offsetof(QuantiseArguments, scale_line_stride)),
                              (k_ >> shift) * word(offsetof(QuantiseArguments, scale_depth_stride)));
    const Value is_first = (first_line_ < end_line_) & (k_ >> shift << shift == k_);
    w_.op_if(is_first & is_mx_, "st.global.b8", {at(address), exponent});
    w_.op_if(is_first & !is_mx_, "st.global.b32", {at(address), bits});
    return w_.compute(Type::f32, "rcp.rn.f32", {select(is_mx_, exponent << 23, bits)});
  }

  /// Rounds to nearest even. Zero gets no sign, which some formats lack.
  Value code_of(const Value& value) {
    const Value shift = word(offsetof(QuantiseArguments, shift));
    const Value clamped =
        w_.variable(Type::f32, min(magnitude_bits(value), word(offsetof(QuantiseArguments, largest))));
    const Value bits = w_.variable(Type::u32, clamped * number(offsetof(QuantiseArguments, rebias)));
    const Value code = (bits + ((1 << (shift - 1)) - 1) + ((bits >> shift) & 1)) >> shift;
    return code |
           ((w_.variable(Type::u32, value) >> 31 & min(code, 1)) << (word(offsetof(QuantiseArguments, bits)) - 1));
  }

  void store(const Value& line, const Value& factor) {
    const Value bits = word(offsetof(QuantiseArguments, bits));
    std::vector<Value> halves{w_.variable(Type::u32, 0), w_.variable(Type::u32, 0)};
    for (std::size_t index = 0; index < values_.size(); ++index)
      halves[index / 4] = halves[index / 4] | (code_of(values_[index] * factor) << (bits * (index % 4)));
    const Value address = w_.argument(Type::u64, offsetof(QuantiseArguments, target)) +
                          wide_product(line, word(offsetof(QuantiseArguments, target_ld))) + k_ / 8 * bits;
    w_.op_if(bits == 8, "st.global.v2.b32", {at(address), vector_of(halves)});
    w_.op_if(bits == 4, "st.global.b32", {at(address), halves[0] | (halves[1] << 16)});
  }

  Writer w_;
  Value thread_ = w_.variable(Type::u32, "%tid.x");
  Value workgroup_ = w_.variable(Type::u32, "%ctaid.x");
  Value is_mx_ = word(offsetof(QuantiseArguments, is_mx)) != 0;
  Value block_row_ = fma(workgroup_ / word(offsetof(QuantiseArguments, slabs)), kQuantiseThreads / kQuantiseLanes,
                         thread_ / kQuantiseLanes);
  Value k_ = fma(workgroup_ % word(offsetof(QuantiseArguments, slabs)), kQuantiseLanes, thread_ % kQuantiseLanes) *
             kQuantiseChunk;
  Value first_line_ = block_row_ * word(offsetof(QuantiseArguments, block_lines));
  /// A thread beyond k has no lines.
  Value end_line_ = select(
      k_ < word(offsetof(QuantiseArguments, depth)),
      min(first_line_ + word(offsetof(QuantiseArguments, block_lines)), word(offsetof(QuantiseArguments, lines))), 0);
  std::vector<Value> values_ = w_.declare(Type::f32, kQuantiseChunk);
};

}  // namespace

Source emit_quantise() { return Quantiser().emit(); }

}  // namespace gemmsmith::ptx
