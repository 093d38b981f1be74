#include "generator/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "generator/files.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

namespace fs = std::filesystem;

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

std::string run_program(const fs::path& program, std::vector<std::string> arguments, const fs::path& directory) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const TemporaryDirectory capture;
  const fs::path output_file = capture / "output.txt";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error(ErrorKind::environment, "cannot run {}: {}", program.string(), std::strerror(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  std::string output = read_file(output_file);
  if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) {
    throw Error(ErrorKind::environment, "{} failed:\n{}", program.string(), output.substr(0, kQuotedOutputBytes));
  }
  return output;
}

}  // namespace gemmsmith
