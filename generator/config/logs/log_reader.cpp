#include <algorithm>
#include <unordered_map>
#include <utility>

#include "generator/config/limits.hpp"
#include "generator/config/logs/log_lines.hpp"
#include "generator/config/logs/readers.hpp"

namespace gemmsmith::config {
namespace {

/// What one line of a log turned out to be.
struct Reading {
  Gemms gemms;
  bool is_call = false;
  /// Why a GEMM cannot be tuned.
  std::string fault;
};

/// A log may come from another kind of GPU, and one call of a type that this one lacks must not cost the rest.
void require_known_types(const Gemms& gemms, const Target& target) {
  if (target.all_types.empty() || gemms.problems.empty()) return;
  const GemmTypes& types = gemms.problems.front().problem.type.types;
  if (std::ranges::count(target.all_types, types) > 0) return;
  throw Error(ErrorKind::unsupported, "{} has no {} GEMM", target.hardware.arch, to_string(types));
}

Reading reading_of(const std::optional<Call>& call, const Target& target) {
  if (!call) return {};
  try {
    Gemms gemms = interpret(*call, target);
    require_known_types(gemms, target);
    return {std::move(gemms), true};
  } catch (const Error& error) {
    return {{}, true, error.what()};
  }
}

class Tally {
 public:
  void add(const Reading& reading, const Location& location) {
    if (!reading.fault.empty()) {
      if (++faults_ <= kFaultsShown) first_faults_.push_back(fmt::format("{}: {}", location.text(), reading.fault));
    } else if (reading.gemms.problems.empty()) {
      ++(reading.is_call ? other_routines_ : other_lines_);
    }
    if (reading.gemms.asks_for_half_sums && !std::exchange(noted_half_sums_, true))
      builder_.note(std::string(kHalfSumsNote));
    for (const WeightedProblem& weighted : reading.gemms.problems) {
      if (builder_.add(weighted, location)) distinct_.spend(1, location);
    }
  }

  Config finish(std::string_view file) && {
    for (const std::string& fault : first_faults_) builder_.note(fault + "; the line is skipped");
    std::string skipped;
    for (const auto& [count, what] :
         {std::pair{other_routines_, "of other routines"}, std::pair{faults_, "with a GEMM that cannot be tuned"},
          std::pair{other_lines_, "of other text"}}) {
      if (count > 0)
        skipped += fmt::format("{} {} line{} {}", skipped.empty() ? "" : ",", count, count == 1 ? "" : "s", what);
    }
    if (!skipped.empty()) builder_.note(fmt::format("{}: skipped{}", file, skipped));
    Config config = std::move(builder_).finish();
    if (!config.groups.empty()) return config;
    if (faults_ > 0)
      throw Error(ErrorKind::bad_input, "{}, and no other line has a GEMM to tune", first_faults_.front());
    if (other_routines_ > 0) throw Error(ErrorKind::bad_input, "{}: this log has no GEMM; skipped{}", file, skipped);
    throw Error(ErrorKind::bad_input,
                "{}: no GEMM found: expected YAML with 'problems', a Tensile config or logic file, a log of rocBLAS, "
                "hipBLASLt, TunableOp or Gemmsmith, or a CSV with columns m, n and k",
                file);
  }

 private:
  static constexpr std::size_t kFaultsShown = 3;

  ConfigBuilder builder_;
  Allowance distinct_{"different GEMMs", kMaxProblems};
  std::size_t other_routines_ = 0, other_lines_ = 0, faults_ = 0;
  std::vector<std::string> first_faults_;
  bool noted_half_sums_ = false;
};

/// Launchers colour the output of each rank.
std::string without_colours(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; (at = line.find("\x1b[")) != std::string_view::npos;) {
    plain += line.substr(0, at);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;", at + 2), line.size() - 1) + 1);
  }
  return plain += line;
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
    const std::string plain = without_colours(line);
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
    tally.add(cache.read(*line, target), reader.location());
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
