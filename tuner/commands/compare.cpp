#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "logic/base/error.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/commands/choice_output.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/library/comparison.hpp"

namespace gemmsmith {
namespace {

struct CompareOptions {
  std::filesystem::path first, second, problems;
  std::string device, arch;
  CsvOptions csv;
  bool json = false;
};

/// What the times come from. There is no device for a table that this machine cannot run.
struct Venue {
  std::shared_ptr<Device> device;
  Hardware hardware;
};

Venue choose_venue(const CompareOptions& options) {
  std::vector<std::string> archs = library_architectures(options.first);
  if (archs.empty())
    throw Error(ErrorKind::bad_library, "{} is not a library: it has no table", options.first.string());
  if (!options.arch.empty()) archs = {std::string(hardware_for(options.arch).arch)};
  const auto suits = [&](const DeviceInfo& device) { return std::ranges::count(archs, device.hardware.arch) > 0; };
  if (const std::string id = options.device.empty() ? default_device_id() : options.device; !id.empty()) {
    const std::shared_ptr<Device> device = open_device(id);
    if (suits(device->info()) || !options.device.empty()) return {device, device->info().hardware};
  }
  for (const DeviceInfo& device : list_devices()) {
    if (suits(device)) return {open_device(device.id), device.hardware};
  }
  return {nullptr, hardware_for(archs.front())};
}

std::vector<WeightedProblem> problems_to_compare(const CompareOptions& options, const Comparison& comparison,
                                                 const Hardware& hardware) {
  if (options.problems.empty()) return comparison.tuned_problems();
  std::vector<WeightedProblem> problems;
  for (const ProblemGroup& group : load_config(options.problems, *make_backend(hardware), options.csv).groups) {
    problems.insert(problems.end(), group.problems.begin(), group.problems.end());
    for (const KnownWinner& winner : group.winners) problems.push_back({winner.problem, winner.calls});
  }
  return problems;
}

struct Totals {
  explicit Totals(const std::vector<ComparedProblem>& rows) {
    double sum_of_logarithms = 0;
    for (const ComparedProblem& row : rows) {
      if (!row.speed_up()) continue;
      ++count;
      sum_of_logarithms += std::log(*row.speed_up());
      first_seconds += row.calls * row.sides[0].seconds;
      second_seconds += row.calls * row.sides[1].seconds;
    }
    if (count > 0) speed_up = std::exp(sum_of_logarithms / static_cast<double>(count));
  }

  std::size_t count = 0;
  double speed_up = 1, first_seconds = 0, second_seconds = 0;
};

Json side_json(const ComparedSide& side) {
  if (!side.choice) return {{"solution", nullptr}, {"reason", side.refusal}};
  Json json = to_json(*side.choice);
  json["seconds"] = side.seconds;
  return json;
}

Json comparison_json(const std::vector<ComparedProblem>& rows, const Venue& venue, std::string_view method) {
  Json problems = Json::array();
  for (const ComparedProblem& row : rows) {
    problems.push_back({{"problem", to_json(row.problem)},
                        {"calls", row.calls},
                        {"first", side_json(row.sides[0])},
                        {"second", side_json(row.sides[1])},
                        {"speed_up", row.speed_up() ? Json(*row.speed_up()) : Json()}});
  }
  const Totals totals(rows);
  return {{"arch", venue.hardware.arch},
          {"device", venue.device ? Json(venue.device->info().id) : Json()},
          {"times", method},
          {"problems", std::move(problems)},
          {"speed_up", totals.count > 0 ? Json(totals.speed_up) : Json()}};
}

std::string basis_of(const Choice& choice) {
  if (choice.tuned != nullptr) return fmt::format("{} entry", name(choice.tuned->origin));
  return choice.borrowed != nullptr ? "entry for " + to_string(choice.borrowed->problem) : "no entry";
}

void print_comparison(const std::vector<ComparedProblem>& rows, const CompareOptions& options) {
  const std::array<std::string, 2> names{options.first.string(), options.second.string()};
  for (const ComparedProblem& row : rows) {
    fmt::print("{}{}\n", describe_fully(row.problem), row.speed_up() ? fmt::format(": {:.2f}x", *row.speed_up()) : "");
    for (std::size_t index = 0; index < names.size(); ++index) {
      const auto& [choice, refusal, seconds] = row.sides[index];
      const std::string what =
          choice ? fmt::format("{} ({})", solution_name(choice->solution), basis_of(*choice)) : refusal;
      fmt::print("  {:<{}} {:>11}  {}\n", names[index], std::max(names[0].size(), names[1].size()),
                 seconds > 0 ? format_seconds(seconds) : "-", what);
    }
  }
  const Totals totals(rows);
  if (totals.count == 0) return;
  fmt::print("\n{} is {:.2f}x as fast as {}, as a geometric mean over {}. All calls take {} against {}.\n", names[1],
             totals.speed_up, names[0], counted(totals.count, "problem"), format_seconds(totals.second_seconds),
             format_seconds(totals.first_seconds));
}

void compare_libraries(const CompareOptions& options) {
  const Venue venue = choose_venue(options);
  Comparison comparison({options.first, options.second}, shipped_library_folder(), venue.hardware, venue.device);
  const std::vector<WeightedProblem> problems = problems_to_compare(options, comparison, venue.hardware);
  if (problems.empty()) {
    throw Error(ErrorKind::bad_input, "there is no tuned entry to compare: name a file of sizes with --problems");
  }
  std::vector<ComparedProblem> rows;
  for (Progress progress("Comparing"); const WeightedProblem& weighted : problems) {
    progress.update(rows.size(), problems.size());
    rows.push_back(comparison.compare(weighted));
  }
  const bool is_measured = venue.device && !venue.device->info().emulated;
  if (options.json) return print_json(comparison_json(rows, venue, is_measured ? "measured" : "modelled"));
  print_comparison(rows, options);
  fmt::print("The times are {}.\n",
             is_measured ? "measured on " + venue.device->info().name : "modelled, not measured");
}

}  // namespace

Command compare_command() {
  const auto options = std::make_shared<CompareOptions>();
  return {"compare",
          "Show two libraries problem by problem, and time them in turns on a GPU",
          "gemmsmith compare old-library new-library",
          {{"FIRST", &options->first, "The folder of the library to compare against", Presence::required},
           {"SECOND", &options->second, "The folder of the other library", Presence::required},
           {"--problems FILE", &options->problems, "A config, log or CSV (default: the tuned entries of both)"},
           device_option(options->device),
           {"--arch ARCH", &options->arch, "Which table, if the libraries have several"},
           csv_types_option(options->csv),
           linear_option(options->csv),
           json_option(options->json)},
          [options] { compare_libraries(*options); }};
}

}  // namespace gemmsmith
