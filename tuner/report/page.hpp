#pragma once

#include <span>
#include <string>
#include <string_view>

#include "logic/library/table.hpp"

namespace gemmsmith::report {

/// One HTML page that loads nothing and runs no script.
std::string page(std::string_view title, std::span<const Table> tables);

}  // namespace gemmsmith::report
