#pragma once

#include "runtime/plans/plan.hpp"

namespace gemmsmith {

/// Brings a product's scales to its kernel, which reads scales from device memory only.
class HostScales {
 public:
  /// The operation must outlive this.
  HostScales(const Operation& operation, DataType compute, Device& device);

  /// What it takes at the start of the workspace.
  std::size_t workspace_bytes() const { return workspace_bytes_; }
  bool reaches_the_kernel(Role scale) const {
    return routes_[scale] != Route::absent && routes_[scale] != Route::folded;
  }

  /// Reads alpha, beta and the clamp's bounds, and multiplies in the scales that can be.
  Operands scalars(const Addresses& bound) const;
  /// Points each scale at where the kernel finds it, and launches what puts it there.
  void place(Addresses& addresses, DeviceAddress workspace, const Library& library, Stream stream) const;

 private:
  enum class Route : std::uint8_t {
    absent,
    bound,     // the caller's device memory
    folded,    // multiplied into alpha and beta on the host
    constant,  // uploaded once, to the plan's own memory
    written,   // stored in the workspace by a small launch
  };
  Route route_of(Role scale) const;
  bool has(Route route) const;

  const Operation& operation_;
  DataType compute_;
  ByRole<Route> routes_;
  std::size_t workspace_bytes_ = 0;
  DeviceBuffer constants_;
};

}  // namespace gemmsmith
