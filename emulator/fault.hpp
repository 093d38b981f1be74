#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace gemmsmith::emu {

/// Something that hardware would get wrong, or that the emulator cannot vouch for.
class Fault : public std::runtime_error {
 public:
  enum class Kind { broken_rule, bad_address, bad_launch, bad_code_object };

  Fault(Kind kind, const std::string& report) : std::runtime_error(report), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

template <Fault::Kind kKind = Fault::Kind::broken_rule, typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<const Args&...> cause, const Args&... args) {
  throw Fault(kKind, fmt::format(cause, args...));
}

}  // namespace gemmsmith::emu
