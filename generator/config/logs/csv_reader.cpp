#include <algorithm>

#include "generator/config/csv.hpp"
#include "generator/config/limits.hpp"
#include "generator/config/logs/call.hpp"
#include "generator/config/logs/readers.hpp"

namespace gemmsmith::config {
namespace {

using csv::Cells;

constexpr std::string_view kSizeColumns[] = {"m", "n", "k"};

/// Without a comment mark before it, or a remark after it as in `M (rows)`.
std::string_view column_title(std::string_view cell) {
  if (cell.starts_with('#')) cell.remove_prefix(1);
  return trimmed(cell.substr(0, cell.find('(')));
}

/// A row of totals, or a footnote. Its last cell is not blank.
bool is_remark(const Cells& cells) {
  constexpr std::string_view kTotals[] = {"total", "totals", "total:", "grand total", "subtotal"};
  const std::string& first = *std::ranges::find_if_not(cells, &std::string::empty);
  return find_word(first, kTotals) || (cells.size() == 1 && (first.front() < '0' || first.front() > '9'));
}

struct Header {
  char separator;
  Cells cells;
};

std::optional<Header> parse_header(std::string_view line) {
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    // Between other separators, a lone `#` is the title of a column of row numbers.
    if (separator == ' ' && line.starts_with('#')) line.remove_prefix(1);
    const Cells cells = csv::split_record(line, separator).value_or(Cells{});
    const auto has = [&](std::string_view name) {
      return std::ranges::any_of(cells, [&](const std::string& cell) {
        return !cell.starts_with('-') && same_word(column_title(cell), name);
      });
    };
    // A sentence may mention m, n and k too.
    const auto is_known = [](const std::string& cell) { return cell.empty() || argument_name(column_title(cell)); };
    const bool is_prose = separator == ' ' && std::ranges::count_if(cells, is_known) + 2 < std::ssize(cells);
    if (std::ranges::all_of(kSizeColumns, has) && !is_prose) return Header{separator, cells};
  }
  return std::nullopt;
}

class CsvReader {
 public:
  CsvReader(TextReader& reader, const Target& target) : reader_(reader), target_(target) {}

  Config read() && {
    while (const std::optional<std::string_view> line = reader_.next_line()) {
      // Tables that were joined have a header each.
      if (std::optional<Header> header = may_be_header(*line) ? parse_header(*line) : std::nullopt) {
        read_header(*header);
      } else if (!columns_.empty() && !trimmed(*line).starts_with('#')) {
        const Location location = reader_.location();
        read_row(csv::read_record(reader_, std::string(*line), separator_), location);
      }
    }
    if (rows_without_sizes_ > 0) {
      builder_.note(
          fmt::format("{}: rows of totals or without sizes: {} skipped", reader_.name(), rows_without_sizes_));
    }
    Config config = std::move(builder_).finish();
    if (config.groups.empty())
      throw Error(ErrorKind::bad_input, "{}: there is no row under the header", reader_.name());
    return config;
  }

 private:
  static bool may_be_header(std::string_view line) { return line.find_first_of("kK") != std::string_view::npos; }

  bool has_column(std::string_view name) const { return std::ranges::count(columns_, name) > 0; }

  void read_header(const Header& header) {
    separator_ = header.separator;
    columns_.clear();
    std::string ignored;
    for (const std::string& cell : header.cells) {
      const std::string_view title = column_title(cell), name = argument_name(title).value_or("");
      if (!name.empty() && has_column(name)) throw reader_.location().error("two columns give {}", name);
      columns_.push_back(name);
      if (!name.empty() || title.empty()) continue;
      located(reader_.location(), [&] { check_spelling("column", title, spellings_); });
      ignored += fmt::format("{} {}", ignored.empty() ? "" : ",", quote(title));
    }
    if (!ignored.empty()) builder_.note(fmt::format("{}: columns ignored:{}", reader_.name(), ignored));
    if (!has_column("trans") && !has_column("trans_a") && !has_column("trans_b")) {
      builder_.note(fmt::format("{}: there is no column for the transposes, so they are NN", reader_.name()));
    }
    default_types_.clear();
    if (has_column("types") || has_column("a_type")) return;
    default_types_ = target_.csv.types ? to_string(*target_.csv.types) : "f16";
    if (!target_.csv.types) {
      builder_.note(fmt::format("{}: there is no 'types' column, so the type is f16; 'import --types' gives another",
                                reader_.name()));
    }
  }

  void read_row(Cells cells, const Location& location) {
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.size() > columns_.size()) {
      throw location.error("the row has {} cells, but the header has {}", cells.size(), columns_.size());
    }
    Call call;
    bool has_sizes = false;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      if (columns_[index].empty() || cells[index].empty()) continue;
      call.arguments.push_back({columns_[index], cells[index]});
      has_sizes |=
          find_word(columns_[index], kSizeColumns) && cells[index].find_first_of("0123456789") != std::string::npos;
    }
    if (!has_sizes || is_remark(cells)) {
      if (!cells.empty()) ++rows_without_sizes_;
      return;
    }
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const bool is_blank = index >= cells.size() || cells[index].empty();
      if (is_blank && columns_[index].starts_with("trans")) throw location.error("{} is missing", columns_[index]);
    }
    if (!default_types_.empty()) call.arguments.push_back({"types", default_types_});
    for (const WeightedProblem& weighted : located(location, [&] { return interpret(call, target_); }).problems) {
      if (builder_.add(weighted, location)) distinct_.spend(1, location);
    }
  }

  TextReader& reader_;
  const Target& target_;
  const std::vector<std::string_view> spellings_ = argument_spellings();
  char separator_ = ',';
  /// Our name for each; empty for those that are ignored.
  std::vector<std::string_view> columns_;
  std::string default_types_;
  std::size_t rows_without_sizes_ = 0;
  ConfigBuilder builder_;
  Allowance distinct_{"different GEMMs", kMaxProblems};
};

}  // namespace

bool is_csv_header(std::string_view line) { return parse_header(line).has_value(); }

Config read_csv(TextReader& reader, const Target& target) { return CsvReader(reader, target).read(); }

}  // namespace gemmsmith::config
