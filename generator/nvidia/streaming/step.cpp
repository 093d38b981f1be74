#include "generator/nvidia/streaming/step.hpp"

#include <fmt/core.h>

namespace gemmsmith::ptx::streaming {

Step::Step(const GemmTypes& types, const Value& zero)
    : w_(*zero.writer()), types_(types), widenings_{Widening(types, {0, 0}, zero), Widening(types, {4, 4}, zero)} {}

void Step::multiply(const Quarters& weights, std::span<const Value> terms, const Quarters& tokens,
                    std::span<const Value> accumulators) const {
  const std::string opcode = fmt::format("mma.sync.aligned.m16n8k16.row.col.f32.{0}.{0}.f32", name(types_.b));
  for (std::size_t first = 0; first < tokens.front().size(); first += 2) {
    std::vector<Value> fragments_of_b;
    for (const std::vector<Value>& words : tokens)
      fragments_of_b.push_back(vector_of({pair_of_tokens(words, first), pair_of_tokens(words, first + 1)}));
    for (std::size_t upper = 0, fragment = 0; upper < weights.size(); upper += 2) {
      std::vector<Value> a;
      for (const std::size_t index : {first, first + 1}) {
        for (const std::size_t row : {upper, upper + 1}) a.push_back(pair_of_weights(weights[row], index, terms[row]));
      }
      for (const Value& b : fragments_of_b) {
        const Value sums = vector_of(accumulators.subspan(4 * fragment++, 4));
        w_.op(opcode, {sums, vector_of(a), b, sums});
      }
    }
  }
}

/// The halves of a word of 4-bit weights lie 4 apart along k, so it is cheapest to pair each weight with the fourth
/// after it.
Value Step::pair_of_weights(std::span<const Value> words, std::size_t index, const Value& terms) const {
  if (bits_of(types_.a) < 8) return widenings_.at(index % 2).widen(words[index / 4] >> (index % 4 / 2 * 8), terms);
  const Value& word = words[index / 2];
  const bool is_upper = index % 2 != 0;
  return widenings_[0].widen(is_fp8(types_.a)
                                 ? word >> (is_upper ? 16 : 0)
                                 : w_.compute(Type::u32, "prmt.b32", {word, 0, is_upper ? 0x4342 : 0x4140}),
                             terms);
}

/// They are paired as the weights are, once for all the rows.
Value Step::pair_of_tokens(std::span<const Value> words, std::size_t index) const {
  if (bits_of(types_.a) == 8) return words[index];
  const std::size_t first = index / 4 * 4 + index % 4 / 2;
  return w_.compute(Type::u32, "prmt.b32", {words[first], words[first + 2], index % 2 == 0 ? 0x5410 : 0x7632});
}

}  // namespace gemmsmith::ptx::streaming
