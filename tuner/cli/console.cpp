#include "tuner/cli/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace gemmsmith {
namespace {

using namespace std::chrono_literals;

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) != 0; }
const char* erase_line() { return errors_go_to_terminal() ? "\r\x1b[K" : ""; }

}  // namespace

void note(std::string_view message) { std::fputs(fmt::format("{}{}\n", erase_line(), message).c_str(), stderr); }

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_seconds(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.2f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.3f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

Progress::Progress(std::string activity)
    : activity_(std::move(activity)), next_update_(std::chrono::steady_clock::now() + 500ms) {}

Progress::~Progress() { std::fputs(erase_line(), stderr); }

void Progress::update(std::size_t done, std::size_t total, std::string_view detail) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_update_) return;
  const bool terminal = errors_go_to_terminal();
  next_update_ = now + (terminal ? 100ms : 5000ms);
  const std::string line = fmt::format("{}{}: {} of {}{}{}{}", erase_line(), activity_, done, total,
                                       detail.empty() ? "" : ", ", detail, terminal ? "" : "\n");
  std::fputs(line.c_str(), stderr);
}

}  // namespace gemmsmith
