#include "tests/runtime/gpu.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace gemmsmith::test {
namespace {

bool is_cuda() { return device_under_test().starts_with("cuda:"); }

void* driver_library() {
  if (is_cuda()) return dlopen("libcuda.so.1", RTLD_NOW);
  if (device_under_test().starts_with("hip:")) return dlopen("libamdhip64.so", RTLD_NOW);
  return dlopen((lib_dir() / "libgemmsmith_emu.so").c_str(), RTLD_NOW);
}

/// Of the device under test, among its driver's.
int device_ordinal() {
  const std::string name = device_under_test();
  const std::string which = name.substr(name.find(':') + 1);
  if (!name.starts_with("emu:")) return std::stoi(which);
  return reinterpret_cast<int (*)(const char*)>(dlsym(driver_library(), "gemmsmith_emu_device"))(which.c_str());
}

template <class... Arguments>
void call_driver(const char* hip_name, const char* cuda_name, Arguments... arguments) {
  static void* const library = driver_library();
  const char* name = is_cuda() ? cuda_name : hip_name;
  if (name == nullptr) return;
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  if (function == nullptr || function(arguments...) != 0) throw std::runtime_error(std::string(name) + " failed");
}

thread_local int* allocation_count = nullptr;

[[maybe_unused]] bool is_in_emulator() {
  std::array<void*, 64> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + depth, [](void* frame) {
    Dl_info symbol{};
    return dladdr(frame, &symbol) != 0 && std::strstr(symbol.dli_fname, "libgemmsmith_emu") != nullptr;
  });
}

}  // namespace

std::string device_under_test() {
  const char* named = std::getenv("GEMMSMITH_DEVICE");
  return named != nullptr ? named : "emu:gfx942";
}

std::filesystem::path lib_dir() {
  Dl_info library{};
  dladdr(gemmsmith_version(), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path();
}

const api::Context& shared_context() {
  static const api::Context context(device_under_test().c_str());
  return context;
}

DriverStream::DriverStream() {
  shared_context();
  void* context = nullptr;
  call_driver(nullptr, "cuDevicePrimaryCtxRetain", &context, device_ordinal());
  call_driver(nullptr, "cuCtxSetCurrent", context);
  call_driver("hipSetDevice", nullptr, device_ordinal());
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
  const std::shared_ptr<void> owned(executable,
                                    [](void* done) { call_driver("hipGraphExecDestroy", "cuGraphExecDestroy", done); });
  return [owned, this] { call_driver("hipGraphLaunch", "cuGraphLaunch", owned.get(), stream_); };
}

void in_eight_threads(const std::function<void(int)>& work) {
  std::array<std::jthread, 8> threads;
  for (int index = 0; index < 8; ++index) threads[index] = std::jthread(work, index);
}

int count_allocations(const std::function<void()>& action) {
  int count = 0;
  allocation_count = &count;
  action();
  allocation_count = nullptr;
  return count;
}

}  // namespace gemmsmith::test

// The sanitizers bring their own operators, and must see both ends of each allocation.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void* operator new(std::size_t bytes) {
  using namespace gemmsmith::test;
  if (allocation_count != nullptr && !is_in_emulator()) ++*allocation_count;
  if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
#endif
