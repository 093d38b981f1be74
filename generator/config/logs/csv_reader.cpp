#include <algorithm>
#include <utility>

#include "generator/config/csv.hpp"
#include "generator/config/limits.hpp"
#include "generator/config/logs/aiter.hpp"
#include "generator/config/logs/arguments.hpp"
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
        read_header(std::move(*header));
      } else if (!columns_.empty() && !is_comment(trimmed(*line))) {
        const Location location = reader_.location();
        read_row(csv::read_record(reader_, std::string(*line), header_.separator), location);
      }
    }
    if (rows_without_sizes_ > 0) note(fmt::format("rows of totals or without sizes: {} skipped", rows_without_sizes_));
    if (commented_rows_ > 0) note(fmt::format("rows that start with '#' are comments: {} skipped", commented_rows_));
    if (faults_.count() > 0) {
      builder_.note(fmt::format("{}; rows that cannot be tuned: {} skipped", faults_.first().front(), faults_.count()));
    }
    Config config = std::move(builder_).finish();
    if (!config.groups.empty()) return config;
    if (faults_.count() > 0) throw Error(ErrorKind::unsupported, "{}", faults_.first().front());
    throw Error(is_aiter_ ? ErrorKind::unsupported : ErrorKind::bad_input, "{}: there is no row under the header",
                reader_.name());
  }

 private:
  static bool may_be_header(std::string_view line) { return line.find_first_of("kK") != std::string_view::npos; }

  bool has_column(std::string_view name) const { return std::ranges::count(columns_, name) > 0; }
  void note(std::string_view text) { builder_.note(fmt::format("{}: {}", reader_.name(), text)); }

  /// A label such as `#1` or a spreadsheet's error starts a row, but any other `#` starts a comment.
  bool is_comment(std::string_view line) {
    if (!line.starts_with('#')) return false;
    const Cells cells = csv::split_record(line, header_.separator).value_or(Cells{});
    if (cells.size() < std::size(kSizeColumns) || (header_.separator == ' ' && cells.front() == "#")) return true;
    constexpr std::string_view kErrors[] = {"#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"};
    if (find_word(cells.front(), kErrors)) return false;
    if (columns_.front().empty() && cells.front().find_first_not_of("#0123456789 ") == std::string::npos) return false;
    commented_rows_ += cells.size() == columns_.size() ? 1 : 0;
    return true;
  }

  void read_header(Header header) {
    header_ = std::move(header);
    is_aiter_ = aiter::is_shape_file(reader_.name(), header_.cells);
    columns_.clear();
    std::string ignored;
    for (const std::string& cell : header_.cells) {
      const std::string_view title = column_title(cell), name = argument_name(title).value_or("");
      if (!name.empty() && has_column(name)) throw reader_.location().error("two columns give {}", name);
      columns_.push_back(name);
      if (!name.empty() || title.empty() || (is_aiter_ && aiter::is_own_column(title))) continue;
      located(reader_.location(), [&] { check_spelling("column", title, spellings_); });
      ignored += fmt::format("{} {}", ignored.empty() ? "" : ",", quote(title));
    }
    if (!ignored.empty()) note(fmt::format("columns ignored:{}", ignored));
    settle_orientation();
  }

  /// A linear layer's weights are our A, transposed, and its tokens are the columns of B and D.
  void settle_orientation() {
    const auto is_layout = [](std::string_view name) { return name.starts_with("trans") || name.starts_with("ld"); };
    const auto layout = std::ranges::find_if(columns_, is_layout);
    is_linear_ = target_.csv.linear || (is_aiter_ && layout == columns_.end());
    if (!is_linear_) {
      if (has_column("trans") || has_column("trans_a") || has_column("trans_b")) return;
      return note(
          "there is no column for the transposes, so they are NN; --linear reads M, N and K as a linear layer's "
          "tokens, outputs and inputs");
    }
    if (layout != columns_.end()) {
      throw reader_.location().error("--linear settles how the matrices are stored, but this table has a column for {}",
                                     *layout);
    }
    if (!target_.csv.linear) note("these are AITER's linear layers, so they are TN with M and N swapped");
    std::iter_swap(std::ranges::find(columns_, "m"), std::ranges::find(columns_, "n"));
  }

  void read_row(Cells cells, const Location& location) {
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.size() > columns_.size()) {
      throw location.error("the row has {} cells, but the header has {}", cells.size(), columns_.size());
    }
    const csv::Row row{header_.cells, std::move(cells)};
    Call call;
    bool has_sizes = false;
    for (std::size_t index = 0; index < row.cells.size(); ++index) {
      const std::string& cell = row.cells[index];
      if (columns_[index].empty() || cell.empty()) continue;
      call.arguments.push_back({columns_[index], cell});
      has_sizes |= find_word(columns_[index], kSizeColumns) && cell.find_first_of("0123456789") != std::string::npos;
    }
    if (!has_sizes || is_remark(row.cells)) {
      if (!row.cells.empty()) ++rows_without_sizes_;
      return;
    }
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const bool is_blank = index >= row.cells.size() || row.cells[index].empty();
      if (is_blank && columns_[index].starts_with("trans")) throw location.error("{} is missing", columns_[index]);
    }
    note_doubtful_numbers(call, location);
    std::vector<WeightedProblem> problems;
    try {
      problems = problems_of(row, std::move(call));
    } catch (const Error& error) {
      // A program wrote AITER's files, for several GPUs at once.
      if (is_aiter_ && error.kind() == ErrorKind::unsupported) return faults_.add(location, error.what());
      throw Error(error.kind(), "{}: {}{}", location.text(), error.what(),
                  is_linear_ ? " (m is the column N here, and n is M)" : "");
    }
    for (const WeightedProblem& weighted : problems) {
      if (builder_.add(weighted, location)) distinct_.spend(1, location);
    }
  }

  void note_doubtful_numbers(const Call& call, const Location& location) {
    for (const auto& [name, value] : call.arguments) {
      if (has_noted_separators_ || !has_doubtful_separators(value)) continue;
      has_noted_separators_ = true;
      const double number = located(location, [&] { return parse_amount(name, value); });
      builder_.note(
          fmt::format("{}: {} is {}, which is read as the one number {}", location.text(), name, quote(value), number));
    }
  }

  std::vector<WeightedProblem> problems_of(const csv::Row& row, Call call) {
    const bool has_type_column = has_column("types") || has_column("a_type");
    if (is_linear_) call.arguments.push_back({"trans", "TN"});
    if (is_aiter_) {
      for (const std::string& text :
           aiter::add_arguments(reader_.name(), row, has_type_column || target_.csv.types, call))
        note(text);
    }
    if (!has_type_column && std::ranges::count(call.arguments, "types", &Call::Argument::name) == 0) {
      call.arguments.push_back({"types", default_types_});
      if (!target_.csv.types && !std::exchange(has_noted_types_, true))
        note("there is no 'types' column, so the type is f16; --types gives another");
    }
    Gemms gemms = interpret(call, target_);
    if (is_aiter_ && !gemms.problems.empty()) target_.require(gemms.problems.front().problem.type.types);
    for (const std::string& text : gemms.notes) note(text);
    return std::move(gemms.problems);
  }

  TextReader& reader_;
  const Target& target_;
  const std::vector<std::string_view> spellings_ = argument_spellings();
  const std::string default_types_ = target_.csv.types ? to_string(*target_.csv.types) : "f16";
  Header header_{','};
  /// Our name for each; empty for those that are ignored.
  std::vector<std::string_view> columns_;
  bool is_aiter_ = false, is_linear_ = false;
  bool has_noted_types_ = false, has_noted_separators_ = false;
  std::size_t rows_without_sizes_ = 0, commented_rows_ = 0;
  Faults faults_;
  ConfigBuilder builder_;
  Allowance distinct_{"different GEMMs", kMaxProblems};
};

}  // namespace

bool is_csv_header(std::string_view line) { return parse_header(line).has_value(); }

Config read_csv(TextReader& reader, const Target& target) { return CsvReader(reader, target).read(); }

}  // namespace gemmsmith::config
