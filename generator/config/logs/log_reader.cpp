#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "generator/config/limits.hpp"
#include "generator/config/logs/log_lines.hpp"
#include "generator/config/logs/readers.hpp"
#include "generator/config/logs/result_table.hpp"

namespace gemmsmith::config {
namespace {

/// What one line of a log turned out to be.
struct Reading {
  Gemms gemms;
  bool is_call = false;
  Call::Form form = Call::Form::other;
  std::string_view logger;
  /// Why a GEMM cannot be tuned.
  std::string fault;
};

Reading reading_of(const std::optional<Call>& call, const Target& target) {
  if (!call) return {};
  try {
    Gemms gemms = interpret(*call, target);
    // A log may come from another kind of GPU, and one call of a type that this one lacks must not cost the rest.
    if (!gemms.problems.empty()) target.require(gemms.problems.front().problem.type.types);
    return {std::move(gemms), true, call->form, call->logger};
  } catch (const Error& error) {
    return {{}, true, call->form, call->logger, error.what()};
  }
}

/// The number before a line: the count that `uniq -c` pads with spaces, or a bare one just before the command.
std::optional<double> leading_count(std::string_view line) {
  constexpr std::size_t kLongestCount = 9;  // a longer number is a time
  const std::string_view text = trimmed(line);
  const std::size_t digits = text.find_first_not_of("0123456789");
  if (digits == 0 || digits > kLongestCount || (text[digits] != ' ' && text[digits] != '\t')) return std::nullopt;
  const std::string_view rest = trimmed(text.substr(digits)), next_word = rest.substr(0, rest.find(' '));
  if (!line.starts_with(' ') && !next_word.ends_with("-bench") && !next_word.ends_with("gemmsmith-gemm"))
    return std::nullopt;
  return parse_amount("the count", text.substr(0, digits));
}

class Tally {
 public:
  void add(const Reading& reading, const Location& location, std::optional<double> count = std::nullopt) {
    if (reading.form == Call::Form::whole) whole_loggers_.insert(reading.logger);
    has_ranks_ |= reading.is_call && count == 0;
    if (!reading.fault.empty()) return faults_.add(location, reading.fault);
    if (reading.gemms.problems.empty()) ++(reading.is_call ? other_routines_ : other_lines_);
    for (const std::string& text : reading.gemms.notes) {
      if (notes_.size() < kMostNotes) notes_.try_emplace(text, location);
    }
    for (const WeightedProblem& weighted : reading.gemms.problems) {
      if (reading.form == Call::Form::short_form) {
        hold(short_lines_, weighted, count.value_or(1), location).logger = reading.logger;
        continue;
      }
      enter(weighted, location);
      if (count > 1) hold(counted_lines_, weighted, *count, location);
    }
  }

  void note(std::string text) { builder_.note(std::move(text)); }

  Config finish(std::string_view file) && {
    enter_held_lines(file);
    for (const auto& [text, location] : notes_) builder_.note(fmt::format("{}: {}", location.text(), text));
    for (const std::string& fault : faults_.first()) builder_.note(fault + "; the line is skipped");
    std::string skipped;
    for (const auto& [count, what] :
         {std::pair{other_routines_, "of other routines"},
          std::pair{faults_.count(), "with a GEMM that cannot be tuned"}, std::pair{other_lines_, "of other text"}}) {
      if (count > 0)
        skipped += fmt::format("{} {} line{} {}", skipped.empty() ? "" : ",", count, count == 1 ? "" : "s", what);
    }
    if (!skipped.empty()) builder_.note(fmt::format("{}: skipped{}", file, skipped));
    Config config = std::move(builder_).finish();
    if (!config.groups.empty()) return config;
    if (faults_.count() > 0)
      throw Error(ErrorKind::bad_input, "{}; it is skipped, and no other line has a GEMM to tune",
                  faults_.first().front());
    if (other_routines_ > 0) throw Error(ErrorKind::bad_input, "{}: this log has no GEMM; skipped{}", file, skipped);
    throw Error(
        ErrorKind::bad_input,
        "{}: no GEMM found. These formats are read: YAML with 'problems'; a Tensile config or logic file; a CSV with "
        "columns m, n and k; the logs of rocBLAS, hipBLASLt, cuBLASLt, TunableOp and Gemmsmith; and "
        "hipblaslt-bench's results",
        file);
  }

 private:
  static constexpr std::size_t kMostNotes = 20;

  /// Lines whose meaning depends on the rest of the file, by their problem.
  struct Held {
    Location first;
    double calls = 0, counted_calls = 0;
    std::string_view logger;
  };
  using HeldLines = std::map<Problem, Held>;

  void enter(const WeightedProblem& weighted, const Location& location) {
    if (builder_.add(weighted, location)) distinct_.spend(1, location);
  }

  static Held& hold(HeldLines& lines, const WeightedProblem& weighted, double count, const Location& location) {
    Held& held = lines.try_emplace(weighted.problem, Held{location}).first->second;
    held.calls += weighted.calls;
    held.counted_calls += count * weighted.calls;
    Allowance("different GEMMs", kMaxProblems).spend(static_cast<double>(lines.size()), location);
    return held;
  }

