#pragma once

#include <memory>
#include <vector>

#include "runtime/devices/device.hpp"

namespace gemmsmith::cuda {

/// The Hopper GPUs: none without a driver.
std::vector<DeviceInfo> list_devices();
/// Uses the GPU's primary context, as the CUDA runtime does. Each call makes a new Device.
std::shared_ptr<Device> open_device(int ordinal);

/// The calling thread's CUcontext, or null.
void* current_context();
/// Works in that context, primary or not, and does not keep it alive.
std::shared_ptr<Device> open_current_context();

}  // namespace gemmsmith::cuda
