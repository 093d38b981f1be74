#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace gemmsmith::report {

/// Markup. Text gets into it only through `html`, which escapes it.
class Html {
 public:
  Html() = default;

  const std::string& text() const { return text_; }
  Html& operator+=(const Html& more) {
    text_ += more.text_;
    return *this;
  }

  template <std::size_t kSize, class... Args>
  friend Html html(const char (&markup)[kSize], const Args&... args);

 private:
  static std::string escaped(std::string_view text);

  template <class T>
  static auto safe(const T& value) {
    if constexpr (std::is_same_v<T, Html>) {
      return std::string_view(value.text_);
    } else if constexpr (std::is_arithmetic_v<T>) {
      static_assert(!std::is_same_v<T, char>);
      return value;
    } else {
      return escaped(value);
    }
  }

  std::string text_;
};

/// Formats like fmt. Numbers and Html go in as they are, and all else as text.
template <std::size_t kSize, class... Args>
Html html(const char (&markup)[kSize], const Args&... args) {
  Html result;
  result.text_ = fmt::format(fmt::runtime(markup), Html::safe(args)...);
  return result;
}

inline std::string Html::escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    if (is_special) {
      result += fmt::format("&#{};", int{letter});
    } else {
      result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return result;
}

}  // namespace gemmsmith::report
