#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

namespace gemmsmith::bench {

/// Gives the work the words of the command line, and turns its exception into a message and an exit status.
inline int run_command(int argc, char** argv, void (*work)(const std::vector<std::string>&)) {
  try {
    work({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}

}  // namespace gemmsmith::bench
