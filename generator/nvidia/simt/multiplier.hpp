#pragma once

#include <memory>

#include "generator/nvidia/simt/design.hpp"
#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx::simt {

/// A warp's sums, and two sets of fragment registers: one slice is read while the one before it is multiplied.
///
/// conj(A) B is conj(A conj(B)), so only B is ever conjugated here, and the sums still lack A's conjugation.
class Multiplier {
 public:
  virtual ~Multiplier() = default;

  /// Reads a slice of the stage at a shared address.
  virtual void read(const Value& stage, int slice) = 0;
  virtual void multiply(int slice) = 0;
  /// Writes the sums to the tile at a shared address.
  virtual void write_sums(const Value& tile) = 0;
};

std::unique_ptr<Multiplier> make_multiplier(Writer& w, const Design& design);

}  // namespace gemmsmith::ptx::simt
