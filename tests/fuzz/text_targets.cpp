#include <map>
#include <sstream>
#include <stdexcept>

#include "generator/config/formats.hpp"
#include "generator/config/logs/readers.hpp"
#include "tests/fuzz/targets.hpp"

namespace gemmsmith::fuzz {
namespace {

using Reader = Config (*)(config::TextReader&, const config::Target&);

Config read_with(Reader read, std::string_view bytes) {
  static const GemmTypes kAllTypes[] = {{},
                                        parse_gemm_types("f16", Fp8Encoding::fnuz),
                                        parse_gemm_types("f8,bf8:f16", Fp8Encoding::fnuz),
                                        parse_gemm_types("c32", Fp8Encoding::fnuz)};
  std::istringstream input{std::string(bytes)};
  config::TextReader reader(input, "input", bytes.size());
  return read(reader, {hardware_for("gfx942"), kAllTypes});
}

std::map<Problem, int> problems_of(const Config& config) {
  std::map<Problem, int> winners;
  for (const ProblemGroup& group : config.groups) {
    for (const WeightedProblem& weighted : group.problems) winners.try_emplace(weighted.problem);
    for (const KnownWinner& winner : group.winners) ++winners[winner.problem];
  }
  return winners;
}

void try_reader(Reader read, std::string_view bytes) {
  Config config;
  try {
    config = read_with(read, bytes);
  } catch (const Error&) {
    return;
  }
  const std::map<Problem, int> problems = problems_of(config);
  for (const auto& [problem, winners] : problems) check(problem);
  const std::string text = write_config(config);
  constexpr std::size_t kQuickToRead = 20'000;
  if (config.groups.empty() || text.size() > kQuickToRead) return;
  if (problems_of(read_with(config::read_any_format, text)) != problems) {
    throw std::logic_error("this reads back differently:\n" + text);
  }
}

}  // namespace

void any_config(std::string_view bytes) { try_reader(config::read_any_format, bytes); }

void any_log(std::string_view bytes) {
  try_reader(config::read_log, bytes);
  try_reader(config::read_csv, bytes);
}

}  // namespace gemmsmith::fuzz
