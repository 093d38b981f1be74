#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/backend.hpp"
#include "generator/config/config.hpp"
#include "logic/gemm/settings.hpp"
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

/// The PROBLEM of `run` and `select`.
struct ProblemOptions {
  struct Matrix {
    std::optional<std::int64_t> ld, stride, alignment;
  };

  std::string types;
  std::string trans = "NN";
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  Matrix a, b, c, d;
  std::string alpha = "1", beta = "0";
  /// For each of kSettings: a switch is a flag, and the others take a word.
  std::array<bool, kSettingCount> switches{};
  std::array<std::string, kSettingCount> words;
  std::optional<std::int64_t> workspace;

  /// These options, then `more`.
  std::vector<Option> options(const std::vector<Option>& more);
  /// Checked.
  Problem problem(const Hardware& hardware) const;
  std::size_t workspace_limit() const;
};

/// Reads `1.5`, or for a complex type `1.5-2i` or `1.5,-2`. It must fit the type.
Scalar parse_scalar(std::string_view option, std::string_view text, DataType compute);

}  // namespace gemmsmith
