// A library's folder. Code objects are named after their contents and written first, so the renaming of the table is
// the one step that replaces a library.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <system_error>

#include "logic/base/archive.hpp"
#include "logic/base/error.hpp"
#include "logic/library/folder_locks.hpp"
#include "logic/library/table.hpp"

namespace gemmsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxTableBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxCodeObjectBytes = std::size_t{1} << 30;
constexpr std::string_view kTableExtension = ".table";
constexpr std::string_view kUnfinishedExtension = ".partial";

}  // namespace

/// An open file or folder, whose failures are errors of one kind.
class OpenFile {
 public:
  OpenFile(fs::path path, int flags, ErrorKind failure)
      : path_(std::move(path)), failure_(failure), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail("open");
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  std::string read_all(std::size_t limit) const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail("read");
    if (!S_ISREG(status.st_mode)) throw Error(failure_, "{} is not a file", path_.string());
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > limit) throw Error(failure_, "{} is larger than the limit of {} MiB", path_.string(), limit >> 20);
    std::string bytes(size, '\0');
    std::size_t done = 0;
    while (done < size) {
      const ssize_t count = read(descriptor_, bytes.data() + done, size - done);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) fail("read");
      done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    bytes.resize(done);
    return bytes;
  }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) fail("write");
      bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
  }

  void flush() const {
    // Some file systems cannot flush a folder.
    if (fsync(descriptor_) != 0 && errno != EINVAL) fail("write");
  }

  /// Waits for other writers, where the file system has locks.
  void lock() const { flock(descriptor_, LOCK_EX); }

  /// Readers use record locks, which are apart from the writers' kind, so that neither waits for the other.
  void mark_as_read() const {
    struct flock whole{.l_type = F_RDLCK};
    fcntl(descriptor_, F_OFD_SETLK, &whole);
  }
  bool is_marked_as_read() const {
    struct flock whole{.l_type = F_WRLCK};
    return fcntl(descriptor_, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
  }

  void rename_to(const fs::path& target) const {
    if (rename(path_.c_str(), target.c_str()) != 0) fail("rename");
  }

 private:
  [[noreturn]] void fail(std::string_view action) const {
    const std::string cause = std::generic_category().message(errno);
    throw Error(failure_, "cannot {} {}: {}", action, path_.string(), cause);
  }

  fs::path path_;
  ErrorKind failure_;
  int descriptor_;
};

namespace {

std::string read_library_file(const fs::path& file, std::size_t limit) {
  // Without O_NONBLOCK, opening a pipe would wait for ever.
  return OpenFile(file, O_RDONLY | O_NONBLOCK, ErrorKind::bad_library).read_all(limit);
}

void replace_file(const fs::path& file, std::string_view bytes) {
  const fs::path unfinished = fs::path(file) += kUnfinishedExtension;
  const OpenFile output(unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, ErrorKind::environment);
  output.write_all(bytes);
  output.flush();
  output.rename_to(file);
}

fs::path table_path(const fs::path& folder, std::string_view arch) { return (folder / arch) += kTableExtension; }

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    files.push_back(entry->path());
  }
  return files;
}

/// Whether `make_code_object` could have given this name. No file of the user's is ever removed.
bool is_code_object_name(const fs::path& file, std::string_view arch) {
  constexpr std::size_t kChecksumDigits = 16;
  const std::string stem = file.stem().string();
  const std::string prefix = fmt::format("{}-", arch);
  return (file.extension() == ".hsaco" || file.extension() == ".cubin") && stem.starts_with(prefix) &&
         stem.size() == prefix.size() + kChecksumDigits &&
         stem.find_first_not_of("0123456789abcdef", prefix.size()) == std::string::npos;
}

/// Removes the architecture's code objects but those in `keep`, and whatever an interrupted writer left.
void remove_stale_files(const fs::path& folder, std::string_view arch, const std::set<fs::path>& keep) {
  for (const fs::path& file : files_in(folder)) {
    const bool unfinished = file.extension() == kUnfinishedExtension;
    const fs::path finished = unfinished ? file.stem() : file.filename();
    const bool stale = unfinished ? is_code_object_name(finished, arch) || finished == table_path({}, arch)
                                  : is_code_object_name(finished, arch) && !keep.contains(finished);
    std::error_code ignored;
    if (stale) fs::remove(file, ignored);
  }
}

