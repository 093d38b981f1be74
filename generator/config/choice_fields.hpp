#pragma once

#include <span>
#include <string>
#include <string_view>

#include "generator/config/config.hpp"

namespace gemmsmith::config {

/// One way to run a problem, as our YAML names it.
struct KernelChoice {
  KernelRequest request;
  LaunchOptions options;
};

/// A key of `search`, and of a winner.
struct ChoiceField {
  std::string_view name;
  void (*read)(KernelChoice& choice, std::string_view text);
  /// Empty if the choice leaves it open.
  std::string (*write)(const KernelChoice& choice);
};

/// One for each member of KernelRequest and LaunchOptions.
std::span<const ChoiceField> choice_fields();

}  // namespace gemmsmith::config
