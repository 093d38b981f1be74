#include "generator/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOutputFile = "output.txt";
constexpr std::size_t kQuotedOutputBytes = 2000;

bool is_executable(const fs::path& file) {
  std::error_code ignored;
  return access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file, ignored);
}

}  // namespace

std::optional<fs::path> find_program(const std::vector<std::string>& candidates) {
  const char* search_path = std::getenv("PATH");
  for (const std::string& candidate : candidates) {
    if (candidate.find('/') != std::string::npos) {
      if (is_executable(candidate)) return fs::absolute(candidate);
      continue;
    }
    std::istringstream folders(search_path == nullptr ? "" : search_path);
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (const fs::path file = fs::path(folder) / candidate; is_executable(file)) return fs::absolute(file);
    }
  }
  return std::nullopt;
}

void write_file(const fs::path& file, std::string_view contents) {
  std::ofstream stream(file, std::ios::binary);
  stream << contents;
  stream.close();
  if (!stream) throw Error(ErrorKind::environment, "cannot write {}: {}", file.string(), std::strerror(errno));
}

Workshop::Workshop() {
  const char* parent = std::getenv("TMPDIR");
  std::string pattern = fs::absolute(parent == nullptr || *parent == '\0' ? "/tmp" : parent) / "gemmsmith-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw Error(ErrorKind::environment, "cannot create the temporary folder {}: {}", pattern, std::strerror(errno));
  }
  folder_ = pattern;
}

Workshop::~Workshop() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Workshop::write(std::string_view name, std::string_view contents) const { write_file(folder_ / name, contents); }

std::string Workshop::read(std::string_view name) const {
  const std::ifstream stream(folder_ / name, std::ios::binary);
  if (!stream) throw Error(ErrorKind::environment, "cannot read {}", (folder_ / name).string());
  std::ostringstream contents;
  contents << stream.rdbuf();
  return std::move(contents).str();
}

std::string Workshop::run(const fs::path& program, std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, kOutputFile, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error(ErrorKind::environment, "cannot run {}: {}", program.string(), std::strerror(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  std::string output = read(kOutputFile);
  if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) {
    throw Error(ErrorKind::environment, "{} failed:\n{}", program.string(), output.substr(0, kQuotedOutputBytes));
  }
  return output;
}

}  // namespace gemmsmith
