#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gemmsmith {

std::string read_file(const std::filesystem::path& file);
/// Throws if the file cannot be written whole.
void write_file(const std::filesystem::path& file, std::string_view contents);

/// A private directory under TMPDIR, which is removed with its contents on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  /// From now on, Ctrl-C, SIGTERM and SIGHUP remove every temporary directory before they end the process.
  static void remove_all_on_interrupt();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace gemmsmith
