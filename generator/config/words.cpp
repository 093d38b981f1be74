#include "generator/config/words.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

namespace gemmsmith::config {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kNarrowSpace = "\xE2\x80\xAF";

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n'; }
bool is_filler(char letter) { return letter == '_' || letter == '-' || is_blank(letter); }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector distance(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      std::size_t& here = distance[i][j];
      if (i == 0 || j == 0) {
        here = i + j;
        continue;
      }
      const std::size_t replaced = distance[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      here = std::min({replaced, distance[i - 1][j] + 1, distance[i][j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        here = std::min(here, distance[i - 2][j - 2] + 1);
      }
    }
  }
  return distance.back().back();
}

/// The valid word that is most like `word`, or nothing if none is like it.
std::string_view nearest_word(std::string_view word, std::span<const std::string_view> valid) {
  constexpr std::size_t kLongestWord = 64;
  const std::string wanted = folded(word.substr(0, kLongestWord));
  std::string_view nearest;
  std::size_t least = std::max<std::size_t>(wanted.size() / 2, 1) + 1;
  for (const std::string_view candidate : valid) {
    const std::string other = folded(candidate);
    const bool shortened =
        std::min(wanted.size(), other.size()) > 2 && (wanted.starts_with(other) || other.starts_with(wanted));
    const std::size_t distance = std::min(edit_distance(wanted, other), shortened ? 2 : kLongestWord);
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number value{};
  const char* const first = std::to_address(text.begin());
  const auto [end, status] = std::from_chars(first, first + text.size(), value);
  if (status != std::errc{} || end != first + text.size()) return std::nullopt;
  return value;
}

/// `1,234,567` as `1234567`, if the text is digits in groups of three around `mark`.
std::optional<std::string> without_grouping(std::string_view text, std::string_view mark) {
  const std::size_t first = text.find(mark);
  if (first == 0 || first > 3 || text.front() == '0') return std::nullopt;
  std::string digits(text.substr(0, first));
  for (text.remove_prefix(first); text.starts_with(mark) && text.size() >= mark.size() + 3;) {
    digits += text.substr(mark.size(), 3);
    text.remove_prefix(mark.size() + 3);
  }
  if (!text.empty() || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  return digits;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto value = whole_text_as<double>(text)) return value;
  for (const std::string_view mark : std::array<std::string_view, 6>{",", " ", "_", "'", kNoBreakSpace, kNarrowSpace}) {
    if (const auto digits = without_grouping(text, mark)) return whole_text_as<double>(*digits);
  }
  std::string with_point(text);
  std::ranges::replace(with_point, ',', '.');
  return whole_text_as<double>(with_point);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

std::string folded(std::string_view text) {
  std::string word;
  for (const char letter : text) {
    if (!is_filler(letter)) word += lower(letter);
  }
  return word;
}

bool same_word(std::string_view left, std::string_view right) {
  for (std::size_t i = 0, j = 0;; ++i, ++j) {
    while (i < left.size() && is_filler(left[i])) ++i;
    while (j < right.size() && is_filler(right[j])) ++j;
    if (i == left.size() || j == right.size()) return i == left.size() && j == right.size();
    if (lower(left[i]) != lower(right[j])) return false;
  }
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trimmed(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string joined(std::span<const std::string_view> words) {
  std::string text;
  for (const std::string_view word : words) text.append(text.empty() ? "" : ", ").append(word);
  return text;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown = "'";
  for (const char letter : text.substr(0, kLongest)) {
    const bool plain = letter >= ' ' && letter <= '~';
    shown += plain ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return shown + (text.size() > kLongest ? "...'" : "'");
}

std::string yaml_string(std::string_view text) {
  std::string escaped = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return escaped + '"';
}

std::optional<std::size_t> find_word(std::string_view word, std::span<const std::string_view> valid) {
  for (std::size_t index = 0; index < valid.size(); ++index) {
    if (same_word(word, valid[index])) return index;
  }
  return std::nullopt;
}

void check_spelling(std::string_view what, std::string_view word, std::span<const std::string_view> valid) {
  const std::string written = folded(word);
  const auto is_a_slip_from = [&](std::string_view candidate) {
    const std::string meant = folded(candidate);
    const std::size_t slips = meant.size() < 10 ? 1 : 2;
    const auto [shorter, longer] = std::minmax({written.size(), meant.size()});
    return meant.size() > 4 && longer - shorter <= slips && edit_distance(written, meant) <= slips;
  };
  if (std::ranges::any_of(valid, is_a_slip_from)) choose(what, word, valid);
}

std::size_t choose(std::string_view what, std::string_view word, std::span<const std::string_view> valid) {
  if (const std::optional<std::size_t> index = find_word(word, valid)) return *index;
  if (const std::string_view nearest = nearest_word(word, valid); !nearest.empty()) {
    throw Error(ErrorKind::bad_input, "unknown {} {}; did you mean '{}'?", what, quote(word), nearest);
  }
  constexpr std::size_t kMostToList = 40;
  if (valid.size() > kMostToList) throw Error(ErrorKind::bad_input, "unknown {} {}", what, quote(word));
  throw Error(ErrorKind::bad_input, "unknown {} {}; use one of {}", what, quote(word), joined(valid));
}

std::int64_t parse_integer(std::string_view what, std::string_view text, std::int64_t least, std::int64_t most) {
  text = trimmed(text);
  std::optional<std::int64_t> value = whole_text_as<std::int64_t>(text);
  if (!value) {
    if (const auto digits = without_grouping(text, ".")) {
      throw Error(ErrorKind::bad_input, "{} is {}, where '.' may mark decimals or thousands: write {} for the latter",
                  what, quote(text), *digits);
    }
    const std::optional<double> number = parse_number(text);
    if (!number || *number != std::floor(*number)) {
      throw Error(ErrorKind::bad_input, "{} is {}, but must be a whole number", what, quote(text));
    }
    constexpr double kLargestExact = 0x1p53;
    if (std::abs(*number) < kLargestExact) value = static_cast<std::int64_t>(*number);
  }
  if (!value || *value < least || *value > most) {
    throw Error(ErrorKind::bad_input, "{} is {}, but must be from {} to {}", what, quote(text), least, most);
  }
  return *value;
}

bool has_doubtful_separators(std::string_view text) {
  const std::size_t first = text.find_first_of(",. ");
  if (first == std::string_view::npos || !without_grouping(text, text.substr(first, 1))) return false;
  return text[first] == '.' || text.find(std::string{text[first], '0'}) == std::string_view::npos;
}

double parse_amount(std::string_view what, std::string_view text) {
  constexpr double kLargest = 1e18;
  const std::optional<double> value = parse_number(trimmed(text));
  if (value && *value >= 0 && *value <= kLargest) return *value;
  throw Error(ErrorKind::bad_input, "{} is {}, but must be a number from 0 to {}", what, quote(text), kLargest);
}

bool parse_bool(std::string_view what, std::string_view text) {
  const std::string word = folded(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw Error(ErrorKind::bad_input, "{} is {}, but must be true or false", what, quote(text));
}

}  // namespace gemmsmith::config
