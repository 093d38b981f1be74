#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace gemmsmith::test {

std::filesystem::path source_dir();
std::filesystem::path build_dir();

/// The folder of other people's test data that GEMMSMITH_CORPUS names. Tests that need it skip without it.
std::optional<std::filesystem::path> corpus_dir();

std::string read_text(const std::filesystem::path& file);

/// A fresh folder, removed with its contents on destruction.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  std::filesystem::path write(const std::filesystem::path& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace gemmsmith::test
