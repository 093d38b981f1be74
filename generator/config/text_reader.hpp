#pragma once

#include <iconv.h>

#include <cstddef>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "generator/config/words.hpp"

namespace gemmsmith::config {

/// Streams a file as UTF-8 with `\n` line ends, whether it was saved with a byte-order mark, as UTF-16, or with CR.
class TextReader {
 public:
  /// `bytes` is the input's length, or 0 if that is unknown, as for a pipe.
  TextReader(std::istream& input, std::string name, std::size_t bytes = 0);

  const std::string& name() const { return name_; }
  /// Of the line last returned.
  Location location() const { return {name_, line_}; }

  /// The start of the text, without consuming it. Like a line, it lasts until the next call.
  std::string_view peek(std::size_t bytes);
  std::optional<std::string_view> next_line();
  /// Whether the line last returned was the last, and had no line end.
  bool ended_within_line() const { return ended_within_line_; }
  /// Nothing if the text is longer than `limit`.
  std::optional<std::string> read_all(std::size_t limit);

 private:
  bool read_block();
  std::string from_utf16(std::string_view block);
  void append_with_plain_line_ends(std::string_view text);

  std::istream& input_;
  std::string name_;
  std::size_t bytes_;
  bool at_start_ = true;
  std::unique_ptr<void, int (*)(iconv_t)> utf16_{nullptr, iconv_close};
  std::string undecoded_;
  bool after_carriage_return_ = false, ended_within_line_ = false;
  std::string text_;
  std::size_t consumed_ = 0;
  std::size_t line_ = 0;
};

}  // namespace gemmsmith::config
