#include "generator/config/own_reader.hpp"

#include <algorithm>
#include <utility>

#include "generator/config/choice_fields.hpp"
#include "generator/config/limits.hpp"
#include "generator/config/own_maps.hpp"
#include "generator/config/problem_fields.hpp"

namespace gemmsmith::config {
namespace {

using yaml::Entry;
using yaml::Node;

constexpr std::string_view kFileKeys[] = {"problems"};
constexpr std::string_view kGroupKeys[] = {"types", "trans", "sizes", "search", "nearest", "arch", "origin", "device"};

void set_choice_field(KernelChoice& choice, std::string_view key, std::string_view text) {
  std::ranges::find(choice_fields(), key, &ChoiceField::name)->read(choice, text);
}

void check_winner(const KernelRequest& request, const Location& location) {
  if (!request.fallback && request.assembly.empty()) {
    if (request.tile) return;
    throw location.error("a size that names its winner needs a 'tile'; choices to try belong under 'search'");
  }
  if (request == KernelRequest{.type = request.type, .fallback = true} ||
      request == KernelRequest{.type = request.type, .assembly = request.assembly}) {
    return;
  }
  throw location.error("'{}' names a whole kernel, so only split_k and tile_group go with it",
                       request.fallback ? "fallback" : "assembly");
}

std::vector<std::string_view> search_keys() {
  std::vector<std::string_view> keys;
  for (const ChoiceField& field : choice_fields()) keys.push_back(field.name);
  return keys;
}

std::vector<std::string_view> size_keys() {
  std::vector<std::string_view> keys = search_keys();
  keys.insert(keys.end(), field_names().begin(), field_names().end());
  keys.insert(keys.end(), std::begin(kLargestSizeKeys), std::end(kLargestSizeKeys));
  keys.insert(keys.end(), {"groups", "us", "untuned_us"});
  return keys;
}

/// Every list in a size gives alternatives, but that of `groups`.
std::vector<Entry> without_groups(const Keys& keys) {
  std::vector<Entry> entries(keys.entries().begin(), keys.entries().end());
  std::erase_if(entries, [](const Entry& entry) { return entry.key == "groups"; });
  return entries;
}

std::vector<std::int64_t> read_group_sizes(const Entry& entry) {
  if (!entry.value->is_list()) {
    throw entry.location.error(
        "groups must list each group's size in brackets, as [5, 0, 130]; their number is 'batch'");
  }
  std::vector<std::int64_t> sizes;
  for (const Node* size : alternatives(entry)) sizes.push_back(size->integer("a group's size", 0, kMaxExtent));
  return sizes;
}

/// A row of `sizes`. It is a known winner if it says anything beyond its problem.
struct Size {
  ProblemFields fields;
  KernelChoice choice;
  double seconds = 0, untuned_seconds = 0;
  GemmSizes largest{};  // 0 where it is not given
  bool is_winner = false;
};

std::optional<GemmSizes> largest_sizes(const Size& size, const Problem& problem, const Location& location) {
  if (size.largest == GemmSizes{}) return std::nullopt;
  GemmSizes largest = sizes_of(problem);
  for (std::size_t index = 0; index < largest.size(); ++index) {
    if (size.largest[index] == 0) continue;
    if (size.largest[index] < largest[index])
      throw location.error("{} is below its range's start", kLargestSizeKeys[index]);
    largest[index] = size.largest[index];
  }
  return largest;
}

void set_size_field(Size& size, std::string_view key, std::string_view text) {
  constexpr double kMicroseconds = 1e6;
  if (const std::optional<Field> field = find_field(key)) return size.fields.set(*field, text);
  size.is_winner = true;
  if (key == "us" || key == "untuned_us") {
    (key == "us" ? size.seconds : size.untuned_seconds) = parse_amount(key, text) / kMicroseconds;
  } else if (const std::optional<std::size_t> index = find_word(key, kLargestSizeKeys)) {
    size.largest.at(*index) = same_word(text, "any") ? kMaxExtent : parse_integer(key, text, 1, kMaxExtent);
  } else {
    set_choice_field(size.choice, key, text);
  }
}

std::vector<Transposes> read_transposes(const Entry& entry) {
  std::vector<Transposes> all;
  for (const Node* value : alternatives(entry)) {
    if (same_word(value->text("trans"), "all")) {
      for (const std::string_view text : {"NN", "NT", "TN", "TT"}) all.push_back(parse_transposes(text));
    } else {
      all.push_back(parsed(*value, "trans", parse_transposes));
    }
  }
  return all;
}

class OwnReader {
 public:
  explicit OwnReader(const Target& target) : target_(target) {}

