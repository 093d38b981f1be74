#pragma once

#include "logic/gemm/launch.hpp"
#include "logic/nvidia/wgmma/matrix_maps.hpp"

namespace gemmsmith::hopper {

/// The operands of a part that differ from those of the part before, whose copies are still in the workspace.
struct NewOperands {
  bool a = true, b = true;
};

/// Fills the workspace with what TMA needs to load A and B, and points `gemm` at the copies.
void launch_repacking(const Kernel& kernel, const OperandSides& sides, const NewOperands& is_new, GemmArguments& gemm,
                      LaunchSink& sink);

}  // namespace gemmsmith::hopper
