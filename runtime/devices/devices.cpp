#include <charconv>
#include <map>
#include <mutex>

#include "logic/base/error.hpp"
#include "runtime/devices/cuda/device.hpp"
#include "runtime/devices/device.hpp"
#include "runtime/devices/hip/device.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith {
namespace {

std::vector<DeviceInfo> list_real_devices() {
  std::vector<DeviceInfo> devices = hip::list_devices();
  for (DeviceInfo& device : cuda::list_devices()) devices.push_back(std::move(device));
  return devices;
}

std::shared_ptr<Device> open_new_device(std::string_view id) {
  const std::size_t colon = id.find(':');
  const std::string_view kind = id.substr(0, colon);
  const std::string_view which = colon == std::string_view::npos ? "" : id.substr(colon + 1);
  if (kind == "emu" && !which.empty()) return hip::open_emulated_device(which);

  int ordinal = -1;
  const char* end = which.data() + which.size();
  if (std::from_chars(which.data(), which.data() + which.size(), ordinal).ptr == end && ordinal >= 0) {
    if (kind == "hip") return hip::open_device(ordinal);
    if (kind == "cuda") return cuda::open_device(ordinal);
  }
  throw Error(ErrorKind::bad_input, "'{}' is not a device: use a name like hip:0, cuda:0 or emu:gfx942", id);
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = list_real_devices();
  for (DeviceInfo& device : hip::list_emulated_devices()) devices.push_back(std::move(device));
  return devices;
}

std::shared_ptr<Device> open_device(std::string_view id) {
  static std::mutex mutex;
  // Never destroyed: at exit, the driver may already be gone.
  static auto& opened = *new std::map<std::string, std::shared_ptr<Device>, std::less<>>;
  const std::scoped_lock lock(mutex);
  if (const auto found = opened.find(id); found != opened.end()) return found->second;
  const std::shared_ptr<Device> device = open_new_device(id);
  return opened.try_emplace(device->info().id, device).first->second;
}

std::string default_device_id() {
  if (auto id = environment_variable("GEMMSMITH_DEVICE")) return std::move(*id);
  const std::vector<DeviceInfo> devices = list_real_devices();
  return devices.empty() ? "" : devices.front().id;
}

}  // namespace gemmsmith
