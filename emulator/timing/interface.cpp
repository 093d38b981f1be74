#include "emulator/timing/interface.hpp"

#include "emulator/fault.hpp"
#include "emulator/timing/report.hpp"
#include "emulator/timing/subject.hpp"
#include "emulator/timing/unit_design.hpp"

namespace gemmsmith::emu::timing {
namespace {

bool catching(Text& error, const auto& work) {
  try {
    work();
    return true;
  } catch (const std::exception& failure) {
    error = to_text(failure.what());
    return false;
  }
}

KernelResources resources_of(const Processor& processor, const Kernel& kernel) {
  const Metadata& metadata = kernel.metadata;
  const Extent block = metadata.required_workgroup_size.value_or(Extent{metadata.max_workgroup_size, 1, 1});
  const auto threads = static_cast<int>(std::min(block[0] * block[1] * block[2], 1024U));
  return {.threads = threads,
          .wave_size = kernel.descriptor.wave_size,
          .vgprs = static_cast<int>(metadata.vgprs),
          .agprs = static_cast<int>(metadata.agprs),
          .sgprs = static_cast<int>(metadata.sgprs),
          .lds_bytes = kernel.descriptor.lds_bytes,
          .scratch_bytes = kernel.descriptor.scratch_bytes,
          .argument_bytes = metadata.kernarg_bytes,
          .code_bytes = kernel.code_bytes,
          .occupancy = occupancy(processor, kernel, threads)};
}

Report model_request(const Request& request) {
  const CodeObject object = CodeObject::read(std::as_bytes(std::span(request.code_object)));
  DeviceMemory memory;
  borrow(request.allocations, memory);
  const Launch launch{.grid = {request.workgroups, 1, 1},
                      .block = {request.threads, 1, 1},
                      .arguments = std::as_bytes(std::span(request.arguments))};
  return model(Program(object, kernel_named(object, request.kernel)), launch, memory, request.resident);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] bool gemmsmith_emu_private_describe(const char* code_object, size_t bytes,
                                                                              KernelReceiver receive, void* context,
                                                                              Text* error) {
  return catching(*error, [&] {
    const CodeObject object = CodeObject::read(std::as_bytes(std::span(code_object, bytes)));
    for (const Kernel& kernel : object.kernels) {
      const KernelResources resources = resources_of(*object.processor, kernel);
      receive(context, std::string(object.processor->name).c_str(), kernel.name.c_str(), &resources);
    }
  });
}

extern "C" [[gnu::visibility("default")]] bool gemmsmith_emu_private_model(const Request* request, Report* report,
                                                                           Text* error) {
  return catching(*error, [&] { *report = model_request(*request); });
}

extern "C" [[gnu::visibility("default")]] bool gemmsmith_emu_private_model_launch(const LaunchRequest* request,
                                                                                  LaunchReport* report, Text* error) {
  return catching(*error, [&] {
    const Subject subject(*request);
    *report = subject.model(calibration_of(subject.family()), true);
  });
}

}  // namespace gemmsmith::emu::timing
