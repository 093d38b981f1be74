#include "generator/config/text_reader.hpp"

#include <bit>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "generator/config/limits.hpp"

namespace gemmsmith::config {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} * 1024;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// UTF-16 shows in its byte-order mark, or else in the zero byte of its first letter. Nothing for UTF-8.
const char* utf16_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return "UTF-16";
  if (start.size() < 2 || (start[0] == '\0') == (start[1] == '\0')) return nullptr;
  return start[0] == '\0' ? "UTF-16BE" : "UTF-16LE";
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
      ended_within_line_ = true;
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
  if (bytes_ / (utf16_ ? 2 : 1) > limit) return std::nullopt;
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
  if (std::exchange(at_start_, false)) {
    if (block.starts_with(kUtf8Mark)) block.remove_prefix(kUtf8Mark.size());
    if (const char* encoding = utf16_encoding(block)) {
      iconv_t converter = iconv_open("UTF-8", encoding);
      if (std::bit_cast<std::intptr_t>(converter) == -1) {
        throw Error(ErrorKind::environment, "{}: this system cannot decode {}", name_, encoding);
      }
      utf16_.reset(converter);
    }
  }
  append_with_plain_line_ends(utf16_ ? from_utf16(block) : block);
  return true;
}

std::string TextReader::from_utf16(std::string_view block) {
  undecoded_ += block;
  std::string text(2 * undecoded_.size(), '\0');
  char *input = undecoded_.data(), *output = text.data();
  std::size_t input_left = undecoded_.size(), output_left = text.size();
  // EINVAL means that the block ends within a character.
  if (iconv(utf16_.get(), &input, &input_left, &output, &output_left) != 0 && errno != EINVAL) {
    throw Error(ErrorKind::bad_input, "{}: this is not a text file: it starts as UTF-16, but does not go on so", name_);
  }
  undecoded_.erase(0, undecoded_.size() - input_left);
  text.resize(text.size() - output_left);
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
