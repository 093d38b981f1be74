// Code objects and launches.

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>

#include "emulator/hip/bundles.hpp"
#include "emulator/hip/overlap.hpp"
#include "emulator/recording.hpp"

// HIP's header leaves these for the implementation to define.
struct ihipModuleSymbol_t {
  std::shared_ptr<const gemmsmith::emu::CodeObject> object;
  const gemmsmith::emu::Kernel* kernel = nullptr;
  int device = 0;

  /// Decoded on first use, as a module may hold hundreds of kernels.
  const gemmsmith::emu::Program& program() {
    const std::scoped_lock lock(mutex_);
    if (!program_) program_.emplace(*object, *kernel);
    return *program_;
  }

 private:
  std::mutex mutex_;
  std::optional<gemmsmith::emu::Program> program_;
};

struct ihipModule_t {
  std::shared_ptr<const gemmsmith::emu::CodeObject> object;
  int device = 0;
  std::mutex mutex;
  std::map<const gemmsmith::emu::Kernel*, hipFunction_t> functions;
};

namespace gemmsmith::emu::hip {
namespace {

using Function = ihipModuleSymbol_t;

/// The emulated devices have sramecc on and xnack off, where they have them.
void check_target(const CodeObject& object, const Processor& device) {
  if (object.processor == &device && object.xnack != Feature::on && object.sramecc != Feature::off) return;
  throw Refusal{hipErrorNoBinaryForGpu,
                fmt::format("the code object is for {}{}{}, and the current device is {}", object.processor->name,
                            object.sramecc == Feature::off ? ":sramecc-" : "",
                            object.xnack == Feature::on ? ":xnack+" : "", device.name)};
}

hipModule_t load(std::span<const std::byte> file) {
  auto module = std::make_shared<ihipModule_t>();
  module->object = std::make_shared<CodeObject>(CodeObject::read(file));
  module->device = current_device();
  check_target(*module->object, processor_of(module->device));
  return Handles<ihipModule_t>::add(std::move(module));
}

void check_device(int owner, int user, std::string_view what) {
  if (owner == user) return;
  throw Refusal{hipErrorInvalidDevice,
                fmt::format("the module was loaded on device {}, and {} is device {}", owner, what, user)};
}

hipFunction_t function_in(ihipModule_t& module, const char* name) {
  check_device(module.device, current_device(), "the current one");
  const Kernel* kernel = module.object->find(name);
  if (kernel == nullptr) throw Refusal{hipErrorNotFound, fmt::format("the code object has no kernel {}", name)};
  const std::scoped_lock lock(module.mutex);
  hipFunction_t& handle = module.functions[kernel];
  if (handle == nullptr) {
    handle = Handles<Function>::add(std::make_shared<Function>());
    handle->object = module.object;
    handle->kernel = kernel;
    handle->device = module.device;
  }
  return handle;
}

/// From a pointer to each argument.
std::vector<std::byte> pack_arguments(const Metadata& metadata, void** values) {
  std::vector<std::byte> bytes;
  for (const Argument& argument : metadata.arguments) {
    if (argument.is_hidden()) continue;
    bytes.resize(std::max<size_t>(bytes.size(), argument.offset + argument.size));
    std::memcpy(bytes.data() + argument.offset, &out(static_cast<std::byte*>(*values++)), argument.size);
  }
  return bytes;
}

/// From the list {BUFFER_POINTER, buffer, BUFFER_SIZE, &size, END}.
std::vector<std::byte> copy_arguments(void** extra) {
  require(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE &&
          extra[4] == HIP_LAUNCH_PARAM_END);
  const size_t size = out(static_cast<size_t*>(extra[3]));
  const auto* start = static_cast<const std::byte*>(extra[1]);
  require(start != nullptr || size == 0);
  return {start, start + size};
}

uint32_t whole_workgroups(uint32_t items, uint32_t block) {
  if (block != 0 && items % block == 0) return items / block;
  throw Refusal{hipErrorInvalidValue, fmt::format("{} work-items are not whole workgroups of {}", items, block)};
}

/// On a compute unit of CDNA or a workgroup processor of RDNA. Either has four SIMDs.
int resident_workgroups(const Kernel& kernel, const Processor& processor, int block, size_t dynamic_lds_bytes) {
  const Descriptor& descriptor = kernel.descriptor;
  const bool cdna = is_cdna(processor.family);
  const int by_registers = processor.simd_vgprs * processor.wave_size() / (descriptor.vgprs * descriptor.wave_size);
  const int by_waves =
      4 * std::min(by_registers, processor.simd_waves()) / descriptor.waves_for(static_cast<uint32_t>(block));
  const size_t lds = std::max<size_t>(descriptor.lds_bytes + dynamic_lds_bytes, 1);
  return std::min(by_waves, static_cast<int>(processor.lds_bytes * (cdna ? 1 : 2) / lds));
}

void execute(hipStream_t stream, const OwnedLaunch& owned) {
  const char* directory = std::getenv("GEMMSMITH_EMU_RECORD");
  const bool records = directory != nullptr && *directory != '\0';
  if (!records && hold_back(stream, owned)) return;
  finish_held_launches();
  if (records) {
    run_and_record(*owned.program, owned.launch(), device_memory(), directory);
  } else {
    run(*owned.program, owned.launch(), device_memory());
  }
}

}  // namespace

hipModule_t load_module(const void* image) {
  require(image != nullptr);
  return load(code_object_in(image, processor_of(current_device())));
}

hipFunction_t find_function(hipModule_t module, const char* name) {
  return function_in(*Handles<ihipModule_t>::get(module), &out(name));
}

void unload_modules(int device) {
  Handles<Function>::remove_those_of(device);
  Handles<ihipModule_t>::remove_those_of(device);
}

}  // namespace gemmsmith::emu::hip

