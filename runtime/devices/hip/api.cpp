#include "runtime/devices/hip/api.hpp"

#include <dlfcn.h>

#include <array>
#include <optional>

#include "logic/base/error.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::hip {
namespace {

constexpr const char* kEmulatorFile = "libgemmsmith_emu.so";
constexpr std::array kSonames{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"};

/// Takes each function from `first` if it is there, and else from `library`.
Api bind_api(void* first, void* library) {
  const auto bind_if_present = [&]<class Pointer>(Pointer& pointer, const char* symbol) {
    void* found = dlsym(first, symbol);
    pointer = reinterpret_cast<Pointer>(found != nullptr ? found : dlsym(library, symbol));
    return pointer != nullptr;
  };
  const auto bind = [&](auto& pointer, const char* symbol) {
    if (!bind_if_present(pointer, symbol)) throw Error(ErrorKind::environment, "the HIP library lacks {}", symbol);
  };
  Api api{};
  bind(api.get_device_count, "hipGetDeviceCount");
  bind(api.get_device, "hipGetDevice");
  bind(api.set_device, "hipSetDevice");
  bind(api.device_get_attribute, "hipDeviceGetAttribute");
  bind(api.mem_get_info, "hipMemGetInfo");
  bind(api.malloc, "hipMalloc");
  bind(api.free, "hipFree");
  bind(api.memcpy_async, "hipMemcpyAsync");
  bind(api.stream_synchronize, "hipStreamSynchronize");
  bind(api.stream_is_capturing, "hipStreamIsCapturing");
  bind(api.stream_create, "hipStreamCreate");
  bind(api.stream_destroy, "hipStreamDestroy");
  bind(api.stream_begin_capture, "hipStreamBeginCapture");
  bind(api.stream_end_capture, "hipStreamEndCapture");
  bind(api.graph_instantiate, "hipGraphInstantiate");
  bind(api.graph_launch, "hipGraphLaunch");
  bind(api.graph_destroy, "hipGraphDestroy");
  bind(api.graph_exec_destroy, "hipGraphExecDestroy");
  bind(api.module_load_data, "hipModuleLoadData");
  bind(api.module_unload, "hipModuleUnload");
  bind(api.module_get_function, "hipModuleGetFunction");
  bind(api.module_launch_kernel, "hipModuleLaunchKernel");
  bind(api.event_create, "hipEventCreate");
  bind(api.event_destroy, "hipEventDestroy");
  bind(api.event_record, "hipEventRecord");
  bind(api.event_synchronize, "hipEventSynchronize");
  bind(api.event_elapsed_time, "hipEventElapsedTime");
  bind(api.get_last_error, "hipGetLastError");
  bind(api.get_error_string, "hipGetErrorString");
  // HIP 6 and 7 keep the old symbol too, with the old layout.
  if (bind_if_present(api.get_device_properties, "hipGetDevicePropertiesR0600")) {
    api.arch_name_offset = 1160;
  } else {
    bind(api.get_device_properties, "hipGetDeviceProperties");
    api.arch_name_offset = 396;
  }
  bind_if_present(api.runtime_get_version, "hipRuntimeGetVersion");
  bind_if_present(api.pointer_get_attribute, "hipPointerGetAttribute");
  bind_if_present(api.exchange_capture_mode, "hipThreadExchangeStreamCaptureMode");
  bind_if_present(api.emulated_device, "gemmsmith_emu_device");
  bind_if_present(api.last_fault, "gemmsmith_emu_last_fault");
  return api;
}

void* open_system_library() {
  // The caller's streams and memory belong to the copy that it loaded, which a Python wheel may have bundled.
  for (const char* soname : kSonames) {
    if (void* library = dlopen(soname, RTLD_NOW | RTLD_NOLOAD)) return library;
  }
  const std::string rocm = environment_variable("ROCM_PATH").value_or("/opt/rocm") + "/lib/";
  for (const char* soname : kSonames) {
    if (void* library = dlopen(soname, RTLD_NOW)) return library;
    if (void* library = dlopen((rocm + soname).c_str(), RTLD_NOW)) return library;
  }
  return nullptr;
}

}  // namespace

int Api::release() const {
  int version = 0;
  return runtime_get_version != nullptr && succeeds(runtime_get_version(&version)) ? version / 100000 : 0;
}

void Api::fail(Status status, std::string_view action, std::string_view subject) const {
  get_last_error();  // HIP 7 would keep the error for the caller's next check
  // The emulator's report outlives its failure, so it is news only if it says something else.
  thread_local std::string reported;
  const std::string fault = last_fault != nullptr ? last_fault() : "";
  const bool concerns_a_kernel = !subject.empty();
  const bool is_news = !fault.empty() && (concerns_a_kernel || fault != reported);
  reported = fault;
  throw Error(ErrorKind::device, "cannot {}{}{}: {}", action, concerns_a_kernel ? " " : "", subject,
              is_news ? fault : get_error_string(status));
}

const Api* system_api() {
  static const std::optional<Api> api = []() -> std::optional<Api> {
    // A preloaded HIP, or a tracer that wraps some of its functions, comes first for us as it does for the program.
    void* library = open_system_library();
    if (library == nullptr && dlsym(RTLD_DEFAULT, "hipGetDeviceCount") == nullptr) return std::nullopt;
    return bind_api(RTLD_DEFAULT, library != nullptr ? library : RTLD_DEFAULT);
  }();
  return api ? &*api : nullptr;
}

bool has_emulator() {
  std::error_code ignored;
  return std::filesystem::exists(installed_file(kEmulatorFile), ignored);
}

const Api& emulator_api() {
  static const Api api = [] {
    // A program may have loaded a copy of it as HIP, and its memory is then in that copy.
    void* library = dlopen("libgemmsmith_emu.so.0", RTLD_NOW | RTLD_NOLOAD);
    if (library == nullptr) library = dlopen(installed_file(kEmulatorFile).c_str(), RTLD_NOW);
    if (library == nullptr) throw Error(ErrorKind::environment, "cannot load the emulator: {}", dlerror());
    const Api bound = bind_api(library, library);
    if (bound.emulated_device == nullptr) throw Error(ErrorKind::environment, "{} is not the emulator", kEmulatorFile);
    return bound;
  }();
  return api;
}

}  // namespace gemmsmith::hip
