#pragma once

#include "generator/amdgpu/emit/builder.hpp"

namespace gemmsmith::amdgpu {

/// Prefix sums and maxima over the lanes of a wave, all of which must be on.
class WaveScan {
 public:
  explicit WaveScan(Builder& b);

  Reg lane() const { return lane_; }

  struct Result {
    Reg below;  // in each lane, of `first` and all the lanes below it
    Reg total;  // an SGPR, of `first` and all lanes
  };
  /// `combine` is a vector instruction for which zero changes nothing, and `scalar` is its scalar form.
  Result operator()(Op combine, Op scalar, Reg first, Reg values) const;

 private:
  Builder& b_;
  Reg lane_;
};

}  // namespace gemmsmith::amdgpu