using namespace gemmsmith::emu;
using namespace gemmsmith::emu::hip;

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return guarded([&] { out(module) = load_module(image); });
}

hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image, unsigned /*option_count*/,
                               hipJitOption* /*options*/, void** /*values*/) {
  return hipModuleLoadData(module, image);
}

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
  return guarded([&] {
    std::ifstream file(&out(path), std::ios::binary);
    if (!file) throw Refusal{hipErrorFileNotFound, fmt::format("cannot open {}", path)};
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    out(module) = load(code_object_in(std::as_bytes(std::span(bytes)), processor_of(current_device())));
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return guarded([&] {
    const std::shared_ptr<ihipModule_t> loaded = Handles<ihipModule_t>::get(module);
    Handles<ihipModule_t>::remove(module);
    for (const auto& [kernel, function] : loaded->functions) Handles<Function>::remove(function);
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return guarded([&] { out(function) = find_function(module, name); });
}

hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned dynamic_lds_bytes,
                                 hipStream_t stream, void** values, void** extra) {
  return guarded([&] {
    const std::shared_ptr<Function> function = Handles<Function>::get(handle);
    check_device(function->device, device_of(stream), "the stream's");
    check_device(function->device, current_device(), "the current one");
    require(values == nullptr || extra == nullptr);
    OwnedLaunch launch{
        {function, &function->program()}, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_lds_bytes};
    if (values != nullptr) launch.arguments = pack_arguments(function->kernel->metadata, values);
    if (extra != nullptr) launch.arguments = copy_arguments(extra);
    start(stream, [launch = std::move(launch)](hipStream_t running) { execute(running, launch); });
  });
}

/// It counts work-items, where hipModuleLaunchKernel counts workgroups.
GEMMSMITH_EMU_EXPORT hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t items_x, uint32_t items_y,
                                                         uint32_t items_z, uint32_t block_x, uint32_t block_y,
                                                         uint32_t block_z, size_t dynamic_lds_bytes, hipStream_t stream,
                                                         void** values, void** extra, hipEvent_t start, hipEvent_t stop,
                                                         uint32_t /*flags*/) {
  Extent grid{};
  hipError_t status = guarded([&] {
    grid = {whole_workgroups(items_x, block_x), whole_workgroups(items_y, block_y), whole_workgroups(items_z, block_z)};
  });
  if (status == hipSuccess && start != nullptr) status = hipEventRecord(start, stream);
  if (status != hipSuccess) return status;
  status = hipModuleLaunchKernel(function, grid[0], grid[1], grid[2], block_x, block_y, block_z,
                                 static_cast<unsigned>(dynamic_lds_bytes), stream, values, extra);
  return status == hipSuccess && stop != nullptr ? hipEventRecord(stop, stream) : status;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* workgroups, hipFunction_t handle, int block,
                                                              size_t dynamic_lds_bytes) {
  return guarded([&] {
    require(block > 0);
    const std::shared_ptr<Function> function = Handles<Function>::get(handle);
    out(workgroups) = resident_workgroups(*function->kernel, *function->object->processor, block, dynamic_lds_bytes);
  });
}
