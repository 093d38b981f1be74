#pragma once

#include "logic/gemm/kernel.hpp"
#include "runtime/devices/device.hpp"
#include "tuner/verify/test_case.hpp"

namespace gemmsmith {

/// The case that a winner must get right, with an alpha that is neither 0 nor 1, and such a beta if its kernel can read
/// C. On a GPU it is the problem itself. The emulator gets a few tiles and K steps of it, with the same edges, layouts
/// and launch options.
TestCase proof_for(const Solution& solution, const Problem& problem, const DeviceInfo& device);

}  // namespace gemmsmith
