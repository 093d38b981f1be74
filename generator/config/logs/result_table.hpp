#pragma once

#include <optional>
#include <string_view>

#include "generator/config/csv.hpp"
#include "generator/config/logs/call.hpp"

namespace gemmsmith::config {

/// The rows that hipblaslt-bench prints among its other output, and that make up its tuning override files. Each row
/// has a header above it, except in the override files of older releases.
class ResultTable {
 public:
  /// Whether the line is a header. If so, it holds for the rows that follow.
  bool read_header(std::string_view line);
  /// The result lasts until the next call.
  std::optional<Call> read_row(std::string_view line);
  /// Whether the last header is numbered above 0, so that its row may be another solution of the same problem.
  bool is_later_solution() const { return is_later_solution_; }

 private:
  char separator_ = ',';
  csv::Cells titles_, cells_;
  bool is_later_solution_ = false;
};

}  // namespace gemmsmith::config
