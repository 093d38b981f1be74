#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace gemmsmith {

/// Prints a line to standard error.
void note(std::string_view message);

/// Such as `1 kernel` or `3 kernels`.
std::string counted(std::size_t count, std::string_view noun);
/// Such as `12.3 us` or `1.50 s`.
std::string format_seconds(double seconds);

/// Shows long work on standard error: one line that is rewritten on a terminal, else a line now and then.
class Progress {
 public:
  explicit Progress(std::string activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::size_t done, std::size_t total, std::string_view detail = {});

 private:
  std::string activity_;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace gemmsmith
