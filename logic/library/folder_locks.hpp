#pragma once

#include <filesystem>
#include <memory>

#include "logic/library/table.hpp"

/// How the readers and writers of one library folder keep out of each other's way. The locks are on the folder
/// itself, so they leave no file behind and end with the process.
namespace gemmsmith {

class OpenFile;

/// While one lives, writers still replace the folder's tables, but leave the old code objects in place. It never
/// waits, and does nothing if the folder cannot be opened.
class FolderReadLock {
 public:
  FolderReadLock() = default;
  explicit FolderReadLock(const std::filesystem::path& folder);

 private:
  std::shared_ptr<const OpenFile> directory_;
};

/// The sole right to write to a folder, so that a library can be read, changed and written with no other writer in
/// between. It creates the folder, and waits for other writers.
class FolderWriter {
 public:
  explicit FolderWriter(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// As `write_library`.
  void write(const Table& table) const;

 private:
  std::filesystem::path folder_;
  std::shared_ptr<const OpenFile> directory_;
};

}  // namespace gemmsmith
