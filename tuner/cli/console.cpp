#include "tuner/cli/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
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
    : activity_(std::move(activity)), printer_([this](const std::stop_token& stop) { show_until(stop); }) {}

void Progress::update(std::size_t done, std::size_t total, std::string_view detail) {
  const std::scoped_lock lock(mutex_);
  state_ = fmt::format(": {} of {}{}{}", done, total, detail.empty() ? "" : ", ", detail);
}

void Progress::show_until(const std::stop_token& stop) {
  const bool terminal = errors_go_to_terminal();
  const auto start = std::chrono::steady_clock::now();
  std::condition_variable_any sleeper;
  std::unique_lock lock(mutex_);
  for (auto pause = 1000ms; !sleeper.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });
       pause = terminal ? 200ms : 5000ms) {
    const auto seconds = (std::chrono::steady_clock::now() - start) / 1s;
    std::fputs(fmt::format("{}{}{} ({} s){}", erase_line(), activity_, state_, seconds, terminal ? "" : "\n").c_str(),
               stderr);
  }
  std::fputs(erase_line(), stderr);
}

}  // namespace gemmsmith
