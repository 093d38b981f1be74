#include "generator/files.hpp"

#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <thread>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

struct LiveDirectories {
  std::mutex mutex;
  std::set<std::filesystem::path> paths;
};

LiveDirectories& live_directories() {
  static auto* const live = new LiveDirectories;  // never destroyed, as a signal may come during exit
  return *live;
}

sem_t interrupted;
std::atomic<int> interrupting_signal = 0;

/// A handler may do almost nothing, so it wakes a thread.
void on_interrupt(int signal) {
  interrupting_signal = signal;
  sem_post(&interrupted);
}

void clean_up_after_interrupt() {
  while (sem_wait(&interrupted) != 0) continue;
  // The lock is never given back: other threads stop at their next use of a directory.
  const std::scoped_lock lock(live_directories().mutex);
  for (const std::filesystem::path& path : live_directories().paths) {
    // An assembler may still be adding files.
    constexpr int kMostAttempts = 100;
    std::error_code error;
    for (int attempt = 0; attempt == 0 || (error && attempt < kMostAttempts); ++attempt) remove_all(path, error);
  }
  std::signal(interrupting_signal, SIG_DFL);
  std::raise(interrupting_signal);
}

}  // namespace

std::string read_file(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw Error(ErrorKind::environment, "cannot read {}: {}", file.string(), std::strerror(errno));
  std::ostringstream contents;
  contents << stream.rdbuf();
  return std::move(contents).str();
}

void write_file(const std::filesystem::path& file, std::string_view contents) {
  std::ofstream stream(file, std::ios::binary);
  stream << contents;
  stream.close();
  if (!stream) throw Error(ErrorKind::environment, "cannot write {}: {}", file.string(), std::strerror(errno));
}

TemporaryDirectory::TemporaryDirectory() {
  const char* parent = std::getenv("TMPDIR");
  std::string pattern =
      std::filesystem::absolute(parent == nullptr || *parent == '\0' ? "/tmp" : parent) / "gemmsmith-XXXXXX";
  const std::scoped_lock lock(live_directories().mutex);
  if (mkdtemp(pattern.data()) == nullptr) {
    throw Error(ErrorKind::environment, "cannot create the temporary folder {}: {}", pattern, std::strerror(errno));
  }
  path_ = pattern;
  live_directories().paths.insert(path_);
}

TemporaryDirectory::~TemporaryDirectory() {
  const std::scoped_lock lock(live_directories().mutex);
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  live_directories().paths.erase(path_);
}

void TemporaryDirectory::remove_all_on_interrupt() {
  sem_init(&interrupted, 0, 0);
  std::thread(clean_up_after_interrupt).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, on_interrupt) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
}

}  // namespace gemmsmith
