// Code objects and launches.

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>

#include "emulator/hip/runtime.hpp"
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

/// The emulated CDNA devices have sramecc on and xnack off.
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

hipFunction_t find_function(ihipModule_t& module, const char* name) {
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

void execute(const Program& program, const Launch& launch) {
  const char* directory = std::getenv("GEMMSMITH_EMU_RECORD");
  if (directory != nullptr && *directory != '\0') {
    run_and_record(program, launch, device_memory(), directory);
  } else {
    run(program, launch, device_memory());
  }
}

}  // namespace
}  // namespace gemmsmith::emu::hip

using namespace gemmsmith::emu;
using namespace gemmsmith::emu::hip;

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return guarded([&] {
    require(image != nullptr);
    out(module) = load({static_cast<const std::byte*>(image), CodeObject::measure(image)});
  });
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
    out(module) = load(std::as_bytes(std::span(bytes)));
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
  return guarded([&] { out(function) = find_function(*Handles<ihipModule_t>::get(module), &out(name)); });
}

hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned dynamic_lds_bytes,
                                 hipStream_t stream, void** values, void** extra) {
  return guarded([&] {
    const std::shared_ptr<Function> function = Handles<Function>::get(handle);
    check_device(function->device, device_of(stream), "the stream's");
    check_device(function->device, current_device(), "the current one");
    require(values == nullptr || extra == nullptr);
    std::vector<std::byte> arguments;
    if (values != nullptr) arguments = pack_arguments(function->kernel->metadata, values);
    if (extra != nullptr) arguments = copy_arguments(extra);
    submit(stream, [=, arguments = std::move(arguments)] {
      execute(function->program(),
              {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_lds_bytes, arguments});
    });
  });
}
