#include <fmt/core.h>

#include <memory>

#include "runtime/library/library.hpp"
#include "tuner/commands/choice_output.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/problem_options.hpp"
#include "tuner/commands/shared_options.hpp"

namespace gemmsmith {
namespace {

struct SelectOptions {
  ProblemOptions problem;
  std::filesystem::path library;
  std::string device;
  bool explain = false;
  bool json = false;
};

void add_explanation(Json& result, const Explanation& explanation) {
  Json ranked = Json::array(), refused = Json::array();
  for (const Choice& choice : explanation.ranked) ranked.emplace_back(to_json(choice));
  for (const Refusal& refusal : explanation.refused) {
    refused.push_back({{"kernel", refusal.kernel->name}, {"reason", refusal.reason}});
  }
  result.emplace("ranked", std::move(ranked));
  result.emplace("refused", std::move(refused));
}

void print_explanation(const Explanation& explanation) {
  fmt::print("\nIn order of preference:\n");
  for (const Choice& choice : explanation.ranked) {
    const std::string workspace =
        choice.workspace_bytes == 0 ? "" : fmt::format("; {} bytes of workspace", choice.workspace_bytes);
    fmt::print("  {:<56} {}{}\n", solution_name(choice.solution), time_and_origin(choice), workspace);
  }
  if (!explanation.refused.empty()) fmt::print("\nRefused:\n");
  for (const Refusal& refusal : explanation.refused) fmt::print("  {:<56} {}\n", refusal.kernel->name, refusal.reason);
}

void select_solution(const SelectOptions& options) {
  const std::shared_ptr<Device> device = open_device(device_id(options.device, library_folder(options.library)));
  const Problem problem = options.problem.problem(device->info().hardware);
  const std::shared_ptr<const Library> library = open_library(device, options.library, problem);
  const Selector& selector = library->selector();
  const std::size_t limit = options.problem.workspace_limit();
  const Choice choice = selector.select(problem, limit);
  if (options.json) {
    Json result{{"problem", to_json(problem)}, {"device", device->info().id}};
    result.update(to_json(choice));
    if (options.explain) add_explanation(result, selector.explain(problem, limit));
    return print_json(result);
  }
  fmt::print("{} ({})\n", solution_name(choice.solution), time_and_origin(choice));
  if (options.explain) print_explanation(selector.explain(problem, limit));
}

}  // namespace

Command select_command() {
  const auto options = std::make_shared<SelectOptions>();
  return {
      "select", "Show the kernel that a problem gets",
      "gemmsmith select --types f16 --trans TN -m 4096 -n 16 -k 4096 --explain",
      options->problem.options({library_option(options->library),
                                device_option(options->device),
                                {"--explain", &options->explain, "Rank every kernel, and say why others are refused"},
                                json_option(options->json)}),
      [options] { select_solution(*options); }};
}

}  // namespace gemmsmith
