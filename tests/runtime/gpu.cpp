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

std::filesystem::path lib_dir() {
  Dl_info library{};
  dladdr(gemmsmith_version(), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path();
}

const api::Context& shared_context() {
  static const api::Context context(device_under_test().c_str());
  return context;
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
