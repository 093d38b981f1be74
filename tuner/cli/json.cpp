#include "tuner/cli/json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace gemmsmith {
namespace {

struct ToLibraryJson {
  nlohmann::ordered_json operator()(const auto& scalar) const { return scalar; }
  nlohmann::ordered_json operator()(const Json::Array& elements) const {
    auto array = nlohmann::ordered_json::array();
    for (const Json& element : elements) array.push_back(std::visit(*this, element.value));
    return array;
  }
  nlohmann::ordered_json operator()(const Json::Object& members) const {
    auto object = nlohmann::ordered_json::object();
    for (const auto& [key, member] : members) object[key] = std::visit(*this, member.value);
    return object;
  }
};

}  // namespace

std::string to_string(const Json& json) {
  // File names need not be UTF-8.
  return std::visit(ToLibraryJson{}, json.value).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

void print_json(const Json& json) { fmt::print("{}", to_string(json)); }

}  // namespace gemmsmith
