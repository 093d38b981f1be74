#pragma once

#include <memory>

#include "generator/nvidia/simt/design.hpp"
#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx::simt {

/// A warp's accumulators, and two sets of fragment registers: one slice is read while the one before it is multiplied.
///
/// conj(A) B is conj(A conj(B)), so only B is ever conjugated here, and the accumulators still lack A's conjugation.
class WarpMma {
 public:
  virtual ~WarpMma() = default;

  /// Reads a slice of the stage at a shared address.
  virtual void read(const Value& stage, int slice) = 0;
  virtual void multiply(int slice) = 0;
  /// Writes the accumulators to the tile at a shared address.
  virtual void write_accumulators(const Value& tile) = 0;
};

std::unique_ptr<WarpMma> make_warp_mma(Writer& w, const Design& design);

}  // namespace gemmsmith::ptx::simt