bool is_already_written(const fs::path& folder, const CodeObject& object) {
  std::error_code error;
  const fs::path file = folder / object.file;
  return fs::file_size(file, error) == object.bytes.size() &&
         read_library_file(file, kMaxCodeObjectBytes) == object.bytes;
}

void write_code_object(const fs::path& folder, const CodeObject& object) {
  if (object.bytes.empty()) {
    read_code_object(folder, object);  // it must be there, and whole
  } else if (checksum(object.bytes) != object.checksum) {
    throw Error(ErrorKind::bad_library, "code object {} does not match its checksum", object.file);
  } else if (!is_already_written(folder, object)) {
    replace_file(folder / object.file, object.bytes);
  }
}

}  // namespace

CodeObject make_code_object(std::string_view arch, std::string_view extension, std::string bytes,
                            std::vector<std::string> entry_points) {
  const std::uint64_t sum = checksum(bytes);
  return {fmt::format("{}-{:016x}.{}", arch, sum, extension), sum, std::move(entry_points), std::move(bytes)};
}

std::vector<std::string> library_architectures(const fs::path& folder) {
  std::vector<std::string> architectures;
  for (const fs::path& file : files_in(folder)) {
    if (file.extension() == kTableExtension) architectures.push_back(file.stem().string());
  }
  std::ranges::sort(architectures);
  return architectures;
}

bool has_table(const fs::path& folder, std::string_view arch) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(table_path(folder, arch), ignored));
}

Table read_table(const fs::path& folder, std::string_view arch) {
  const fs::path file = table_path(folder, arch);
  if (std::error_code error; !fs::exists(file, error) && !error) {
    if (!fs::is_directory(folder, error)) {
      throw Error(ErrorKind::bad_library, "there is no library folder {}", folder.string());
    }
    std::string others;
    for (const std::string& other : library_architectures(folder)) others += fmt::format(" {}", other);
    throw Error(ErrorKind::bad_library, "{} has no table for {}{}{}", folder.string(), arch,
                others.empty() ? "" : ", only for", others);
  }
  const std::string bytes = read_library_file(file, kMaxTableBytes);
  try {
    Table table = decode_table(bytes);
    if (table.arch != arch) throw Error(ErrorKind::bad_library, "it was made for {}", table.arch);
    return table;
  } catch (const Error& error) {
    throw Error(ErrorKind::bad_library, "cannot use {}: {}", file.string(), error.what());
  }
}

std::string read_code_object(const fs::path& folder, const CodeObject& object) {
  const fs::path file = folder / object.file;
  std::string bytes = read_library_file(file, kMaxCodeObjectBytes);
  if (checksum(bytes) != object.checksum) {
    throw Error(ErrorKind::bad_library, "cannot use {}: it is damaged: its checksum is not the one in its table",
                file.string());
  }
  return bytes;
}

FolderReadLock::FolderReadLock(const fs::path& folder) {
  try {
    directory_ = std::make_shared<const OpenFile>(folder, O_RDONLY | O_DIRECTORY, ErrorKind::bad_library);
    directory_->mark_as_read();
  } catch (const Error&) {
    return;  // reading the table will say what is wrong
  }
}

FolderWriter::FolderWriter(fs::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw Error(ErrorKind::environment, "cannot create {}: {}", folder_.string(), error.message());
  directory_ = std::make_shared<const OpenFile>(folder_, O_RDONLY | O_DIRECTORY, ErrorKind::environment);
  directory_->lock();
}

void FolderWriter::write(const Table& table) const {
  const std::string encoded = encode_table(table);
  if (encoded.size() > kMaxTableBytes) {
    throw Error(ErrorKind::bad_input, "the table would pass the limit of {} MiB", kMaxTableBytes >> 20);
  }
  std::set<fs::path> old_files;
  for (const fs::path& file : files_in(folder_)) old_files.insert(file.filename());
  std::set<fs::path> needed_files;
  try {
    for (const CodeObject& object : table.code_objects) {
      write_code_object(folder_, object);
      needed_files.insert(object.file);
    }
    directory_->flush();
    replace_file(table_path(folder_, table.arch), encoded);
  } catch (...) {
    remove_stale_files(folder_, table.arch, old_files);
    throw;
  }
  directory_->flush();
  // A running program may have yet to load the old table's code. One that starts from now on reads the new table.
  if (directory_->is_marked_as_read()) needed_files.merge(old_files);
  remove_stale_files(folder_, table.arch, needed_files);
}

void write_library(const fs::path& folder, const Table& table) { FolderWriter(folder).write(table); }

}  // namespace gemmsmith
