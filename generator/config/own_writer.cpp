#include <fmt/core.h>

#include <map>
#include <tuple>

#include "generator/config/choice_fields.hpp"
#include "generator/config/config.hpp"
#include "generator/config/problem_fields.hpp"
#include "generator/config/words.hpp"

namespace gemmsmith {
namespace config {
namespace {

std::string types_text(const GemmTypes& types, std::optional<Fp8Encoding> plain_fp8) {
  const auto spell = [&](DataType type) {
    for (const std::string_view plain : {"f8", "bf8"}) {
      if (plain_fp8 && parse_data_type(plain, *plain_fp8) == type) return plain;
    }
    return name(type);
  };
  std::string text(spell(types.a));
  if (types.b != types.a) text += fmt::format(",{}", spell(types.b));
  if (types.d != types.a || bits_of(types.a) <= 8) text += fmt::format(":{}", spell(types.d));
  return text;
}

/// `, tile: 64x64x32, waves: 2x2`
std::string choice_text(const KernelChoice& choice) {
  std::string text;
  for (const ChoiceField& field : choice_fields()) {
    if (const std::string value = field.write(choice); !value.empty())
      text += fmt::format(", {}: {}", field.name, value);
  }
  return text;
}

std::string list_text(std::string_view key, const std::vector<int>& values) {
  std::string text;
  for (const int value : values) text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  return values.empty() ? "" : fmt::format("      - {{{}: [{}]}}\n", key, text);
}

std::string search_text(const ProblemGroup& group) {
  std::string rows;
  for (const KernelRequest& request : group.requests) {
    if (const std::string keys = choice_text({request}); !keys.empty())
      rows += fmt::format("      - {{{}}}\n", keys.substr(2));
  }
  rows += list_text("split_k", group.split_k) + list_text("tile_group", group.tile_group);
  return rows.empty() ? "" : "    search:\n" + rows;
}

std::string winner_text(const KnownWinner& winner) {
  std::string text = fields_text({winner.problem, winner.calls});
  for (std::size_t index = 0; winner.largest && index < winner.largest->size(); ++index) {
    const std::int64_t size = winner.largest->at(index);
    text += fmt::format(", {}: {}", kLargestSizeKeys[index], size == kMaxExtent ? "any" : std::to_string(size));
  }
  text += choice_text({winner.request, winner.options});
  if (winner.seconds > 0) text += fmt::format(", us: {:.6g}", winner.seconds * 1e6);
  if (winner.untuned_seconds > 0) text += fmt::format(", untuned_us: {:.6g}", winner.untuned_seconds * 1e6);
  return text;
}

/// A group takes one item of `problems` for each conjugation, and for each source of winners.
std::string group_text(const ProblemGroup& group, std::optional<Fp8Encoding> plain_fp8) {
  std::map<std::pair<std::string, std::string>, std::string> rows;  // by trans, and by the lines above the rows
  for (const WeightedProblem& weighted : group.problems) {
    rows[{transposes_text(weighted.problem), "    sizes:\n"}] += fmt::format("      - {{{}}}\n", fields_text(weighted));
  }
  for (const KnownWinner& winner : group.winners) {
    std::string heading = fmt::format("    origin: {}\n", name(winner.origin));
    if (!winner.device.empty()) heading += fmt::format("    device: {}\n", yaml_string(winner.device));
    rows[{transposes_text(winner.problem), heading + "    sizes:\n"}] +=
        fmt::format("      - {{{}}}\n", winner_text(winner));
  }
  if (rows.empty()) rows[{std::string(transposes(group.type)), ""}];

  const std::string common = (group.nearest ? "    nearest: true\n" : "") + search_text(group);
  std::string text;
  for (const auto& [key, lines] : rows) {
    text += fmt::format("  - types: {}\n    trans: {}\n{}{}{}", types_text(group.type.types, plain_fp8), key.first,
                        common, key.second, lines);
  }
  return text;
}

}  // namespace
}  // namespace config

std::string write_config(const Config& config, std::optional<Fp8Encoding> plain_fp8) {
  std::string text = "problems:\n";
  for (const ProblemGroup& group : config.groups) text += config::group_text(group, plain_fp8);
  return text;
}

}  // namespace gemmsmith
