#include "tuner/commands/kernel_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tuner/cli/console.hpp"
#include "tuner/measure/sweep.hpp"
#include "tuner/measure/worker.hpp"

namespace gemmsmith {

std::string check_own_kernel(const Table& library) {
  // Enough to draw each epilogue term, a split, a batch and misaligned edges several times.
  constexpr int kCases = 32;
  const std::string& name = library.kernels.front().name;
  std::vector<DeviceInfo> devices = list_devices();
  std::erase_if(devices, [&](const DeviceInfo& device) { return device.hardware.arch != library.arch; });
  if (devices.empty()) {
    note(fmt::format("{} is NOT VERIFIED, as this machine has no {} GPU. Run 'gemmsmith selftest --library' on one.",
                     name, library.arch));
    return {};
  }
  const DeviceInfo& device = *std::ranges::max_element(devices, {}, &DeviceInfo::emulated);
  Progress progress(fmt::format("Checking {} on {}", name, device.id));
  const SweepResult sweep = sweep_library(*open_bench(device.id), library, {}, kCases, Budget(),
                                          [&](std::size_t done, std::size_t total) { progress.update(done, total); });
  if (!sweep.incidents.empty()) return to_string(sweep.incidents.front());
  note(fmt::format("Checked {} on {}: {} passed.", name, device.id, counted(sweep.cases, "case")));
  return {};
}

}  // namespace gemmsmith
