#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

namespace gemmsmith::test {

/// What `action` throws, or a text that no test expects.
inline std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace gemmsmith::test

#define EXPECT_ERROR(expression, text) \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, text, ::gemmsmith::test::error_from([&] { (void)(expression); }))
