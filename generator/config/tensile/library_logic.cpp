#include <algorithm>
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

/// A part of a logic file, which is a list in most releases and a map in some.
const Node& part(const Node& document, std::size_t position, std::string_view key) {
  const Node* node =
      document.is_list() && position < document.children.size() ? document.children[position] : document.find(key);
  if (node == nullptr) throw document.location.error("this Tensile logic file lacks its {}: is it cut short?", key);
  return *node;
}

/// Such as `aldebaran (gfx90a)`.
std::string device_of(const Node& document) {
  const Node& architecture = part(document, 2, "ArchitectureName");
  const Node* inner = architecture.find("Architecture");
  std::string name = fmt::format("{} ({})", part(document, 1, "ScheduleName").scalar,
                                 (inner != nullptr ? *inner : architecture).scalar);
  std::erase_if(name, [](char letter) { return letter < ' ' || letter > '~'; });
  return name.substr(0, kMaxNameBytes);
}

KernelChoice read_solution(const Node& node, const ProblemType& type) {
  return {derived_request_of(node, type),
          {.split_k = split_k_of(node.find("GlobalSplitU")).value_or(1),
           .tile_group = tile_group_of(node.find("WorkGroupMapping")).value_or(0)}};
}

}  // namespace

bool is_library_logic(const Node& document) {
  if (document.is_map()) return document.find("ProblemType") != nullptr && document.find("Solutions") != nullptr;
  return !document.children.empty() && document.children.front()->find("MinimumRequiredVersion") != nullptr;
}

Config read_library_logic(const Node& document, const Target& target) {
  ConfigBuilder builder;
  const Contraction contraction = read_problem_type(part(document, 4, "ProblemType"), Source::logic, target, builder);
  ProblemGroup group{.type = problem_type_of(contraction), .nearest = true, .location = contraction.location.text()};
  std::vector<KernelChoice> solutions;
  for (const Node* node : part(document, 5, "Solutions").items("Solutions"))
    solutions.push_back(read_solution(*node, group.type));

  const Node& table = part(document, 7, "ExactLogic");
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
    const Problem problem = read_exact(*pair[0], contraction).problem;
    if (!seen.insert(problem).second) continue;
    group.winners.push_back({problem, choice.request, choice.options, Origin::imported, device});
  }
  if (group.winners.empty()) {
    for (const KernelChoice& choice : solutions) group.requests.push_back(choice.request);
    builder.note(fmt::format("{} has no table of sizes: its solutions become the search", document.location.file));
  }
  builder.add(std::move(group));
  return std::move(builder).finish();
}

}  // namespace gemmsmith::config::tensile
