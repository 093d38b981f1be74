#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generator/config/yaml.hpp"

/// The maps of our YAML, whatever their keys mean: spelling, repeats, and lists that multiply out.
namespace gemmsmith::config {

/// A map's entries, each key being one of `valid`, in that spelling, and there once.
class Keys {
 public:
  Keys(const yaml::Node& map, std::string_view what, std::span<const std::string_view> valid);

  const std::vector<yaml::Entry>& entries() const { return entries_; }
  const yaml::Entry* find(std::string_view key) const;
  /// The key's value, or the items of its list. None if it is absent or blank.
  std::vector<const yaml::Node*> values(std::string_view key) const;

 private:
  std::vector<yaml::Entry> entries_;
};

/// The one or more values of a key.
std::vector<const yaml::Node*> alternatives(const yaml::Entry& entry);
/// How many rows a map's lists multiply out to.
double combinations(std::span<const yaml::Entry> entries);

/// `n: 128,256` may be a list without its brackets, or one number, so it throws. Only the likes of `8,192` pass as a
/// number, and then it returns a note.
std::optional<std::string> check_separators(const yaml::Node& map);

/// Calls `parse` on a scalar's text.
template <class Parse>
auto parsed(const yaml::Node& node, std::string_view what, const Parse& parse) {
  const std::string_view text = node.text(what);
  return located(node.location, [&] { return parse(text); });
}

/// Visits every combination of the entries' values, the last entry changing fastest.
template <class Row, class Set, class Visit>
void multiply_out(std::span<const yaml::Entry> entries, Row row, const Set& set, const Visit& visit) {
  if (entries.empty()) return visit(row);
  const yaml::Entry& entry = entries.front();
  for (const yaml::Node* value : alternatives(entry)) {
    parsed(*value, entry.key, [&](std::string_view text) { set(row, entry.key, text); });
    multiply_out(entries.subspan(1), row, set, visit);
  }
}

}  // namespace gemmsmith::config
