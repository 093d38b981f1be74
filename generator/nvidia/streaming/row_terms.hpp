#pragma once

#include "generator/nvidia/quantised.hpp"
#include "generator/nvidia/streaming/lane.hpp"
#include "generator/nvidia/tile_scheduler.hpp"
#include "logic/nvidia/streaming.hpp"

namespace gemmsmith::ptx::streaming {

/// The scales and offsets of a lane's rows. They go straight into registers, at any strides, and ahead of their use.
///
/// Where a block of scales is a whole step deep, the four lanes of a row would all load the same. So each loads those
/// of one of the warp's next four steps, and hands them to the others in its turn.
class RowTerms {
 public:
  /// Starts the loads for the warp's steps, which begin at `first_k` and lie `stride` apart.
  RowTerms(const hopper::StreamingGeometry& geometry, const Lane& lane, const BlockWork& work, const Value& first_k,
           Value stride, Value end_k);

  /// Those of the warp's next step, which begins at `k`, as `Widening` takes them.
  std::vector<Value> next(const Value& k) const;
  const ScaleSource& source() const { return source_; }

 private:
  void fetch(const Value& k) const;

  Writer& w_;
  GemmTypes types_;
  ScaleSource source_;
  Value stride_, end_k_;
  /// The steps that one fetch serves, and how many of them are over.
  Value period_, phase_;
  /// From a fetch's k to the lane's own, and the lane that holds the terms of its first step.
  Value own_k_, first_holder_;
  /// For each of the lane's rows: its block, what is being loaded, and what was loaded before.
  std::vector<Value> blocks_;
  std::vector<ScaleSource::Bits> loading_;
  std::vector<Value> held_;
};

}  // namespace gemmsmith::ptx::streaming
