#pragma once

#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx::streaming {

inline constexpr int kLanes = 32;
/// The lanes share so many rows of A or columns of B, and each has a quarter of one.
inline constexpr int kLinesAtOnce = 8, kQuarters = kLanes / kLinesAtOnce;

/// A lane's place in the fragments of mma.sync.
struct Lane {
  explicit Lane(Writer& w)
      : index(w.variable(Type::u32, "%tid.x") % kLanes), line(index / kQuarters), quarter(index % kQuarters) {}

  /// The same value, but one that ptxas keeps in a register. It would otherwise work it out again in every step.
  Value kept(const Value& value) const { return shuffle(value, index); }

  Value index, line;
  /// It does not matter which k a fragment holds where, if A and B agree. So a lane's quarter of a step is in one
  /// piece.
  Value quarter;
};

}  // namespace gemmsmith::ptx::streaming
