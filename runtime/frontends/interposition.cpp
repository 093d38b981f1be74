#include "runtime/frontends/interposition.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdio>
#include <span>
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

void* look_up(void* scope, const Symbol& symbol) {
  return symbol.version != nullptr ? dlvsym(scope, symbol.name, symbol.version) : dlsym(scope, symbol.name);
}

/// A library that has the symbol stays open, since we keep its address.
void* find_in_library(const char* file, int mode, const Symbol& wanted) {
  void* library = dlopen(file, RTLD_LAZY | mode);
  if (library == nullptr) return nullptr;
  void* symbol = look_up(library, wanted);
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

void* find_next_symbol(const Symbol& symbol) {
  if (void* found = look_up(RTLD_NEXT, symbol)) return found;
  // RTLD_NEXT does not see what Python's extensions load, and wheels rename their copies.
  for (const std::string& file : loaded_libraries()) {
    if (void* found = find_in_library(file.c_str(), RTLD_NOLOAD, symbol)) return found;
  }
  // A caller that asks for no version, or looks us up by name, reaches our default one whichever release it has.
  return symbol.version != nullptr ? find_next_symbol({symbol.name}) : nullptr;
}

void* find_installed_symbol(const char* soname, const char* name) { return find_in_library(soname, 0, {name}); }

std::string_view library_holding(const void* address) {
  struct Search {
    std::uintptr_t address;
    std::string_view file;
  } search{reinterpret_cast<std::uintptr_t>(address), {}};
  // dladdr would go through all of the library's symbols, which takes milliseconds in PyTorch.
  const auto visit = [](dl_phdr_info* library, std::size_t, void* state) {
    Search& wanted = *static_cast<Search*>(state);
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || wanted.address - library->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
        continue;
      wanted.file = library->dlpi_name;
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.file.substr(search.file.rfind('/') + 1);
}

void report_forwarding(std::string_view cause) noexcept {
  static std::atomic_flag reported;
  if (reported.test_and_set()) return;
  if (is_verbose() || environment_variable("GEMMSMITH_DEVICE") || environment_variable("GEMMSMITH_LIBRARY") ||
      environment_variable("GEMMSMITH_LOG")) {
    std::fprintf(stderr, "gemmsmith: not serving a GEMM: %.*s\n", static_cast<int>(cause.size()), cause.data());
  }
}

}  // namespace gemmsmith::blas
