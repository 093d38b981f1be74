#include "runtime/frontends/interposition.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <vector>

#include "runtime/library/catalog.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::blas {
namespace {

void* image_of(void* address) {
  Dl_info symbol{};
  return dladdr(address, &symbol) != 0 ? symbol.dli_fbase : nullptr;
}

/// A library that has the symbol stays open, since we keep its address.
void* find_in_library(const char* file, int mode, const char* name) {
  void* library = dlopen(file, RTLD_LAZY | mode);
  if (library == nullptr) return nullptr;
  void* symbol = dlsym(library, name);
  if (symbol != nullptr && image_of(symbol) != image_of(reinterpret_cast<void*>(&image_of))) return symbol;
  dlclose(library);
  return nullptr;
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> files;
  const auto collect = [](dl_phdr_info* library, std::size_t, void* list) {
    if (library->dlpi_name[0] != '\0') static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(collect, &files);
  return files;
}

}  // namespace

void* find_next_symbol(const char* name) {
  if (void* symbol = dlsym(RTLD_NEXT, name)) return symbol;
  // RTLD_NEXT does not see what Python's extensions load, and wheels rename their copies.
  for (const std::string& file : loaded_libraries()) {
    if (void* symbol = find_in_library(file.c_str(), RTLD_NOLOAD, name)) return symbol;
  }
  return nullptr;
}

void* find_installed_symbol(const char* soname, const char* name) { return find_in_library(soname, 0, name); }

void report_forwarding(std::string_view cause) noexcept {
  static std::atomic_flag reported;
  if (reported.test_and_set()) return;
  if (is_verbose() || environment_variable("GEMMSMITH_DEVICE") || environment_variable("GEMMSMITH_LIBRARY") ||
      environment_variable("GEMMSMITH_LOG")) {
    std::fprintf(stderr, "gemmsmith: not serving a GEMM: %.*s\n", static_cast<int>(cause.size()), cause.data());
  }
}

}  // namespace gemmsmith::blas
