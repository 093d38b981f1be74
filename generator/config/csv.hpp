#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/text_reader.hpp"

/// The syntax of CSV, whatever its columns mean.
namespace gemmsmith::config::csv {

using Cells = std::vector<std::string>;

/// Trimmed, and without their quotes. Spaces as separators may be repeated. Nothing if a quote is open at the end.
std::optional<Cells> split_record(std::string_view record, char separator);
/// The record that starts with the line just read. A quoted cell may go on over the next lines.
Cells read_record(TextReader& reader, std::string first_line, char separator);

/// A row of a table, by the titles of its columns.
struct Row {
  const Cells& titles;
  Cells cells;

  /// Throws if the row has no such cell and there is no default.
  std::string_view text(std::string_view title, std::optional<std::string_view> otherwise = std::nullopt) const;
};

/// Reads a table whose first line has the titles. An error from `visit` gets the row's location.
void for_each_row(TextReader& reader, const std::function<void(const Row&)>& visit);

}  // namespace gemmsmith::config::csv
