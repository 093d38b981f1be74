#include "tuner/exec/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <vector>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

std::atomic<pid_t> supervised = 0;

/// The terminal sends its signals to the child as well, except that a hang-up goes to the session's leader alone.
void pass_signal_on(int signal, siginfo_t* received, void* /*context*/) {
  const bool is_from_a_process = received->si_code <= 0;
  const pid_t child = supervised;
  if (child != 0 && (is_from_a_process || (signal == SIGHUP && getsid(0) == getpid()))) kill(child, signal);
}

}  // namespace

void become_program(std::span<const std::string> words) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  const int cause = errno;
  fmt::print(stderr, "gemmsmith: cannot run {}: {}\n", words.front(), std::strerror(cause));
  _exit(cause == ENOENT ? 127 : 126);
}

int supervise_program(std::span<const std::string> words) {
  const auto inherited_handler = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, there is no status to wait for
  std::array<int, 2> gate{};
  const pid_t child = pipe2(gate.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw Error(ErrorKind::environment, "cannot start {}: {}", words.front(), std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that cannot be passed on
    std::signal(SIGCHLD, inherited_handler);
    // The parent closes the gate's other end once it is ready to pass signals on.
    close(gate[1]);
    [[maybe_unused]] const ssize_t ended = read(gate[0], &gate[1], 1);
    become_program(words);
  }

  supervised = child;
  struct sigaction action{};
  action.sa_sigaction = pass_signal_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGWINCH}) {
    sigaction(signal, &action, nullptr);
  }
  for (const int end : gate) close(end);
  int status = 0;
  waitpid(child, &status, 0);
  supervised = 0;
  return status;
}

void end_like(int wait_status) {
  std::fflush(nullptr);
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core{};  // ours would overwrite the program's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(128 + signal);  // the first process of a container cannot be killed from within
}

}  // namespace gemmsmith
