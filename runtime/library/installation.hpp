#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace gemmsmith {

/// An environment variable. An empty one counts as unset.
std::optional<std::string> environment_variable(const char* name);

/// A file of the installation's `lib` folder, found from where this code was loaded. It may not exist.
std::filesystem::path installed_file(const std::filesystem::path& name);

std::filesystem::path shipped_library_folder();
/// GEMMSMITH_LIBRARY, else the shipped library.
std::filesystem::path default_library_folder();

}  // namespace gemmsmith
