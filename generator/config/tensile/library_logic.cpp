#include <algorithm>
#include <limits>
#include <set>

#include "generator/config/choice_fields.hpp"
#include "generator/config/limits.hpp"
#include "generator/config/tensile/fold.hpp"
#include "generator/config/tensile/readers.hpp"
#include "generator/config/tensile/sizes.hpp"
#include "generator/config/tensile/solution.hpp"

namespace gemmsmith::config::tensile {
namespace {

using yaml::Node;

/// A part of a logic file, which is a list in most releases and a map in some. Null if it has none.
const Node* find_part(const Node& document, std::size_t position, std::string_view key) {
  return document.is_list() && position < document.children.size() ? document.children[position] : document.find(key);
}

const Node& part(const Node& document, std::size_t position, std::string_view key) {
  const Node* node = find_part(document, position, key);
  if (node == nullptr) throw document.location.error("this Tensile logic file lacks its {}: is it cut short?", key);
  return *node;
}

std::string_view architecture_of(const Node& document) {
  const Node& architecture = part(document, 2, "ArchitectureName");
  const Node* inner = architecture.find("Architecture");
  return (inner != nullptr ? *inner : architecture).scalar;
}

/// Such as `aldebaran (gfx90a)`.
std::string device_of(const Node& document) {
  std::string name = fmt::format("{} ({})", part(document, 1, "ScheduleName").scalar, architecture_of(document));
  std::erase_if(name, [](char letter) { return letter < ' ' || letter > '~'; });
  return name.substr(0, kMaxNameBytes);
}

/// A row of a `Range` library has the least and the largest of m, n, batch and k. -1 is no bound.
KnownWinner read_bounds(const Node& row, const Contraction& contraction) {
  constexpr std::size_t kIndices = 4;
  const auto bounds = row.items("a row of a Range library");
  if (bounds.size() != 2 * kIndices || !contraction.is_gemm || contraction.index_count != kIndices) {
    throw row.location.error("a row of a Range library must bound m, n, batch and k of a batched GEMM");
  }
  Extents least;
  std::vector<std::int64_t> most;
  for (std::size_t index = 0; index < kIndices; ++index) {
    least.sizes.push_back(std::max<std::int64_t>(bounds[2 * index]->integer("a lower bound", -1, kMaxExtent), 1));
    const std::int64_t bound =
        bounds[2 * index + 1]->integer("an upper bound", -1, std::numeric_limits<std::int64_t>::max());
    most.push_back(bound == -1 ? kMaxExtent : std::min(bound, kMaxExtent));
    if (most.back() < least.sizes.back()) throw row.location.error("an upper bound is below its lower bound");
  }
  return {.problem = located(row.location, [&] { return fold(contraction, least).problem; }),
          .largest = GemmSizes{most[0], most[1], most[3], most[2]}};
}

}  // namespace

bool is_library_logic(const Node& document) {
  if (document.is_map()) return document.find("ProblemType") != nullptr && document.find("Solutions") != nullptr;
  return !document.children.empty() && document.children.front()->find("MinimumRequiredVersion") != nullptr;
}

Config read_library_logic(const Node& document, const Target& target) {
  ConfigBuilder builder;
  const Contraction contraction =
      read_problem_type(part(document, 4, "ProblemType"), Source::logic, target, builder, architecture_of(document));
  ProblemGroup group{.type = problem_type_of(contraction), .nearest = true, .location = contraction.location.text()};
  std::vector<KernelChoice> solutions;
  const Node* defaults = find_part(document, 12, "DefaultSolution");
  for (const Node* node : part(document, 5, "Solutions").items("Solutions"))
    solutions.push_back(derived_choice_of(*node, defaults, group.type));

  // Libraries that predict, or that take any size, have no table.
  const Node* kind = find_part(document, 11, "LibraryType");
  const bool has_ranges = kind != nullptr && same_word(kind->scalar, "Range");
  const Node no_rows{.location = document.location};
  const Node& table =
      kind != nullptr && find_part(document, 7, "ExactLogic") == nullptr ? no_rows : part(document, 7, "ExactLogic");
  const std::string device = device_of(document);
  Allowance("sizes", kMaxProblems).spend(static_cast<double>(table.items("the table of sizes").size()), table.location);
  std::set<Problem> seen;
  for (const Node* row : table.children) {
    const auto pair = row->items("a row of the table of sizes");
    if (pair.size() != 2 || pair[1]->children.empty()) {
      throw row->location.error("a row of the table of sizes must look like [[m, n, batch, k], [solution, speed]]");
    }
    const auto index = pair[1]->children[0]->integer("the solution's number", 0, std::ssize(solutions) - 1);
    const KernelChoice& choice = solutions[static_cast<std::size_t>(index)];
    KnownWinner winner =
        has_ranges ? read_bounds(*pair[0], contraction) : KnownWinner{read_exact(*pair[0], contraction).problem};
    if (!has_ranges && !seen.insert(winner.problem).second) continue;
    winner.request = choice.request;
    winner.options = choice.options;
    winner.device = device;
    group.winners.push_back(std::move(winner));
  }
  if (const Node* old_ranges = find_part(document, 8, "RangeLogic");
      old_ranges != nullptr && !old_ranges->children.empty()) {
    builder.note(fmt::format("{}: RangeLogic is left out: the cost model chooses for sizes that have no row",
                             document.location.file));
  }
  if (group.winners.empty()) {
    for (const KernelChoice& choice : solutions) group.requests.push_back(choice.request);
    builder.note(fmt::format("{} has no table of sizes: its solutions become the search", document.location.file));
  }
  builder.add(std::move(group));
  return std::move(builder).finish();
}

}  // namespace gemmsmith::config::tensile