  void read_document(const Node& document) {
    const Keys keys(document, "the file", kFileKeys);
    if (keys.values("problems").empty()) throw document.location.error("'problems' lists no problem");
    for (const Node* group : keys.values("problems")) read_entry(*group);
  }

  Config finish() && { return std::move(builder_).finish(); }

 private:
  /// One item of `problems`, which makes a group for each of its types and transposes.
  void read_entry(const Node& node) {
    const Keys keys(node, "a problem", kGroupKeys);
    for (const std::string_view required : {"types", "trans"}) {
      if (keys.find(required) == nullptr) throw node.location.error("this problem has no '{}'", required);
    }
    if (!is_for_target(keys)) return;
    const std::vector<GemmTypes> all_types = read_types(*keys.find("types"));
    const std::vector<Transposes> transposes = read_transposes(*keys.find("trans"));
    spend(keys, static_cast<double>(all_types.size() * transposes.size()), node.location);
    for (const GemmTypes& types : all_types) {
      for (const Transposes trans : transposes) builder_.add(read_group(node, keys, types, trans));
    }
  }

  bool is_for_target(const Keys& keys) {
    bool listed = keys.values("arch").empty();
    for (const Node* value : keys.values("arch")) {
      listed |= parsed(*value, "arch", [](std::string_view text) { return parse_architecture(text); }) ==
                target_.hardware.arch;
    }
    if (!listed) builder_.note(fmt::format("problems whose 'arch' is not {} are skipped", target_.hardware.arch));
    return listed;
  }

  static std::string_view parse_architecture(std::string_view text) {
    std::vector<std::string_view> known;
    for (const Hardware& hardware : known_hardware()) known.push_back(hardware.arch);
    return known[choose("arch", text, known)];
  }

  std::vector<GemmTypes> read_types(const Entry& entry) const {
    std::vector<GemmTypes> all;
    for (const Node* value : alternatives(entry)) {
      if (!same_word(value->text("types"), "all")) {
        all.push_back(
            parsed(*value, "types", [&](std::string_view text) { return parse_types(text, target_.plain_fp8()); }));
      } else if (target_.all_types.empty()) {
        throw value->location.error("'types: all' needs an architecture to be chosen");
      } else {
        all.insert(all.end(), target_.all_types.begin(), target_.all_types.end());
      }
    }
    return all;
  }

  void note_separators(const Node& map) {
    const std::optional<std::string> doubt = check_separators(map);
    if (doubt && !std::exchange(has_noted_separators_, true)) builder_.note(*doubt);
  }

  void spend(const Keys& keys, double groups, const Location& location) {
    groups_.spend(groups, location);
    for (const Node* size : keys.values("sizes")) {
      note_separators(*size);
      problems_.spend(groups * combinations(without_groups(Keys(*size, "a size", size_keys_))), size->location);
    }
    for (const Node* search : keys.values("search")) {
      candidates_.spend(groups * combinations(Keys(*search, "search", search_keys_).entries()), search->location);
      note_separators(*search);
    }
  }

