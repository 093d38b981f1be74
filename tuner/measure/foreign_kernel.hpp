#pragma once

#include "runtime/devices/device.hpp"

namespace gemmsmith {

/// Stands for the other kernels that a program runs between its GEMMs, which keep one GEMM from overlapping the next.
/// On a device whose launches never overlap, it launches nothing.
class ForeignKernel {
 public:
  explicit ForeignKernel(Device& device);

  void launch(Stream stream) const;
  /// The device's time for one launch among others of its own.
  double seconds() const { return seconds_; }

 private:
  Device& device_;
  std::unique_ptr<Module> module_;
  Function function_ = nullptr;
  double seconds_ = 0;
};

}  // namespace gemmsmith
