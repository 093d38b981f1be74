#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith {

/// The first of the programs that exists. A bare name is looked up on the PATH.
std::optional<std::filesystem::path> find_program(const std::vector<std::string>& candidates);

/// A private temporary folder in which an assembler runs. It is removed on destruction.
class Workshop {
 public:
  Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop();

  const std::filesystem::path& folder() const { return folder_; }
  void write(std::string_view name, std::string_view contents) const;
  std::string read(std::string_view name) const;
  /// Runs the program in this folder, with no shell, and returns what it printed. Throws with that text if it fails.
  std::string run(const std::filesystem::path& program, std::vector<std::string> arguments) const;

 private:
  std::filesystem::path folder_;
};

/// Throws if the file cannot be written whole.
void write_file(const std::filesystem::path& file, std::string_view contents);

}  // namespace gemmsmith
