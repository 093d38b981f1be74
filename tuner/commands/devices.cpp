#include <fmt/core.h>

#include <memory>

#include "runtime/devices/device.hpp"
#include "tuner/cli/json.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"

namespace gemmsmith {
namespace {

struct DevicesOptions {
  bool json = false;
};

void show_devices(const DevicesOptions& options) {
  Json listed = Json::array();
  for (const DeviceInfo& device : list_devices()) {
    const Hardware& hardware = device.hardware;
    listed.push_back({{"id", device.id},
                      {"name", device.name},
                      {"arch", hardware.arch},
                      {"compute_units", hardware.compute_units},
                      {"emulated", device.emulated}});
    if (options.json) continue;
    fmt::print("{:<12} {:<8} {:>3} compute units  {}\n", device.id, hardware.arch, hardware.compute_units, device.name);
  }
  if (options.json) print_json(listed);
}

}  // namespace

Command devices_command() {
  const auto options = std::make_shared<DevicesOptions>();
  return {"devices",
          "List the GPUs, real ones first, then emulated ones",
          "gemmsmith devices --json",
          {json_option(options->json)},
          [options] { show_devices(*options); }};
}

}  // namespace gemmsmith
