#pragma once

#include <cstddef>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

#include "generator/config/words.hpp"

namespace gemmsmith::config {

/// Streams a file as UTF-8 with `\n` line ends, whether it was saved with a byte-order mark, as UTF-16, or with CR.
class TextReader {
 public:
  /// `bytes` is the input's length, or 0 if that is unknown, as for a pipe.
  TextReader(std::istream& input, std::string name, std::size_t bytes);

  const std::string& name() const { return name_; }
  /// Of the line last returned.
  Location location() const { return {name_, line_}; }

  /// The start of the text, without consuming it. Like a line, it lasts until the next call.
  std::string_view peek(std::size_t bytes);
  std::optional<std::string_view> next_line();
  /// Nothing if the text is longer than `limit`.
  std::optional<std::string> read_all(std::size_t limit);

 private:
  enum class Encoding { undecided, utf8, utf16_little, utf16_big };

  bool read_block();
  std::string_view decide_encoding(std::string_view start);
  std::string from_utf16(std::string_view block);
  void append_with_plain_line_ends(std::string_view text);

  std::istream& input_;
  std::string name_;
  std::size_t bytes_;
  Encoding encoding_ = Encoding::undecided;
  char32_t high_surrogate_ = 0;
  bool after_carriage_return_ = false;
  std::string text_;
  std::size_t consumed_ = 0;
  std::size_t line_ = 0;
};

}  // namespace gemmsmith::config