  ProblemGroup read_group(const Node& node, const Keys& keys, const GemmTypes& types, Transposes trans) const {
    ProblemGroup group{.type = {types, trans.a != Transpose::plain, trans.b != Transpose::plain},
                       .location = node.location.text()};
    for (const Node* search : keys.values("search")) read_search(*search, group);
    if (const Entry* nearest = keys.find("nearest")) group.nearest = nearest->value->boolean("nearest");

    KnownWinner common;
    if (const Entry* origin = keys.find("origin")) {
      common.origin = static_cast<Origin>(
          parsed(*origin->value, "origin", [](std::string_view text) { return choose("origin", text, kOriginNames); }));
    }
    if (const Entry* device = keys.find("device")) common.device = read_device(*device->value);
    if (common.origin == Origin::measured && common.device.empty()) {
      throw keys.find("origin")->location.error("measured winners need the 'device' that they were measured on");
    }
    for (const Node* size : keys.values("sizes")) read_size(*size, common, trans, group);
    return group;
  }

  static std::string read_device(const Node& node) {
    const std::string_view name = node.text("device");
    if (name.size() > kMaxNameBytes || std::ranges::any_of(name, [](unsigned char letter) { return letter < ' '; })) {
      throw node.location.error("device must be one line of at most {} bytes", kMaxNameBytes);
    }
    return std::string(name);
  }

  void read_search(const Node& node, ProblemGroup& group) const {
    const Keys keys(node, "search", search_keys_);
    multiply_out(keys.entries(), KernelChoice{{group.type}}, set_choice_field, [&](const KernelChoice& choice) {
      // A whole kernel takes no parameters, so it is one more candidate beside those that the other keys give.
      KernelRequest request = choice.request;
      if (std::exchange(request.fallback, false)) group.requests.push_back({.type = group.type, .fallback = true});
      if (!request.assembly.empty())
        group.requests.push_back({.type = group.type, .assembly = std::exchange(request.assembly, {})});
      if (request != KernelRequest{group.type}) group.requests.push_back(request);
      if (keys.find("split_k") != nullptr && choice.options.split_k != kOpenSplit)
        group.split_k.push_back(choice.options.split_k);
      if (keys.find("tile_group") != nullptr) group.tile_group.push_back(choice.options.tile_group);
    });
  }

  void read_size(const Node& node, const KnownWinner& common, Transposes trans, ProblemGroup& group) const {
    const Keys keys(node, "a size", size_keys_);
    const Entry* groups = keys.find("groups");
    const std::vector<std::int64_t> group_sizes =
        groups != nullptr ? read_group_sizes(*groups) : std::vector<std::int64_t>{};
    multiply_out(without_groups(keys), Size{.choice = {{group.type}}}, set_size_field, [&](Size size) {
      const WeightedProblem weighted = located(node.location, [&] {
        if (groups != nullptr) size.fields.set_groups(group_sizes);
        return size.fields.problem(group.type.types, trans);
      });
      if (!size.is_winner) return group.problems.push_back(weighted);
      check_winner(size.choice.request, node.location);
      group.winners.push_back({weighted.problem, size.choice.request, size.choice.options, common.origin, common.device,
                               size.seconds, size.untuned_seconds, weighted.calls,
                               largest_sizes(size, weighted.problem, node.location)});
    });
  }

  const Target& target_;
  const std::vector<std::string_view> search_keys_ = search_keys(), size_keys_ = size_keys();
  ConfigBuilder builder_;
  bool has_noted_separators_ = false;
  Allowance groups_{"combinations of types and transposes", kMaxGroups};
  Allowance problems_{"sizes", kMaxProblems};
  Allowance candidates_{"candidates", kMaxCandidates};
};

}  // namespace

Config read_own_yaml(std::span<const Node* const> documents, const Target& target) {
  OwnReader reader(target);
  for (const Node* document : documents) reader.read_document(*document);
  return std::move(reader).finish();
}

}  // namespace gemmsmith::config
