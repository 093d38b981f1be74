#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "logic/base/error.hpp"

/// Names and numbers as people spell them. Failures throw, without a location: see `located`.
namespace gemmsmith::config {

std::string_view trimmed(std::string_view text);
/// Lower case, without spaces, `_` and `-`: the form in which keys are compared.
std::string folded(std::string_view text);
bool same_word(std::string_view left, std::string_view right);
/// Trimmed pieces, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string joined(std::span<const std::string_view> words);
/// In quotes, shortened, and with nothing that a terminal would act on.
std::string quote(std::string_view text);
/// In double quotes, so that YAML reads it as this text.
std::string yaml_string(std::string_view text);

std::optional<std::size_t> find_word(std::string_view word, std::span<const std::string_view> valid);
/// For places where other words are allowed too: throws only if `word` is a letter or two from a valid one.
void check_spelling(std::string_view what, std::string_view word, std::span<const std::string_view> valid);
/// The position of `word` among `valid`. If it has none, the error names `what` and the nearest valid word.
std::size_t choose(std::string_view what, std::string_view word, std::span<const std::string_view> valid);

/// Takes `4096`, `4,096` and `4096.0`.
std::int64_t parse_integer(std::string_view what, std::string_view text, std::int64_t least, std::int64_t most);
/// Whether the text has separators that could also part a list or mark decimals, as in `8,192` or `1.500`, but not in
/// `1,024`.
bool has_doubtful_separators(std::string_view text);
/// A finite number that is not negative.
double parse_amount(std::string_view what, std::string_view text);
bool parse_bool(std::string_view what, std::string_view text);

/// A place in an input. The file's name must outlive it.
struct Location {
  std::string_view file;
  std::size_t line = 0;

  std::string text() const { return fmt::format("{}:{}", file, line); }

  template <class... Args>
  Error error(fmt::format_string<Args...> message, Args&&... args) const {
    return {ErrorKind::bad_input, "{}: {}", text(), fmt::format(message, std::forward<Args>(args)...)};
  }
  template <class... Args>
  Error unsupported(fmt::format_string<Args...> message, Args&&... args) const {
    return {ErrorKind::unsupported, "{}: {}", text(), fmt::format(message, std::forward<Args>(args)...)};
  }
};

/// Runs `action`, and puts the location in front of its error.
template <class Action>
auto located(const Location& location, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.kind(), "{}: {}", location.text(), error.what());
  }
}

}  // namespace gemmsmith::config
