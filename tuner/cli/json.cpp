#include "tuner/cli/json.hpp"

#include <fmt/core.h>

namespace gemmsmith {

std::string json_text(const Json& json) {
  // File names need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void print_json(const Json& json) { fmt::print("{}", json_text(json)); }

}  // namespace gemmsmith
