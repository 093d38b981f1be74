#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace gemmsmith {

/// A value for `--json`. Its members keep the order in which they were added.
using Json = nlohmann::ordered_json;

/// Indented, with a final newline.
std::string json_text(const Json& json);
/// To standard output.
void print_json(const Json& json);

}  // namespace gemmsmith
