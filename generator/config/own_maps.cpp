#include "generator/config/own_maps.hpp"

#include <algorithm>
#include <ranges>

#include "generator/config/limits.hpp"

namespace gemmsmith::config {

using yaml::Entry;
using yaml::Node;

Keys::Keys(const Node& map, std::string_view what, std::span<const std::string_view> valid)
    : entries_(map.entries(what)) {
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->value->is_null() && entry->key.find(':') != std::string_view::npos) {
      throw entry->location.error("{} needs a space after its ':'", quote(entry->key));
    }
    entry->key = valid[located(entry->location, [&] { return choose("key", entry->key, valid); })];
    if (const auto first = std::ranges::find(entries_.begin(), entry, entry->key, &Entry::key); first != entry) {
      throw entry->location.error("'{}' is already given on line {}", entry->key, first->location.line);
    }
  }
}

const Entry* Keys::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  return entry == entries_.end() ? nullptr : &*entry;
}

std::vector<const Node*> Keys::values(std::string_view key) const {
  const Entry* entry = find(key);
  return entry == nullptr || entry->value->is_null() ? std::vector<const Node*>{} : entry->value->one_or_many();
}

std::vector<const Node*> alternatives(const Entry& entry) {
  std::vector<const Node*> values = entry.value->one_or_many();
  if (entry.value->is_null() || values.empty()) throw entry.location.error("{} has no value", entry.key);
  for (const Node* value : values) {
    if (values.size() > 1 && value->scalar.size() == 3 && value->scalar.starts_with('0')) {
      throw value->location.error("{} lists {}: a comma ends an item here, so write 1024 and not 1,024", entry.key,
                                  quote(value->scalar));
    }
  }
  return values;
}

double combinations(std::span<const Entry> entries) {
  double count = 1;
  for (const Entry& entry : entries) count *= static_cast<double>(alternatives(entry).size());
  return count;
}

std::optional<std::string> check_separators(const Node& map) {
  std::optional<std::string> doubt;
  for (const auto& [key, value, location] : map.entries("a size")) {
    const std::string_view text = value->scalar;
    const std::size_t first = text.find_first_of(", ");
    if (first == std::string_view::npos || text.find_first_not_of("0123456789, ") != std::string_view::npos) continue;
    std::vector<std::string_view> items = split(text, text[first]);
    std::erase(items, "");
    const auto is_thousands = [](std::string_view item) { return item.size() == 3; };
    const bool could_be_a_number = first <= 3 && text.find(", ") == std::string_view::npos &&
                                   std::ranges::all_of(items | std::views::drop(1), is_thousands);
    if (could_be_a_number && !has_doubtful_separators(text)) continue;
    if (!could_be_a_number || first == 3 || items.size() > 2) {
      throw location.error("{} is {}: write a list in brackets, as [{}], and one number without separators", key,
                           quote(text), joined(items).substr(0, kMaxNameBytes));
    }
    doubt = fmt::format("{}: {} is {}, which is read as one number; a list needs brackets", location.text(), key,
                        quote(text));
  }
  return doubt;
}

}  // namespace gemmsmith::config
