#include <algorithm>
#include <map>
#include <set>

#include "generator/config/grouping.hpp"
#include "generator/config/limits.hpp"
#include "generator/config/tensile/fold.hpp"
#include "generator/config/tensile/readers.hpp"
#include "generator/config/tensile/sizes.hpp"
#include "generator/config/tensile/solution.hpp"
#include "generator/config/tensile/superseded.hpp"

namespace gemmsmith::config::tensile {
namespace {

using yaml::Entry;
using yaml::Node;

/// The lists that may hold parameters, later ones overriding earlier ones. Older releases ran them as separate steps.
constexpr std::string_view kParameterLists[] = {
    "InitialSolutionParameters", "BenchmarkCommonParameters", "ForkParameters",
    "BenchmarkForkParameters",   "BenchmarkJoinParameters",   "BenchmarkFinalParameters"};
constexpr std::string_view kOtherGroupKeys[] = {"JoinParameters", "CustomKernels", "GroupForkParameters"};
/// What the lists may hold beside solution parameters. All but the first two only steer Tensile's client.
constexpr std::string_view kListKeys[] = {"ProblemSizes",  "Groups",      "ActivationArgs", "BiasTypeArgs",
                                          "FactorDimArgs", "BiasDimArgs", "ICacheFlush"};
constexpr std::string_view kResultChangingParameters[] = {"Fp16AltImpl", "Fp16AltImplRound"};

/// The alternatives of one fork, each of which sets some parameters.
using Fork = std::vector<Solution>;

/// What one size group says.
struct SizeGroup {
  /// One for each honoured parameter, empty if it is not given, and then one for each of `Groups`.
  std::vector<Fork> forks{std::size(kParameterNames)};
  const Node* sizes = nullptr;
};

template <class Visit>
void for_each_solution(std::span<const Fork> forks, const Solution& so_far, const Visit& visit) {
  if (forks.empty()) return visit(so_far);
  for (const Solution& alternative : forks.front()) {
    Solution solution = so_far;
    for (std::size_t index = 0; index < solution.values.size(); ++index) {
      if (alternative.values[index] != nullptr) solution.values[index] = alternative.values[index];
    }
    for_each_solution(forks.subspan(1), solution, visit);
  }
}

class ConfigReader {
 public:
  ConfigReader(const Target& target, bool times_with_beta) : target_(target), times_with_beta_(times_with_beta) {
    for (const auto keys : std::initializer_list<std::span<const std::string_view>>{
             kParameterNames, kListKeys, kResultChangingParameters, kSupersededParameters}) {
      parameter_names_.insert(parameter_names_.end(), keys.begin(), keys.end());
    }
  }

  /// A problem type that we lack must not cost the file's others.
  void read_problem(const Node& type, std::span<const Node* const> size_groups) {
    try {
      Contraction contraction = read_problem_type(type, Source::config, target_, builder_);
      contraction.reads_c = contraction.has_beta && times_with_beta_;
      std::vector<ProblemGroup> groups;
      for (const Node* group : size_groups) groups.push_back(read_size_group(*group, contraction));
      if (size_groups.empty()) groups.push_back(read_size_group(Node{.location = type.location}, contraction));
      for (ProblemGroup& group : groups) builder_.add(std::move(group));
      has_read_a_problem_ = true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported) throw;
      refusals_.emplace_back(error.what());
    }
  }

  Config finish() && {
    if (!has_read_a_problem_ && !refusals_.empty()) throw Error(ErrorKind::unsupported, "{}", refusals_.front());
    for (const std::string& refusal : refusals_) builder_.note(refusal + "; this problem type is left out");
    if (!unknown_.empty()) {
      const std::vector<std::string_view> names(unknown_.begin(), unknown_.end());
      builder_.note(fmt::format("parameters that are not known, and are ignored: {}", joined(names)));
    }
    if (!superseded_.empty()) {
      const std::vector names(superseded_.begin(), superseded_.end());
      builder_.note(fmt::format("superseded, as the generator derives them: {}", joined(names)));
    }
    return std::move(builder_).finish();
  }

