#pragma once

#include "generator/config/config_builder.hpp"
#include "generator/config/text_reader.hpp"
#include "generator/config/yaml.hpp"

namespace gemmsmith::config {

/// Any mix of the lines that `parse_log_line` takes. Other lines, and calls that cannot be tuned, are counted in notes.
Config read_log(TextReader& reader, const Target& target);

/// A profile that was saved again by a YAML tool, so that its calls are no longer one to a line.
bool is_profile(const yaml::Node& document);
Config read_profile(const yaml::Node& document, const Target& target);

/// Whether the line names the columns m, n and k.
bool is_csv_header(std::string_view line);
/// People write these, so a bad row is an error.
Config read_csv(TextReader& reader, const Target& target);

}  // namespace gemmsmith::config
