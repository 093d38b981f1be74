#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace gemmsmith {

/// A value for `--json`. It keeps the JSON library, which is slow to compile, out of the commands.
struct Json {
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;

  Json() = default;
  Json(bool flag) : value(flag) {}
  Json(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Json(double number) : value(number) {}
  Json(const char* text) : value(std::string(text)) {}
  Json(std::string_view text) : value(std::string(text)) {}
  Json(std::string text) : value(std::move(text)) {}
  Json(Array elements) : value(std::move(elements)) {}
  Json(Object members) : value(std::move(members)) {}

  std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, Array, Object> value;
};

/// Indented, with a final newline.
std::string to_string(const Json& json);
/// To standard output.
void print_json(const Json& json);

}  // namespace gemmsmith
