#include "generator/config/text_reader.hpp"

#include <utility>

#include "generator/config/limits.hpp"

namespace gemmsmith::config {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} * 1024;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

void append_utf8(std::string& text, char32_t code) {
  const int continuations = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  constexpr char32_t kLeadingBits[] = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLeadingBits[continuations] | code >> (6 * continuations));
  for (int left = continuations - 1; left >= 0; --left) text += static_cast<char>(0x80 | (code >> (6 * left) & 0x3F));
}

}  // namespace

TextReader::TextReader(std::istream& input, std::string name, std::size_t bytes)
    : input_(input), name_(std::move(name)), bytes_(bytes) {}

std::string_view TextReader::peek(std::size_t bytes) {
  while (text_.size() - consumed_ < bytes && read_block()) continue;
  return std::string_view(text_).substr(consumed_, bytes);
}

std::optional<std::string_view> TextReader::next_line() {
  std::size_t end = text_.find('\n', consumed_);
  while (end == std::string::npos) {
    text_.erase(0, std::exchange(consumed_, 0));
    const std::size_t searched = text_.size();
    if (searched > kMaxLineBytes) {
      throw Location{name_, line_ + 1}.error("the line is longer than the limit of {} MiB", kMaxLineBytes / kMiB);
    }
    if (!read_block()) {
      if (text_.empty()) return std::nullopt;
      text_ += '\n';
    }
    end = text_.find('\n', searched);
  }
  std::string_view line = std::string_view(text_).substr(consumed_, end - consumed_);
  consumed_ = end + 1;
  ++line_;
  // Files that were joined with `cat` have marks in the middle.
  if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  return line;
}

std::optional<std::string> TextReader::read_all(std::size_t limit) {
  if (bytes_ / (encoding_ == Encoding::utf8 ? 1 : 2) > limit) return std::nullopt;
  text_.reserve(bytes_ + kBlockBytes);
  while (text_.size() <= limit && read_block()) continue;
  if (text_.size() > limit) return std::nullopt;
  text_.erase(0, std::exchange(consumed_, 0));
  return std::exchange(text_, {});
}

bool TextReader::read_block() {
  std::string bytes(kBlockBytes, '\0');
  input_.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (input_.bad()) throw Error(ErrorKind::bad_input, "{}: reading failed", name_);
  std::string_view block(bytes.data(), static_cast<std::size_t>(input_.gcount()));
  if (block.empty()) return false;
  if (encoding_ == Encoding::undecided) block = decide_encoding(block);
  if (encoding_ == Encoding::utf8) {
    append_with_plain_line_ends(block);
  } else {
    append_with_plain_line_ends(from_utf16(block));
  }
  return true;
}

/// Returns the text after its byte-order mark. UTF-16 without one shows in the zero byte of its first letter.
std::string_view TextReader::decide_encoding(std::string_view start) {
  encoding_ = Encoding::utf8;
  if (start.starts_with(kUtf8Mark)) return start.substr(kUtf8Mark.size());
  if (start.size() < 2) return start;
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    encoding_ = start[0] == '\xFF' ? Encoding::utf16_little : Encoding::utf16_big;
    return start.substr(2);
  }
  if ((start[0] == '\0') != (start[1] == '\0')) {
    encoding_ = start[1] == '\0' ? Encoding::utf16_little : Encoding::utf16_big;
  }
  return start;
}

std::string TextReader::from_utf16(std::string_view block) {
  const std::size_t high_byte = encoding_ == Encoding::utf16_little ? 1 : 0;
  const auto byte = [&](std::size_t index) { return char32_t{static_cast<unsigned char>(block[index])}; };
  std::string text;
  for (std::size_t index = 0; index + 1 < block.size(); index += 2) {
    const char32_t unit = byte(index + high_byte) << 8 | byte(index + 1 - high_byte);
    const char32_t high = std::exchange(high_surrogate_, 0);
    if (unit >= 0xD800 && unit < 0xDC00) {
      high_surrogate_ = unit;
    } else if (unit >= 0xDC00 && unit < 0xE000) {
      append_utf8(text, high == 0 ? U'\uFFFD' : 0x10000 + ((high - 0xD800) << 10) + (unit - 0xDC00));
    } else {
      append_utf8(text, unit);
    }
  }
  return text;
}

void TextReader::append_with_plain_line_ends(std::string_view text) {
  while (!text.empty()) {
    if (std::exchange(after_carriage_return_, false) && text.starts_with('\n')) text.remove_prefix(1);
    const std::size_t end = text.find('\r');
    text_ += text.substr(0, end);
    if (end == std::string_view::npos) return;
    text_ += '\n';
    after_carriage_return_ = true;
    text.remove_prefix(end + 1);
  }
}

}  // namespace gemmsmith::config
