#pragma once

#include <vector>

#include "generator/amdgpu/emit/scale_loader.hpp"
#include "generator/amdgpu/emit/tile_loader.hpp"
#include "generator/amdgpu/emit/widening.hpp"

namespace gemmsmith::amdgpu {

/// Turns blocks of weights into numbers of B's type: on their way into LDS, or in a streaming kernel just before they
/// are multiplied. Either way each is widened once for the whole workgroup. A block's scale and offset travel with it.
/// Tiles are numbered in the order in which the loop takes them.
class Weights {
 public:
  /// Starts loading the scales of tile 0.
  Weights(Builder& b, const KernelPlan& plan, const OperandSources& sources);

  void advance() { loader_.advance(); }
  void load_scale(int tile, int block) { loader_.load(stage(tile), block); }
  Widening::Terms terms_of(int tile, int block);
  /// The weights of some words of one block.
  Reg widen(Reg words, const Widening::Terms& terms);
  StagedBlock widen(const StagedBlock& codes, int tile, int block) {
    return {widen(codes.front(), terms_of(tile, block))};
  }

 private:
  Reg stage(int tile) const { return tile == 0 ? first_stage_ : stages_[tile % stages_.size()]; }

  Builder& b_;
  const GemmTypes& types_;
  const ScalePlan& plan_;
  ScaleLoader loader_;
  Reg missing_scale_;  // to be set in the zeros that an absent tensor gives
  Reg first_stage_;
  std::vector<Reg> stages_;
  std::unique_ptr<const Widening> widening_;
};

}  // namespace gemmsmith::amdgpu
