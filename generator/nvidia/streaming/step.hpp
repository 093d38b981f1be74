#pragma once

#include "generator/nvidia/streaming/staged_lines.hpp"
#include "generator/nvidia/widening.hpp"

namespace gemmsmith::ptx::streaming {

/// The arithmetic of a warp's K step.
class Step {
 public:
  /// `zero` is as `Widening` takes it.
  Step(const GemmTypes& types, const Value& zero);

  /// The accumulators go by fragment: across a block of rows, and then down.
  void multiply(const Quarters& weights, std::span<const Value> terms, const Quarters& tokens,
                std::span<const Value> accumulators) const;

 private:
  Value pair_of_weights(std::span<const Value> words, std::size_t index, const Value& terms) const;
  Value pair_of_tokens(std::span<const Value> words, std::size_t index) const;

  Writer& w_;
  GemmTypes types_;
  /// For the lower nibble of a byte, and for the upper.
  std::array<Widening, 2> widenings_;
};

}  // namespace gemmsmith::ptx::streaming
