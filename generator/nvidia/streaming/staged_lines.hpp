#pragma once

#include <vector>

#include "generator/nvidia/streaming/lane.hpp"
#include "logic/types/data_type.hpp"

namespace gemmsmith::ptx::streaming {

/// For each eight lines of a tile, the words of the lane's quarter of its own.
using Quarters = std::vector<std::vector<Value>>;

/// A tile's rows of A or columns of B, on their way through a warp's stages.
class StagedLines {
 public:
  /// `matrix` is the offset of a MatrixArgument. Lines from `end` on are not copied, as their sums are not stored.
  StagedLines(const Lane& lane, std::size_t matrix, DataType type, const Value& batch_index, const Value& first,
              const Value& end, int lines);

  /// Starts to copy the step that begins at `k`. What lies past `end_k` arrives as zeros.
  void copy(const Value& stage, const Value& k, const Value& end_k) const;

  /// All reads must come after this, but the first copy should not wait for it.
  void keep_addresses();
  Quarters read(const Value& stage) const;

 private:
  Writer& w_;
  Lane lane_;
  DataType type_;
  int lines_, line_bytes_;

  Value first_line_;  // its address
  /// Of the first chunk that the lane copies: its k within a step, the lines from its own to the end, and its place.
  Value own_k_, lines_left_, place_;
  /// From the first line's address to each chunk that the lane copies.
  std::vector<Value> offsets_;
  /// The places of those that it reads of the first eight lines.
  std::vector<Value> own_chunks_;
};

}  // namespace gemmsmith::ptx::streaming
