// Runs the gemmsmith command as users do, on the emulator.
#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <sstream>

#include "tests/support/files.hpp"

namespace gemmsmith {

inline constexpr std::string_view kConfig = R"(problems:
  - types: f16
    trans: TN
    sizes: [{m: 4100, n: [1, 70, 333, 1000], k: 2001}, {m: 40, n: 24, k: 30000}]
    search: {tile: [32x32x64, 64x32x64, 64x64x64]}
)";

inline std::filesystem::path program() { return test::build_dir() / "bin/gemmsmith"; }

struct Ended {
  int status;
  std::string output, errors;
};

class Command : public testing::Test {
 protected:
  Command() { scratch.write("config.yaml", kConfig); }

  /// Runs in the scratch folder. Spaces part the words, `~` is a space within one, and leading NAME=VALUE words are the
  /// environment.
  pid_t start(const std::string& line) const {
    std::vector<std::string> words{"env", "GEMMSMITH_DEVICE=emu:gfx942",
                                   "GEMMSMITH_LIBRARY=", "TMPDIR=" + scratch.path().string()};
    std::istringstream stream(line);
    bool in_environment = true;
    for (std::string word; stream >> word;) {
      if (in_environment && word.find('=') == std::string::npos) {
        in_environment = false;
        words.push_back(program());
      }
      std::ranges::replace(word, '~', ' ');
      words.push_back(word);
    }
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, scratch.path().c_str());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "errors", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    if (posix_spawnp(&child, "env", &actions, nullptr, arguments.data(), environ) != 0) throw std::runtime_error(line);
    posix_spawn_file_actions_destroy(&actions);
    return child;
  }

  Ended finish(pid_t child) const {
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), file("output"), file("errors")};
  }

  std::string succeed(const std::string& line) const {
    const Ended ended = finish(start(line));
    EXPECT_EQ(ended.status, 0) << line << '\n' << ended.errors;
    return ended.output;
  }

  /// What a command that succeeds prints to standard error.
  std::string notes_of(const std::string& line) const {
    succeed(line);
    return file("errors");
  }

  void expect_failure(const std::string& line, int status, const std::string& message) const {
    const Ended ended = finish(start(line));
    EXPECT_EQ(ended.status, status) << line;
    EXPECT_THAT(ended.errors, testing::HasSubstr(message)) << line;
  }

  std::string file(const std::string& name) const { return test::read_text(scratch / name); }

  test::ScratchDir scratch;
};

}  // namespace gemmsmith