 private:
  ProblemGroup read_size_group(const Node& node, const Contraction& contraction) {
    groups_.spend(1, node.location);
    for (const Entry& entry : node.entries("a size group")) {
      if (find_word(entry.key, kOtherGroupKeys)) continue;
      located(entry.location, [&] { check_spelling("key", entry.key, kParameterLists); });
    }
    SizeGroup size_group;
    for (const std::string_view key : kParameterLists) {
      const Node* list = node.find(key);
      if (list == nullptr) continue;
      for (const Node* item : list->one_or_many()) {
        for (const Entry& entry : item->entries(key)) read_list_entry(entry, size_group);
      }
    }

    ProblemGroup group{.type = problem_type_of(contraction), .nearest = true, .location = node.location.text()};
    group.problems = size_group.sizes != nullptr ? read_sizes(*size_group.sizes, contraction, problems_)
                                                 : default_sizes(contraction);
    note_terms_left_out(group.problems, contraction.epilogue);
    if (contraction.is_grouped) group.problems = in_groups(group.problems);
    const Node* custom = node.find("CustomKernels");
    if (custom == nullptr || node.find("ForkParameters") != nullptr)
      add_solutions(std::move(size_group.forks), node.location, group);
    if (custom != nullptr && !custom->is_null())
      add_solutions({fork_of(Parameter::custom_kernel_name, *custom)}, node.location, group);
    return group;
  }

  void note_terms_left_out(const std::vector<WeightedProblem>& sizes, const Epilogue& terms) {
    const auto lacks_one = [&](const WeightedProblem& size) { return size.problem.epilogue != terms; };
    const auto size = std::ranges::find_if(sizes, lacks_one);
    if (size == sizes.end()) return;
    Problem asked = size->problem;
    asked.epilogue = terms;
    builder_.note(fmt::format("some sizes are tuned without a term of the epilogue: {}", conflict_in_settings(asked)));
  }

  /// Our groups differ in n alone, so sizes that agree in m and k make one problem.
  std::vector<WeightedProblem> in_groups(const std::vector<WeightedProblem>& sizes) {
    std::map<std::array<std::int64_t, 3>, std::vector<WeightedProblem>> alike;
    for (const WeightedProblem& size : sizes)
      alike[{size.problem.m, size.problem.k, size.problem.batch}].push_back(size);
    std::vector<WeightedProblem> problems;
    for (const auto& [shape, members] : alike) {
      if (const std::optional<WeightedProblem> grouped = as_one_grouped_problem(members)) {
        problems.push_back(*grouped);
      } else {
        builder_.note("GroupedGemm: sizes whose types, terms or batch take no groups are tuned one by one");
        problems.insert(problems.end(), members.begin(), members.end());
      }
    }
    return problems;
  }

  /// The name as Tensile spells it. Each release adds some, so only a near miss is an error, and others give nothing.
  std::string_view parameter_name(const Entry& entry) {
    if (const std::optional<std::size_t> index = find_word(entry.key, parameter_names_))
      return parameter_names_[*index];
    located(entry.location, [&] { check_spelling("parameter", entry.key, parameter_names_); });
    unknown_.insert(quote(entry.key));
    return {};
  }

  /// Which parameter it is, if it is one that we honour.
  std::optional<Parameter> classify(std::string_view name, const Node& values) {
    if (const std::optional<std::size_t> index = find_word(name, kParameterNames))
      return static_cast<Parameter>(*index);
    if (!find_word(name, kResultChangingParameters)) {
      if (!name.empty() && !find_word(name, kListKeys)) superseded_.insert(name);
    } else if (std::ranges::any_of(values.one_or_many(), [](const Node* value) { return is_switched_on(*value); })) {
      throw values.location.unsupported("{} (multiplying f16 as bf16) is not supported", name);
    }
    return std::nullopt;
  }

  static Fork fork_of(Parameter parameter, const Node& values) {
    Fork fork;
    for (const Node* value : values.one_or_many()) fork.emplace_back()[parameter] = value;
    return fork;
  }

  void read_list_entry(const Entry& entry, SizeGroup& group) {
    const std::string_view name = parameter_name(entry);
    if (name == "ProblemSizes") {
      group.sizes = entry.value;
    } else if (name == "Groups") {
      for (const Node* list : entry.value->items(name)) group.forks.push_back(read_linked_fork(*list));
    } else if (const std::optional<Parameter> parameter = classify(name, *entry.value)) {
      if (entry.value->is_null()) throw entry.location.error("{} has no value", name);
      group.forks[static_cast<std::size_t>(*parameter)] = fork_of(*parameter, *entry.value);
    }
  }

