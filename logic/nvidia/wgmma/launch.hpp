#pragma once

#include "logic/gemm/kernel.hpp"
#include "logic/gemm/launch.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::hopper {

/// For each part of the problem: the repacking if it needs one, the product, and the reduction if it needs one.
void launch_wgmma(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
                  LaunchSink& sink);

std::size_t wgmma_workspace_bytes(const Solution& solution, const Problem& problem, const Hardware& hardware);

}  // namespace gemmsmith::hopper
