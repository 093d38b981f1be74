#include "runtime/devices/cuda/driver.hpp"

#include <dlfcn.h>

#include "logic/base/error.hpp"

namespace gemmsmith::cuda {
namespace {

std::string_view describe(Result result) {
  const auto lookup = reinterpret_cast<Result (*)(Result, const char**)>(driver_symbol("cuGetErrorString"));
  const char* text = nullptr;
  return lookup(result, &text) == 0 ? text : "unknown error";
}

Driver start_driver() {
  const Driver functions;
  if (const Result result = functions.init.unchecked(0); result != 0) {
    throw Error(ErrorKind::environment, "the NVIDIA driver cannot start: {}", describe(result));
  }
  return functions;
}

}  // namespace

void* driver_symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(ErrorKind::environment, "there is no NVIDIA driver: libcuda.so.1 was not found");
  if (void* symbol = dlsym(library, name)) return symbol;
  throw Error(ErrorKind::environment, "the NVIDIA driver is too old: it lacks {}", name);
}

void check(Result result, std::string_view call) {
  if (result != 0) throw Error(ErrorKind::device, "{} failed: {} ({})", call, describe(result), result);
}

const Driver& driver() {
  static const Driver functions = start_driver();
  return functions;
}

}  // namespace gemmsmith::cuda
