#pragma once

#include "generator/config/config_builder.hpp"
#include "generator/config/text_reader.hpp"

namespace gemmsmith::config {

/// Recognises the format by the text's start, and reads it.
Config read_any_format(TextReader& reader, const Target& target);

}  // namespace gemmsmith::config
