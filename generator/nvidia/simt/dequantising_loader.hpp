#pragma once

#include "generator/nvidia/simt/design.hpp"
#include "generator/nvidia/tile_scheduler.hpp"

namespace gemmsmith::ptx::simt {

/// Fills a stage with the f32 values of a K step of quantised A and B, one element at a time. `depth_left` is signed,
/// and counts from `first_k` on.
void load_dequantised_step(Writer& w, const Design& design, const BlockWork& work, const Value& stage,
                           const Value& first_k, const Value& depth_left);

}  // namespace gemmsmith::ptx::simt
