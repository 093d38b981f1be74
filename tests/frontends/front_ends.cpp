#include "tests/frontends/front_ends.hpp"

#include <cstdlib>
#include <stdexcept>

#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

std::filesystem::path log_file() {
  static const ScratchDir folder;
  return folder / "calls.log";
}

std::vector<void*> load_libraries() {
  shared_context();  // opened first, so that it keeps no log
  setenv("GEMMSMITH_DEVICE", device_under_test().c_str(), 1);
  setenv("GEMMSMITH_LOG", log_file().c_str(), 1);
  std::vector<void*> libraries;
  for (const char* file : {"libgemmsmith_cublas.so", "libgemmsmith_hipblaslt.so", "../tests/lib/liblt_stand_in_0.so",
                           "../tests/lib/liblt_stand_in_13.so", "../tests/lib/liblt_stand_in_12.so"}) {
    if (libraries.emplace_back(dlopen((lib_dir() / file).c_str(), RTLD_NOW)) == nullptr) {
      throw std::runtime_error(dlerror());
    }
  }
  return libraries;
}

}  // namespace

void* find_function(const std::string& name, const char* version) {
  static const std::vector<void*> libraries = load_libraries();
  for (void* library : libraries) {
    void* function = version != nullptr ? dlvsym(library, name.c_str(), version) : dlsym(library, name.c_str());
    if (function != nullptr) return function;
  }
  throw std::runtime_error("no library has " + name);
}

std::string last_served() {
  const std::string log = read_text(log_file());
  return log.substr(log.rfind("gemmsmith-gemm"));
}

bool last_split_k() { return last_served().find("/split_k=") != std::string::npos; }

}  // namespace gemmsmith::test
