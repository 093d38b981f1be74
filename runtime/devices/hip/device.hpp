#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/devices/device.hpp"

namespace gemmsmith::hip {

/// The AMD GPUs that we have kernels for. Empty without HIP.
std::vector<DeviceInfo> list_devices();
std::shared_ptr<Device> open_device(int ordinal);
/// The calling thread's current device. Throws without HIP.
int current_ordinal();

/// For a smaller board or a partition, where HIP does not say: the fewest equal dies that can hold its compute units.
int likely_dies(const Hardware& typical, int compute_units);

/// Empty if the emulator is not installed. It does not load it.
std::vector<DeviceInfo> list_emulated_devices();
std::shared_ptr<Device> open_emulated_device(std::string_view arch);

}  // namespace gemmsmith::hip