  void enter_held_lines(std::string_view file) {
    std::vector<std::pair<Problem, Held>> in_order(short_lines_.begin(), short_lines_.end());
    std::ranges::sort(in_order, {}, [](const auto& each) { return each.second.first.line; });
    for (const auto& [problem, held] : in_order) {
      if (whole_loggers_.contains(held.logger)) {
        faults_.add(held.first, "the line is damaged: it stops after the sizes, where the log's other lines go on");
      } else {
        enter({problem, has_ranks_ ? held.calls : held.counted_calls}, held.first);
      }
    }
    if (has_ranks_)
      return builder_.note(
          fmt::format("{}: the numbers before the lines are taken as ranks, since no count is 0", file));
    for (const auto& [problem, held] : counted_lines_) enter({problem, held.counted_calls - held.calls}, held.first);
  }

  ConfigBuilder builder_;
  Allowance distinct_{"different GEMMs", kMaxProblems};
  std::size_t other_routines_ = 0, other_lines_ = 0;
  Faults faults_;
  std::map<std::string, Location> notes_;  // each with the first line that it is about
  HeldLines short_lines_, counted_lines_;
  std::set<std::string_view> whole_loggers_;
  bool has_ranks_ = false;
};

/// Launchers colour the output of each rank, and a line that is pasted from a page has no-break spaces.
std::string plain_text(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; (at = line.find("\x1b[")) != std::string_view::npos;) {
    plain += line.substr(0, at);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;", at + 2), line.size() - 1) + 1);
  }
  plain += line;
  for (std::size_t at = 0; (at = plain.find("\xC2\xA0", at)) != std::string::npos;) plain.replace(at, 2, "  ");
  return plain;
}

/// Programs repeat a few calls millions of times, so a line is parsed once.
class ReadingCache {
 public:
  const Reading& read(std::string_view line, const Target& target) {
    if (const auto found = readings_.find(line); found != readings_.end()) return found->second;
    if (bytes_ > kBudgetBytes) {
      readings_.clear();
      bytes_ = 0;
    }
    const std::string plain = plain_text(line);
    const Reading& reading = readings_.emplace(line, reading_of(parse_log_line(plain), target)).first->second;
    bytes_ += line.size() + sizeof(Reading) + reading.gemms.problems.size() * sizeof(WeightedProblem);
    return reading;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  static constexpr std::size_t kBudgetBytes = 16 * kMiB;

  std::unordered_map<std::string, Reading, Hash, std::equal_to<>> readings_;
  std::size_t bytes_ = 0;
};

bool is_tunable_op_header(std::string_view line) {
  return folded(line.substr(0, 10)).find("validator") != std::string::npos;
}

}  // namespace

Config read_log(TextReader& reader, const Target& target) {
  Tally tally;
  ReadingCache cache;
  ResultTable table;
  std::vector<WeightedProblem> last_row;
  std::string continued;
  while (std::optional<std::string_view> line = reader.next_line()) {
    // A script may wrap its commands.
    if (line->ends_with(" \\") && continued.size() < kMaxLineBytes) {
      continued += line->substr(0, line->size() - 1);
      continue;
    }
    const std::string whole = continued.empty() ? "" : std::exchange(continued, {}).append(*line);
    if (!whole.empty()) line = whole;
    if (trimmed(*line).empty() || line->starts_with('#') || is_tunable_op_header(*line)) continue;
    const Reading& reading = cache.read(*line, target);
    if (reading.is_call) {
      tally.add(reading, reader.location(), leading_count(*line));
      if (reading.form == Call::Form::whole && reader.ended_within_line()) {
        tally.note(fmt::format("{}: the last line has no line end: check that its last value is whole",
                               reader.location().text()));
      }
    } else if (!table.read_header(*line)) {
      const Reading row = reading_of(table.read_row(*line), target);
      if (!row.is_call || !table.is_later_solution() || row.gemms.problems != last_row)
        tally.add(row, reader.location());
      if (row.is_call) last_row = row.gemms.problems;
    }
  }
  return std::move(tally).finish(reader.name());
}

bool is_profile(const yaml::Node& document) {
  if (!document.is_list() || document.children.empty()) return false;
  return document.children[0]->find("rocblas_function") != nullptr || document.children[0]->find("function") != nullptr;
}

Config read_profile(const yaml::Node& document, const Target& target) {
  Tally tally;
  for (const yaml::Node* row : document.children) {
    Call call{row->find("rocblas_function") != nullptr ? Call::Library::rocblas : Call::Library::hipblaslt};
    for (const yaml::Entry& entry : row->entries("a call")) {
      if (entry.value->is_scalar()) call.arguments.push_back({entry.key, entry.value->scalar});
    }
    tally.add(reading_of(call, target), row->location);
  }
  return std::move(tally).finish(document.location.file);
}

}  // namespace gemmsmith::config
