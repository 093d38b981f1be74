#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace gemmsmith {

/// Prints a line to standard error.
void note(std::string_view message);

/// Such as `1 kernel` or `3 kernels`.
std::string counted(std::size_t count, std::string_view noun);
/// Such as `12.3 us` or `1.50 s`.
std::string format_seconds(double seconds);

/// Shows work that lasts on standard error, with its age, until it is destroyed: one line that is rewritten on a
/// terminal, else a line now and then.
class Progress {
 public:
  explicit Progress(std::string activity);

  /// Any thread may call it.
  void update(std::size_t done, std::size_t total, std::string_view detail = {});

 private:
  void show_until(const std::stop_token& stop);

  const std::string activity_;
  std::mutex mutex_;
  std::string state_;
  std::jthread printer_;
};

}  // namespace gemmsmith
