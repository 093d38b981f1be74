#include "tests/terms/kernels.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "generator/library_builder.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/predicates.hpp"

namespace gemmsmith::test {
namespace {

std::vector<ProblemType> sample_types(const Backend& backend) {
  const std::vector<GemmTypes> supported = backend.supported_types();
  std::vector<ProblemType> types;
  for (const auto& [name, order] : std::vector<std::pair<std::string_view, std::string_view>>{{"bf16", "TN"},
                                                                                              {"f16", "NN"},
                                                                                              {"f16", "TN"},
                                                                                              {"bf16:f32", "NT"},
                                                                                              {"f32", "TT"},
                                                                                              {"xf32", "NN"},
                                                                                              {"f8:bf16", "TN"},
                                                                                              {"f8:f8", "TN"},
                                                                                              {"bf8,f8:bf8", "NT"}}) {
    const GemmTypes parsed = parse_gemm_types(name, backend.hardware().fp8_encoding());
    if (std::ranges::count(supported, parsed) != 0) types.push_back({parsed, order[0] == 'T', order[1] == 'T'});
  }
  return types;
}

/// Of one type: its fallback, the shipped extended kernels, and tiles that only a search would make.
void add_kernels(const Backend& backend, const ProblemType& type, std::vector<Kernel>& kernels) {
  kernels.push_back(backend.fallback(type));
  std::set<std::pair<Tile, Features>> seen;
  // Of a tile's clusters, the first and every fifth.
  for (std::size_t index = 0; const Kernel& kernel : backend.propose(type, Breadth::library)) {
    if (!is_extended(kernel.declares.features) || takes_only_groups(kernel)) continue;
    if (seen.emplace(kernel.tile, kernel.declares.features).second || ++index % 5 == 0) kernels.push_back(kernel);
  }
  const bool is_amd = backend.hardware().vendor() == Vendor::amd;
  for (const auto& [tile, aligned] : {std::pair{is_amd ? Tile{96, 32} : Tile{192, 88}, true}, {Tile{64, 64}, false}}) {
    const Planned<Kernel> kernel =
        backend.plan({.type = type, .tile = tile, .aligned = aligned, .features = kExtendedTerms});
    if (kernel && (aligned || !is_amd)) kernels.push_back(*kernel);
  }
}

Library* build_for(const std::string& id) {
  const std::shared_ptr<Device> device = open_device(id);
  const std::unique_ptr<Backend> backend = make_backend(device->info().hardware);
  std::vector<Kernel> kernels;
  for (const ProblemType& type : sample_types(*backend)) add_kernels(*backend, type, kernels);
  const auto jobs = static_cast<int>(std::thread::hardware_concurrency());
  BuiltLibrary built = build_library(*backend, kernels, {.jobs = jobs, .with_utilities = false});
  for (const RejectedKernel& kernel : built.rejected) ADD_FAILURE() << kernel.name << ": " << kernel.reason;
  return new Library(device, std::move(built.table));
}

}  // namespace

void OnEachDevice::SetUp() {
  static const std::vector<DeviceInfo> devices = list_devices();
  if (std::ranges::find(devices, GetParam(), &DeviceInfo::id) == devices.end())
    GTEST_SKIP() << "there is no Hopper GPU";
  // Never destroyed, since the driver may be gone by then.
  static auto& libraries = *new std::map<std::string, const Library*>;
  const Library*& library = libraries[GetParam()];
  if (library == nullptr) library = build_for(GetParam());
  library_ = library;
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
