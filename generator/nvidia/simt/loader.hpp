#pragma once

#include <vector>

#include "generator/nvidia/simt/design.hpp"
#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx::simt {

/// Copies one operand into shared memory, a K step at a time. What lies outside the matrix arrives as zeros, unread.
class Loader {
 public:
  /// Where the block's part of the matrix begins, and how far the matrix goes on along the extent.
  struct Window {
    Value matrix, ld_bytes;
    Value first_in_extent, first_in_depth;
    Value extent_left;
  };

  Loader(Writer& w, const OperandLayout& layout, const Window& window);

  /// Starts a step's loads into the stage at a shared address. `depth_left` is signed, and counts from this step on.
  void start_step(const Value& stage, const Value& depth_left);
  /// Writes what waited in registers, and moves on to the next step.
  void finish_step();

 private:
  struct Waiting {
    Value bits, destination;
  };

  void load_chunk(const Value& from, const Value& to, const Value& is_inside);

  Writer& w_;
  OperandLayout layout_;
  Value row_, column_;  // this thread's place in a patch
  Value ld_, extent_left_, source_, offset_in_stage_;
  std::vector<Waiting> waiting_;
};

}  // namespace gemmsmith::ptx::simt