  /// One of `Groups`: its parameters change together.
  Fork read_linked_fork(const Node& list) {
    Fork fork;
    for (const Node* alternative : list.items("a group")) {
      Solution& solution = fork.emplace_back();
      for (const Entry& entry : alternative->entries("an item of a group")) {
        if (const auto parameter = classify(parameter_name(entry), *entry.value)) solution[*parameter] = entry.value;
      }
    }
    return fork;
  }

  /// The split and the tile order are launch arguments here, so they are gathered apart from the kernels.
  void add_solutions(std::vector<Fork> forks, const Location& location, ProblemGroup& group) {
    double count = 1;
    bool streams_k = false;
    for (Fork& fork : forks) {
      for (Solution& solution : fork) {
        const Node* split = std::exchange(solution[Parameter::global_split_u], nullptr);
        const Node* mapping = std::exchange(solution[Parameter::work_group_mapping], nullptr);
        streams_k |= is_stream_k(std::exchange(solution[Parameter::stream_k], nullptr));
        if (const auto split_k = split_k_of(split)) group.split_k.push_back(*split_k);
        if (const auto tile_group = tile_group_of(mapping)) {
          group.tile_group.push_back(*tile_group);
        } else if (mapping != nullptr) {
          superseded_.insert("WorkGroupMapping below -1");
        }
      }
      if (std::ranges::all_of(fork, [](const Solution& solution) { return solution.values == Solution{}.values; }))
        fork.clear();
      count *= static_cast<double>(std::max<std::size_t>(fork.size(), 1));
    }
    if (streams_k) group.split_k.clear();  // so that the tuner finds the split that fills the GPU
    std::erase_if(forks, [](const Fork& fork) { return fork.empty(); });
    if (forks.size() > kMaxNesting) throw location.error("there are more than {} forks here", kMaxNesting);
    candidates_.spend(count, location);
    for_each_solution(forks, {}, [&](const Solution& solution) {
      if (const std::optional<KernelRequest> request = request_of(solution, group.type))
        group.requests.push_back(*request);
      const Node* work_group = solution[Parameter::work_group];
      if (work_group != nullptr && work_group->children.size() == 3 && work_group->children[2]->scalar != "1") {
        superseded_.insert("WorkGroup's third number (LocalSplitU)");
      }
    });
  }

  const Target& target_;
  bool times_with_beta_;
  bool has_read_a_problem_ = false;
  std::vector<std::string> refusals_;
  std::vector<std::string_view> parameter_names_;
  std::set<std::string> unknown_;
  std::set<std::string_view> superseded_;
  ConfigBuilder builder_;
  Allowance groups_{"size groups", kMaxGroups};
  Allowance problems_{"sizes", kMaxProblems};
  Allowance candidates_{"candidates", kMaxCandidates};
};

}  // namespace

Config read_benchmark_config(const Node& document, const Target& target) {
  for (const Entry& entry : document.entries("the file")) {
    located(entry.location, [&] { check_spelling("key", entry.key, kConfigKeys); });
  }
  const Node* globals = document.find("GlobalParameters");
  const Node* beta = globals != nullptr ? globals->find("DataInitTypeBeta") : nullptr;
  ConfigReader reader(target, beta != nullptr && is_switched_on(*beta));
  const Node* problems = document.find("BenchmarkProblems");
  if (const Node* type = document.find("ProblemType"); type != nullptr && problems == nullptr) {
    // The "alternate format": one problem type, with the keys of a size group beside it.
    reader.read_problem(*type, std::array{&document});
  } else if (problems == nullptr || problems->items("BenchmarkProblems").empty()) {
    throw document.location.error("this Tensile config has no BenchmarkProblems");
  } else {
    for (const Node* problem : problems->children) {
      const auto parts = problem->items("an item of BenchmarkProblems");
      if (!parts.empty()) reader.read_problem(*parts.front(), parts.subspan(1));
    }
  }
  return std::move(reader).finish();
}

}  // namespace gemmsmith::config::tensile
