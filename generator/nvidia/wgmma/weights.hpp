#pragma once

#include "generator/nvidia/wgmma/block.hpp"
#include "generator/nvidia/widening.hpp"

namespace gemmsmith::ptx {

/// Turns a stage's weights of 4 or 8 bits into fragments of B's type, which wgmma takes from registers. The weights lie
/// as checkpoints have them. Each byte of 4-bit weights is just the pair that one register of a fragment holds.
class WeightReader {
 public:
  /// The k that are read at once, and that may have a scale of their own.
  static constexpr int kPieceDepth = 32;

  explicit WeightReader(const WgmmaBlock& block);

  /// A thread's part of one piece of one block of rows, as it is stored: for its upper row, and for its lower.
  using Piece = std::array<std::vector<Value>, 2>;

  /// Pieces count from `first_k`, a multiple of a power of two that is at most 128 and that they all lie within.
  Piece read(const Value& stage, const Value& first_k, int row_block, int piece) const;
  /// The scale and the offset of each of the thread's two rows.
  std::vector<Value> read_terms(const Value& stage, const Value& k, int row_block) const;
  /// Whether every aligned run of so many k has the same terms.
  Value shares_terms(int depth) const;
  /// One of a piece's two fragments.
  Value fragment(const Piece& piece, std::span<const Value> terms, int slice) const;

 private:
  /// The thread's pair of weights, where the widening takes them.
  Value own_pair(const Value& word) const;

  const WgmmaBlock& block_;
  Writer& w_;
  ScaleSource scales_;
  Widening widening_;
  /// Within a stage, and within its scales.
  Value first_weight_, first_terms_;
  /// What prmt takes to put the thread's bytes into the halves of a register.
  Value selector_;
};

}  // namespace gemmsmith::ptx
