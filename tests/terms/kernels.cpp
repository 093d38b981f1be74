#include "tests/terms/kernels.hpp"

#include <algorithm>
#include <set>

#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/fallback.hpp"
#include "logic/gemm/predicates.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::test {

void OnEachDevice::SetUp() {
  static const std::vector<DeviceInfo> devices = list_devices();
  const auto device = std::ranges::find(devices, GetParam(), &DeviceInfo::id);
  if (device == devices.end()) GTEST_SKIP() << "there is no Hopper GPU";
  const std::filesystem::path folder = default_library_folder();
  if (!exists(folder / (std::string(device->hardware.arch) + ".table"))) GTEST_SKIP() << "its library was not built";
  // Never destroyed, since the driver may be gone by then.
  static auto& libraries = *new std::map<std::string, const Library*>;
  const Library*& library = libraries[GetParam()];
  if (library == nullptr) library = new Library(open_device(GetParam()), folder);
  library_ = library;
  random_.seed(100 * GTEST_FLAG_GET(random_seed) + static_cast<int>(device->hardware.family));
  for (const Kernel& kernel : library_->table().kernels) {
    if (is_extended(kernel.declares.features) && !takes_only_groups(kernel) &&
        (kernel.declares.features & kBlockFeatures).empty())
      extended_[kernel.type.types.a].push_back(&kernel);
  }
}

const Kernel& OnEachDevice::draw_kernel() {
  const std::vector<const Kernel*>& kernels = pick(extended_).second;
  // Of many types, the fallback is the only one.
  const Kernel* kernel = pick(kernels);
  return is_fallback(*kernel) ? *pick(kernels) : *kernel;
}

std::size_t OnEachDevice::workspace_bytes(const Solution& solution, const Problem& problem) const {
  const Selector& selector = library_->selector();
  return selector.planner().workspace_bytes(solution, problem, selector.hardware());
}

std::vector<std::string> device_ids() {
  std::vector<std::string> ids;
  std::set<Family> families;
  for (const Hardware& hardware : known_hardware()) {
    if (!families.insert(hardware.family).second) continue;
    ids.push_back(hardware.vendor() == Vendor::amd ? "emu:" + std::string(hardware.arch) : "cuda:0");
  }
  return ids;
}

std::string name_of_device(const testing::TestParamInfo<std::string>& id) {
  return id.param.starts_with("emu:") ? id.param.substr(4) : "hopper";
}

}  // namespace gemmsmith::test
