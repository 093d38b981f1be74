#include "generator/config/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>

#include "generator/config/limits.hpp"

namespace gemmsmith::config::csv {

std::optional<Cells> split_record(std::string_view record, char separator) {
  struct Progress {
    Cells cells;
    bool ended = false;
  } progress;
  const auto add_cell = [](void* text, std::size_t size, void* state) {
    Cells& cells = static_cast<Progress*>(state)->cells;
    if (cells.size() <= kMaxColumns) cells.emplace_back(trimmed({static_cast<const char*>(text), size}));
  };
  const auto end_record = [](int, void* state) { static_cast<Progress*>(state)->ended = true; };

  csv_parser parser;
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> release(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, record.size() + 2);
  for (const std::string_view part : {record, std::string_view("\n")}) {
    csv_parse(&parser, part.data(), part.size(), add_cell, end_record, &progress);
  }
  if (!progress.ended) return std::nullopt;
  if (separator == ' ') std::erase(progress.cells, "");
  return std::move(progress.cells);
}

Cells read_record(TextReader& reader, std::string first_line, char separator) {
  constexpr int kMostLines = 100;
  const Location start = reader.location();
  std::string record = std::move(first_line);
  for (int lines = 0; lines < kMostLines && record.size() < kMaxLineBytes; ++lines) {
    if (std::optional<Cells> cells = split_record(record, separator)) return std::move(*cells);
    const std::optional<std::string_view> next = reader.next_line();
    if (!next) break;
    record.append("\n").append(*next);
  }
  throw start.error("a quote is never closed");
}

std::string_view Row::text(std::string_view title, std::optional<std::string_view> otherwise) const {
  const auto column = static_cast<std::size_t>(std::ranges::find(titles, title) - titles.begin());
  if (column == titles.size() && otherwise) return *otherwise;
  if (column >= std::min(titles.size(), cells.size())) throw Error(ErrorKind::bad_input, "{} is missing", title);
  return cells[column];
}

void for_each_row(TextReader& reader, const std::function<void(const Row&)>& visit) {
  Cells titles;
  while (const std::optional<std::string_view> line = reader.next_line()) {
    const Location location = reader.location();
    Cells cells = read_record(reader, std::string(*line), ',');
    if (titles.empty()) {
      titles = std::move(cells);
    } else if (!cells.empty()) {
      located(location, [&] { visit({titles, std::move(cells)}); });
    }
  }
}

}  // namespace gemmsmith::config::csv
