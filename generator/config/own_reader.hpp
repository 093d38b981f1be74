#pragma once

#include "generator/config/config_builder.hpp"
#include "generator/config/yaml.hpp"

namespace gemmsmith::config {

/// Reads our own YAML, as docs/config.md describes it.
Config read_own_yaml(std::span<const yaml::Node* const> documents, const Target& target);

}  // namespace gemmsmith::config
