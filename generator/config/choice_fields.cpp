#include "generator/config/choice_fields.hpp"

#include <algorithm>
#include <vector>

#include "generator/config/words.hpp"

namespace gemmsmith::config {
namespace {

/// Far above any that a back end takes, which then says why. It keeps their arithmetic within an int.
constexpr int kLargestDimension = 4096;
constexpr int kLargestOption = 65535;

int parse_count(std::string_view what, std::string_view text, int least, int most) {
  return static_cast<int>(parse_integer(what, text, least, most));
}

/// Reads such as `2x4`, with two to `most` numbers.
std::vector<int> parse_dimensions(std::string_view what, std::string_view text, std::size_t most,
                                  std::string_view example) {
  constexpr std::string_view kTimesSign = "\xC3\x97";
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find(kTimesSign, at)) != std::string::npos;)
    plain.replace(at, kTimesSign.size(), " x");
  for (char& letter : plain) letter = letter == 'X' || letter == '*' ? 'x' : letter;

  const std::vector<std::string_view> pieces = split(plain, 'x');
  if (pieces.size() < 2 || pieces.size() > most) {
    throw Error(ErrorKind::bad_input, "{} is {}, but must look like {}", what, quote(text), example);
  }
  std::vector<int> dimensions;
  const std::string part = fmt::format("a part of {} {}", what, quote(text));
  dimensions.reserve(pieces.size());
  for (const std::string_view piece : pieces) dimensions.push_back(parse_count(part, piece, 1, kLargestDimension));
  return dimensions;
}

Tile parse_tile(std::string_view what, std::string_view text, std::string_view example) {
  const std::vector<int> sides = parse_dimensions(what, text, 3, example);
  return {sides[0], sides[1], sides.size() == 3 ? sides[2] : 0};
}

Grid parse_grid(std::string_view what, std::string_view text) {
  const std::vector<int> sides = parse_dimensions(what, text, 2, "2x2");
  return {sides[0], sides[1]};
}

std::string parse_file_name(std::string_view text) {
  if (text.empty() || std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; })) {
    throw Error(ErrorKind::bad_input, "assembly is {}, but must be the name of a file", quote(text));
  }
  return std::string(text);
}

/// Takes `none`, or letters such as `ad`.
Nontemporal parse_nontemporal(std::string_view text) {
  const std::string letters = folded(text);
  if (letters == "none") return {};
  if (letters.empty() || letters.find_first_not_of("abd") != std::string::npos) {
    throw Error(ErrorKind::bad_input, "nontemporal is {}, but must be none, or some of the letters a, b and d",
                quote(text));
  }
  const auto has = [&](char letter) { return letters.find(letter) != std::string::npos; };
  return {has('a'), has('b'), has('d')};
}

std::string text_of(const Nontemporal& operands) {
  if (operands == Nontemporal{}) return "none";
  return fmt::format("{}{}{}", operands.a ? "a" : "", operands.b ? "b" : "", operands.d ? "d" : "");
}
std::string text_of(const Grid& grid) { return fmt::format("{}x{}", grid.m, grid.n); }
std::string text_of(const Tile& tile) {
  return tile.k == 0 ? fmt::format("{}x{}", tile.m, tile.n) : fmt::format("{}x{}x{}", tile.m, tile.n, tile.k);
}
std::string text_of(int number) { return std::to_string(number); }
std::string text_of(bool value) { return value ? "true" : "false"; }

template <auto kMember>
std::string write_requested(const KernelChoice& choice) {
  const auto& value = choice.request.*kMember;
  return value ? text_of(*value) : "";
}

template <auto kMember>
std::string write_option(const KernelChoice& choice) {
  return choice.options.*kMember == LaunchOptions{}.*kMember ? "" : text_of(choice.options.*kMember);
}

constexpr ChoiceField kChoiceFields[] = {
    {"tile",
     [](KernelChoice& choice, std::string_view text) { choice.request.tile = parse_tile("tile", text, "128x128x64"); },
     write_requested<&KernelRequest::tile>},
    {"waves", [](KernelChoice& choice, std::string_view text) { choice.request.waves = parse_grid("waves", text); },
     write_requested<&KernelRequest::waves>},
    {"stages",
     [](KernelChoice& choice, std::string_view text) { choice.request.stages = parse_count("stages", text, 0, 64); },
     write_requested<&KernelRequest::stages>},
    {"cluster",
     [](KernelChoice& choice, std::string_view text) { choice.request.cluster = parse_grid("cluster", text); },
     write_requested<&KernelRequest::cluster>},
    {"aligned",
     [](KernelChoice& choice, std::string_view text) { choice.request.aligned = parse_bool("aligned", text); },
     write_requested<&KernelRequest::aligned>},
    {"swapped",
     [](KernelChoice& choice, std::string_view text) { choice.request.swapped = parse_bool("swapped", text); },
     write_requested<&KernelRequest::swapped>},
    {"matrix_instruction",
     [](KernelChoice& choice, std::string_view text) {
       choice.request.matrix_instruction = parse_tile("matrix_instruction", text, "16x16x32");
     },
     write_requested<&KernelRequest::matrix_instruction>},
    {"prefetch",
     [](KernelChoice& choice, std::string_view text) {
       choice.request.prefetch = parse_count("prefetch", text, 1, 64);
     },
     write_requested<&KernelRequest::prefetch>},
    {"k_waves",
     [](KernelChoice& choice, std::string_view text) { choice.request.k_waves = parse_count("k_waves", text, 1, 64); },
     write_requested<&KernelRequest::k_waves>},
    {"nontemporal",
     [](KernelChoice& choice, std::string_view text) { choice.request.nontemporal = parse_nontemporal(text); },
     write_requested<&KernelRequest::nontemporal>},
    {"persistent",
     [](KernelChoice& choice, std::string_view text) { choice.request.persistent = parse_bool("persistent", text); },
     write_requested<&KernelRequest::persistent>},
    {"fallback",
     [](KernelChoice& choice, std::string_view text) { choice.request.fallback = parse_bool("fallback", text); },
     [](const KernelChoice& choice) { return std::string(choice.request.fallback ? "true" : ""); }},
    {"assembly", [](KernelChoice& choice, std::string_view text) { choice.request.assembly = parse_file_name(text); },
     [](const KernelChoice& choice) {
       return choice.request.assembly.empty() ? "" : yaml_string(choice.request.assembly);
     }},
    {"split_k",
     [](KernelChoice& choice, std::string_view text) {
       choice.options.split_k = same_word(text, "auto") ? kOpenSplit : parse_count("split_k", text, 1, kLargestOption);
     },
     [](const KernelChoice& choice) {
       return choice.options.split_k == kOpenSplit ? "auto" : write_option<&LaunchOptions::split_k>(choice);
     }},
    {"tile_group",
     [](KernelChoice& choice, std::string_view text) {
       choice.options.tile_group = parse_count("tile_group", text, 0, kLargestOption);
     },
     write_option<&LaunchOptions::tile_group>},
};

}  // namespace

std::span<const ChoiceField> choice_fields() { return kChoiceFields; }

}  // namespace gemmsmith::config
