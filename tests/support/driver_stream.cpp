#include "tests/support/driver_stream.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

void* open_driver(const std::string& device) {
  if (device.starts_with("cuda:")) return dlopen("libcuda.so.1", RTLD_NOW);
  if (device.starts_with("hip:")) return dlopen("libamdhip64.so", RTLD_NOW);
  return dlopen((build_dir() / "lib" / "libgemmsmith_emu.so").c_str(), RTLD_NOW);
}

/// Of a device, among its driver's.
int ordinal_of(const std::string& device, void* driver) {
  const std::string which = device.substr(device.find(':') + 1);
  if (!device.starts_with("emu:")) return std::stoi(which);
  return reinterpret_cast<int (*)(const char*)>(dlsym(driver, "gemmsmith_emu_device"))(which.c_str());
}

}  // namespace

std::string device_under_test() {
  const char* named = std::getenv("GEMMSMITH_DEVICE");
  return named != nullptr ? named : "emu:gfx942";
}

template <class... Arguments>
void DriverStream::call_driver(const char* hip_name, const char* cuda_name, Arguments... arguments) const {
  const char* name = is_cuda_ ? cuda_name : hip_name;
  if (name == nullptr) return;
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver_, name));
  if (function == nullptr || function(arguments...) != 0) throw std::runtime_error(std::string(name) + " failed");
}

DriverStream::DriverStream(const std::string& device)
    : is_cuda_(device.starts_with("cuda:")), driver_(open_driver(device)) {
  const int ordinal = ordinal_of(device, driver_);
  void* context = nullptr;
  call_driver(nullptr, "cuInit", 0U);
  call_driver(nullptr, "cuDevicePrimaryCtxRetain", &context, ordinal);
  call_driver(nullptr, "cuCtxSetCurrent", context);
  call_driver("hipSetDevice", nullptr, ordinal);
  constexpr unsigned kNonBlocking = 1;
  call_driver("hipStreamCreateWithFlags", "cuStreamCreate", &stream_, kNonBlocking);
}

DriverStream::~DriverStream() { call_driver("hipStreamDestroy", "cuStreamDestroy_v2", stream_); }

std::function<void()> DriverStream::capture(const std::function<void()>& enqueue) const {
  constexpr int kGlobalMode = 0;  // the strictest
  call_driver("hipStreamBeginCapture", "cuStreamBeginCapture_v2", stream_, kGlobalMode);
  enqueue();
  void* graph = nullptr;
  void* executable = nullptr;
  call_driver("hipStreamEndCapture", "cuStreamEndCapture", stream_, &graph);
  call_driver("hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
  call_driver("hipGraphDestroy", "cuGraphDestroy", graph);
  const std::shared_ptr<void> owned(
      executable, [this](void* done) { call_driver("hipGraphExecDestroy", "cuGraphExecDestroy", done); });
  return [owned, this] { call_driver("hipGraphLaunch", "cuGraphLaunch", owned.get(), stream_); };
}

}  // namespace gemmsmith::test
