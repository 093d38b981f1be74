#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace gemmsmith {

/// Decides the command's exit status and the C API's status code.
enum class ErrorKind {
  bad_input,     // a malformed file, argument or descriptor
  unsupported,   // well formed, but this target or library cannot do it
  bad_library,   // a missing, damaged or newer table or code object
  environment,   // no such device, no assembler, a full disk
  device,        // a load, allocation or launch failed
  wrong_result,  // verification failed
};

class Error : public std::runtime_error {
 public:
  template <class... Args>
  Error(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace gemmsmith
