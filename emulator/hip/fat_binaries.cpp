// The kernels that a HIP compiler puts inside a program, and the calls that it writes for `<<<...>>>`.

#include <map>
#include <vector>

#include "emulator/hip/runtime.hpp"

namespace gemmsmith::emu::hip {
namespace {

struct FatBinaryWrapper {
  uint32_t magic;
  uint32_t version;
  const void* bundle;
};

/// Each is loaded when a device first runs one of its kernels.
class FatBinaries {
 public:
  static FatBinaries& instance() {
    static FatBinaries& binaries = *new FatBinaries;  // Never destroyed: programs unregister from their exit handlers.
    return binaries;
  }

  void add_kernel(const FatBinaryWrapper* binary, const void* stub, const char* name) {
    const std::scoped_lock lock(mutex_);
    kernels_[stub] = {binary, name};
  }

  void remove(const FatBinaryWrapper* binary) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(kernels_, [&](const auto& kernel) { return kernel.second.binary == binary; });
    for (const auto& [device, module] : modules_[binary]) (void)hipModuleUnload(module);
    modules_.erase(binary);
  }

  void forget_modules(int device) {
    const std::scoped_lock lock(mutex_);
    for (auto& [binary, modules] : modules_) modules.erase(device);
  }

  hipFunction_t function(const void* stub) {
    const std::scoped_lock lock(mutex_);
    const auto kernel = kernels_.find(stub);
    require(kernel != kernels_.end(), hipErrorInvalidDeviceFunction);
    const auto& [binary, name] = kernel->second;
    std::map<int, hipModule_t>& modules = modules_[binary];
    if (!modules.contains(current_device())) modules.emplace(current_device(), load_module(binary->bundle));
    return find_function(modules[current_device()], name);
  }

 private:
  struct NamedKernel {
    const FatBinaryWrapper* binary;
    const char* name;
  };

  std::mutex mutex_;
  std::unordered_map<const void*, NamedKernel> kernels_;  // by the address of the host's stub
  std::map<const FatBinaryWrapper*, std::map<int, hipModule_t>> modules_;
};

struct CallConfiguration {
  dim3 grid, block;
  size_t dynamic_lds_bytes;
  hipStream_t stream;
};
thread_local std::vector<CallConfiguration> call_configurations;

}  // namespace

void forget_fat_binaries(int device) { FatBinaries::instance().forget_modules(device); }

}  // namespace gemmsmith::emu::hip

using namespace gemmsmith::emu::hip;

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chose these names.
GEMMSMITH_EMU_EXPORT const void* __hipRegisterFatBinary(const void* wrapper) { return wrapper; }

GEMMSMITH_EMU_EXPORT void __hipUnregisterFatBinary(const void* wrapper) {
  FatBinaries::instance().remove(static_cast<const FatBinaryWrapper*>(wrapper));
}

/// The compiler's further arguments are limits that it leaves empty.
GEMMSMITH_EMU_EXPORT void __hipRegisterFunction(const void* wrapper, const void* stub, char* /*function*/,
                                                const char* name) {
  FatBinaries::instance().add_kernel(static_cast<const FatBinaryWrapper*>(wrapper), stub, name);
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t dynamic_lds_bytes, hipStream_t stream) {
  return guarded([&] { call_configurations.push_back({grid, block, dynamic_lds_bytes, stream}); });
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* dynamic_lds_bytes, hipStream_t* stream) {
  return guarded([&] {
    require(!call_configurations.empty(), hipErrorMissingConfiguration);
    const CallConfiguration& last = call_configurations.back();
    out(grid) = last.grid;
    out(block) = last.block;
    out(dynamic_lds_bytes) = last.dynamic_lds_bytes;
    out(stream) = last.stream;
    call_configurations.pop_back();
  });
}
// NOLINTEND(bugprone-reserved-identifier)

hipError_t hipLaunchKernel(const void* stub, dim3 grid, dim3 block, void** values, size_t dynamic_lds_bytes,
                           hipStream_t stream) {
  hipFunction_t function = nullptr;
  if (const hipError_t status = guarded([&] { function = FatBinaries::instance().function(stub); })) return status;
  return hipModuleLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                               static_cast<unsigned>(dynamic_lds_bytes), stream, values, nullptr);
}
