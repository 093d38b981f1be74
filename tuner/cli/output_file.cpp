#include "tuner/cli/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "logic/base/error.hpp"

namespace gemmsmith {

void write_output_file(const std::filesystem::path& file, std::string_view contents) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::is_directory(file, error)) throw Error(ErrorKind::bad_input, "{} is a folder, not a file", file.string());
  if (file.has_parent_path()) fs::create_directories(file.parent_path(), error);

  const bool in_place = fs::is_other(file, error);
  const fs::path target = !in_place && fs::exists(file, error) ? fs::canonical(file, error) : file;
  const fs::path unfinished = in_place ? file : fs::path(target) += fmt::format(".{}.partial", getpid());
  std::ofstream output(unfinished, std::ios::binary);
  output << contents;
  output.close();
  error = output ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!error && !in_place) fs::rename(unfinished, target, error);
  if (!error) return;
  if (std::error_code ignored; !in_place) fs::remove(unfinished, ignored);
  throw Error(ErrorKind::environment, "cannot write {}: {}", file.string(), error.message());
}

}  // namespace gemmsmith
