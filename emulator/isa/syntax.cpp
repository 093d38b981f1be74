#include "emulator/isa/syntax.hpp"

#include <algorithm>
#include <charconv>

namespace gemmsmith::emu {
namespace {

/// Cuts the next word off the line. Commas and spaces within brackets belong to the word.
std::string_view cut_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(", "), line.size()));
  size_t end = 0;
  for (int depth = 0; end < line.size() && (depth > 0 || (line[end] != ',' && line[end] != ' ')); ++end) {
    if (line[end] == '[' || line[end] == '(') ++depth;
    if (line[end] == ']' || line[end] == ')') --depth;
  }
  const std::string_view word = line.substr(0, end);
  line.remove_prefix(end);
  return word;
}

}  // namespace

bool strip_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

bool strip_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

i64 parse_integer(std::string_view text) {
  const bool negative = strip_prefix(text, "-");
  const int base = strip_prefix(text, "0x") ? 16 : 10;
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) throw Unsupported{};
  return static_cast<i64>(negative ? -value : value);
}

Syntax::Syntax(std::string_view line) {
  mnemonic_ = cut_word(line);
  for (const std::string_view encoding : {"_dpp", "_sdwa", "_e32", "_e64"}) strip_suffix(mnemonic_, encoding);
  while (!line.empty()) {
    const bool is_operand = operands_.empty() || line.front() == ',';
    if (is_operand) {
      operands_.push_back(cut_word(line));
    } else {
      untaken_ |= 1U << modifiers_.size();
      modifiers_.push_back(cut_word(line));
    }
  }
}

std::string_view Syntax::operand(size_t index) const {
  if (index >= operands_.size()) throw Unsupported{};
  return operands_[index];
}

std::optional<std::string_view> Syntax::take(std::string_view name) {
  for (size_t index = 0; untaken_ >> index != 0; ++index) {
    std::string_view modifier = modifiers_[index];
    if (strip_prefix(modifier, name) && (modifier.empty() || strip_prefix(modifier, ":"))) {
      untaken_ &= ~(1U << index);
      return modifier;
    }
  }
  return std::nullopt;
}

i64 Syntax::take_integer(std::string_view name, i64 absent) {
  const auto value = take(name);
  return value ? parse_integer(*value) : absent;
}

u32 Syntax::take_bits(std::string_view name, u32 absent) {
  const auto list = take(name);
  if (!list) return absent;
  u32 bits = 0;
  for (size_t index = 0; 2 * index + 1 < list->size(); ++index)
    bits |= ((*list)[2 * index + 1] == '1' ? 1U : 0U) << index;
  return bits;
}

}  // namespace gemmsmith::emu
