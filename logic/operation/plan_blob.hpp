#pragma once

#include <string>
#include <string_view>

#include "logic/operation/operation.hpp"

namespace gemmsmith {

struct SavedPlan {
  std::string arch;
  std::string solution;
  Operation operation;
  /// That saved it. The first release left this out.
  std::string release;

  bool operator==(const SavedPlan&) const = default;
};

std::string encode_plan(const SavedPlan& plan);
/// Throws an ErrorKind::bad_library unless the blob is whole, of a known version, and its operation passes `check`.
SavedPlan decode_plan(std::string_view blob);

}  // namespace gemmsmith
