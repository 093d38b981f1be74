#include "tuner/commands/choice_output.hpp"

#include <fmt/core.h>

#include "generator/config/problem_fields.hpp"
#include "logic/gemm/groups.hpp"
#include "tuner/cli/console.hpp"

namespace gemmsmith {

Json to_json(const Problem& problem) {
  Json json{{"types", to_string(problem.type.types)},
            {"trans", transposes(problem.type)},
            {"m", problem.m},
            {"n", problem.n},
            {"k", problem.k},
            {"batch", problem.batch}};
  if (problem.is_grouped()) json["expected_group_size"] = mean_group_size(problem);
  for (const SettingInfo& setting : kSettings) {
    if (setting.mode(problem) != 0)
      json[std::string(setting.key)] = setting.is_switch() ? Json(true) : Json(setting.word(problem));
  }
  return json;
}

Json to_json(const Choice& choice) {
  const TunedEntry* tuned = choice.tuned;
  return {{"solution", solution_name(choice.solution)},
          {"kernel", choice.solution.kernel->name},
          {"split_k", choice.solution.options.split_k},
          {"tile_group", choice.solution.options.tile_group},
          {"workspace_bytes", choice.workspace_bytes},
          {"tuned", tuned != nullptr},
          {"borrowed_from", choice.borrowed != nullptr ? to_json(choice.borrowed->problem) : Json()},
          {"origin", name(tuned != nullptr ? tuned->origin : Origin::modelled)},
          {"expected_seconds", choice.seconds}};
}

std::string describe_fully(const Problem& problem) {
  if (problem.flops() == 0) return to_string(problem);
  const std::string sizes =
      config::fields_text({packed_problem(problem.type, problem.m, problem.n, problem.k, problem.batch)});
  const std::string more = config::fields_text({normalised(problem)}).substr(sizes.size());
  return more.empty() ? to_string(problem) : fmt::format("{} ({})", to_string(problem), more.substr(2));
}

std::string time_and_origin(const Choice& choice) {
  const std::string time = choice.seconds > 0 ? format_seconds(choice.seconds) + ", " : "";
  if (choice.borrowed != nullptr)
    return fmt::format("{}modelled; tuned for {}", time, to_string(choice.borrowed->problem));
  if (choice.tuned == nullptr) return time + "modelled";
  const bool is_measured = choice.tuned->origin == Origin::measured;
  return fmt::format("{}tuned entry, {}{}", time, name(choice.tuned->origin),
                     is_measured ? " on " + choice.tuned->device : "");
}

}  // namespace gemmsmith
