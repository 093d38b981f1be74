#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/backend.hpp"
#include "generator/config/config.hpp"
#include "tuner/cli/command.hpp"

namespace gemmsmith {

Option json_option(bool& json);
Option device_option(std::string& device);
Option library_option(std::filesystem::path& library);
Option jobs_option(int& jobs);
Option output_folder_option(std::filesystem::path& folder, Presence presence = Presence::required);

/// What `-j` means: all cores if it is 0.
int job_count(int jobs);

/// What `--library` means.
std::filesystem::path library_folder(const std::filesystem::path& option);
/// What `--device` means: the option, else GEMMSMITH_DEVICE, else the first real GPU, else (with a note) the emulated
/// one that suits the library.
std::string device_id(const std::string& option, const std::filesystem::path& library);

class Device;
class Library;
/// The library that a program would use for this type, with `--library` in the place of GEMMSMITH_LIBRARY.
std::shared_ptr<const Library> open_library(const std::shared_ptr<Device>& device, const std::filesystem::path& option,
                                            const Problem& problem);

/// `--types` and `--linear`.
struct CsvOptions {
  std::string types;
  bool linear = false;

  CsvMeaning meaning(const Hardware& hardware) const;
};
Option csv_types_option(CsvOptions& csv);
Option linear_option(CsvOptions& csv);

/// Reads a config for a back end, and prints its notes.
Config load_config(const std::filesystem::path& file, const Backend& backend, const CsvOptions& csv);

}  // namespace gemmsmith
