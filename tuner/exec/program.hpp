#pragma once

#include <span>
#include <string>

// Runs a user's program so that, to a shell or a batch system, this process seems to be that program.

namespace gemmsmith {

/// Replaces this process. If it cannot, it says why and exits with 126 or 127, as a shell does.
[[noreturn]] void become_program(std::span<const std::string> words);

/// Runs the program as a child, which gets the signals that are sent to this process. Gives its status from `waitpid`.
int supervise_program(std::span<const std::string> words);

/// Ends this process with the exit code or the signal in a status from `waitpid`.
[[noreturn]] void end_like(int wait_status);

}  // namespace gemmsmith
