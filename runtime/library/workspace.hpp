#pragma once

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/problem.hpp"
#include "runtime/devices/device.hpp"

namespace gemmsmith {

/// Scratch device memory that a caller lends to one execution.
struct Workspace {
  DeviceAddress address = 0;
  std::size_t bytes = 0;

  /// The part that is aligned as kernels need it.
  Workspace aligned() const {
    const DeviceAddress start = round_up(address, kBestAlignment);
    if (address == 0 || bytes <= start - address) return {};
    return {start, bytes - (start - address)};
  }
};

}  // namespace gemmsmith
