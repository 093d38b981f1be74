#include "runtime/library/installation.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <system_error>

namespace gemmsmith {
namespace {

namespace fs = std::filesystem;

/// The folder of the shared library or program that holds this code, past any symbolic links.
fs::path find_own_folder() {
  Dl_info symbol{};
  link_map* image = nullptr;
  const bool found = dladdr1(reinterpret_cast<void*>(&find_own_folder), &symbol, reinterpret_cast<void**>(&image),
                             RTLD_DL_LINKMAP) != 0;
  const bool is_library = found && image->l_name[0] != '\0';
  std::error_code ignored;
  return fs::canonical(is_library ? image->l_name : "/proc/self/exe", ignored).parent_path();
}

// Found at load: the loader's path may be relative to a working folder that the program then leaves.
const fs::path& own_folder() {
  static const fs::path folder = find_own_folder();
  return folder;
}
[[maybe_unused]] const fs::path& kFolderAtLoad = own_folder();

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

fs::path installed_file(const fs::path& name) {
  // Beside a library; from an installed program; from the build's bin/; from a folder of the build's tests.
  for (const char* relative : {".", "../" GEMMSMITH_INSTALL_LIBDIR, "../lib", "../../lib"}) {
    const fs::path candidate = (own_folder() / relative / name).lexically_normal();
    std::error_code ignored;
    const fs::file_status status = fs::status(candidate, ignored);
    // The program in bin/ has the name of the folder of kernels.
    if (name.has_extension() ? fs::exists(status) : fs::is_directory(status)) return candidate;
  }
  return own_folder().parent_path() / "lib" / name;
}

fs::path shipped_library_folder() { return installed_file("gemmsmith"); }

fs::path default_library_folder() {
  if (const auto folder = environment_variable("GEMMSMITH_LIBRARY")) return *folder;
  return shipped_library_folder();
}

}  // namespace gemmsmith
