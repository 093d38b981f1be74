#include "emulator/rules.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace gemmsmith::emu {

Enforcement::Policy Enforcement::policy_for(std::string_view kernel, const Metadata& metadata) {
  if (const char* setting = std::getenv("GEMMSMITH_EMU_RULES"); setting != nullptr && *setting != '\0') {
    const std::string_view word = setting;
    if (word == "stop") return Policy::stop;
    if (word == "warn") return Policy::warn;
    fail<Fault::Kind::bad_launch>("GEMMSMITH_EMU_RULES is '{}', and must be 'stop' or 'warn'", word);
  }
  // Tensile's generated and hand-written kernels, and C++ names, which AITER's assembly has too.
  constexpr std::string_view kVendorPrefixes[] = {"Cijk_", "Custom_Cijk_", "_Z"};
  const auto starts_with = [&](std::string_view prefix) { return kernel.starts_with(prefix); };
  return metadata.has_language || std::ranges::any_of(kVendorPrefixes, starts_with) ? Policy::warn : Policy::stop;
}

void Enforcement::warn(Rule rule, const std::string& cause) const {
  if ((warned_.fetch_or(bit(rule)) & bit(rule)) != 0) return;
  const std::string place = cause.starts_with(kernel_) ? "" : kernel_ + ": ";
  fmt::print(stderr, "gemmsmith emulator: warning: {}{}\n", place, cause);
}

}  // namespace gemmsmith::emu
