#include "logic/library/selection.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include "logic/base/bounded_cache.hpp"
#include "logic/base/error.hpp"
#include "logic/library/kernels_of_type.hpp"
#include "logic/library/tuned_index.hpp"

namespace gemmsmith {
namespace {

constexpr std::string_view kSplitKOption = "/split_k=";
constexpr std::string_view kTileGroupOption = "/tile_group=";

std::string with_options(std::string kernel, const LaunchOptions& options) {
  const auto [split_k, tile_group] = options;
  if (split_k != LaunchOptions{}.split_k) kernel += fmt::format("{}{}", kSplitKOption, split_k);
  if (tile_group != LaunchOptions{}.tile_group) kernel += fmt::format("{}{}", kTileGroupOption, tile_group);
  return kernel;
}

/// Takes `option` and its number off the front of `text`, if they are there.
void take_option(std::string_view& text, std::string_view option, int& value) {
  if (!text.starts_with(option)) return;
  const auto [end, error] = std::from_chars(text.data() + option.size(), text.data() + text.size(), value);
  if (error == std::errc{}) text.remove_prefix(static_cast<std::size_t>(end - text.data()));
}

bool splits_k_among_waves(const Kernel& kernel) {
  if (const auto* amd = std::get_if<amdgpu::Traits>(&kernel.traits)) return amd->k_waves > 1;
  return std::get<hopper::Traits>(kernel.traits).splits_k_among_warps();
}

KernelsByName index_by_name(const Table& table) {
  KernelsByName kernels(table.kernels.size());
  for (const Kernel& kernel : table.kernels) kernels.emplace(kernel.name, &kernel);
  return kernels;
}

}  // namespace

struct SelectionKey {
  Problem problem;
  std::size_t workspace_limit;

  bool operator==(const SelectionKey&) const = default;
  std::uint64_t hash() const {
    const std::uint64_t sizes =
        mix_hash(hash_sizes(problem.type, sizes_of(problem)), problem.a.ld << 32 | problem.b.ld);
    return mix_hash(mix_hash(sizes, problem.d.ld), workspace_limit);
  }
};

class Selector::Index {
 public:
  Index(const Table& table, const Hardware& board, const LaunchPlanner& launches)
      : hardware(board), planner(launches), by_name(index_by_name(table)), tuned(table, by_name, hardware, planner) {
    std::map<ProblemType, std::vector<const Kernel*>> sorted;
    for (const Kernel& kernel : table.kernels) sorted[kernel.type].push_back(&kernel);
    for (auto& [type, kernels] : sorted) by_type_.try_emplace(type, std::move(kernels), planner, hardware);
  }

  const KernelsOfType& kernels_of(const ProblemType& type) const {
    const auto found = by_type_.find(type);
    return found == by_type_.end() ? none_ : found->second;
  }

  Choice modelled_choice(const Kernel& kernel, const Estimate& estimate, const Problem& problem) const {
    const Solution solution{&kernel, estimate.options};
    return {solution, estimate.seconds, planner.workspace_bytes(solution, problem, hardware)};
  }

  /// The cost model's choice.
  std::optional<Choice> fastest(const Problem& problem, const Demands& demands, std::size_t limit) const {
    const auto [kernel, estimate] = kernels_of(problem.type).favourite({problem, demands, limit});
    if (kernel == nullptr) return std::nullopt;
    return modelled_choice(*kernel, estimate, problem);
  }

  [[noreturn]] void refuse(const Problem& problem, std::span<const Refusal> refusals) const {
    const GemmTypes& types = problem.type.types;
    const bool fnuz = types.a == DataType::e4m3_fnuz || types.a == DataType::e5m2_fnuz;
    if (refusals.empty() && is_fp8(types.a) && fnuz != (hardware.fp8_encoding() == Fp8Encoding::fnuz)) {
      throw Error(ErrorKind::unsupported, "{} has no {} type: FNUZ encodings are for gfx942, OCP ones for the rest",
                  hardware.arch, name(types.a));
    }
    if (refusals.empty()) {
      throw Error(ErrorKind::unsupported, "the {} library has no kernel for {}", hardware.arch,
                  to_string(problem.type));
    }
    throw Error(ErrorKind::unsupported, "no kernel of the {} library fits {}; the last, {}, fails on {}", hardware.arch,
                to_string(problem), refusals.back().kernel->name, refusals.back().reason);
  }

  const Hardware hardware;
  const LaunchPlanner& planner;
  const KernelsByName by_name;
  const TunedIndex tuned;
  BoundedCache<SelectionKey, Choice, 128> cache;

 private:
  std::map<ProblemType, KernelsOfType> by_type_;
  KernelsOfType none_{{}, planner, hardware};
};

std::string solution_name(const Solution& solution) { return with_options(solution.kernel->name, solution.options); }
std::string solution_name(const TunedEntry& entry) { return with_options(entry.kernel, entry.options); }

Selector::Selector(const Table& table, const Hardware& hardware)
    : Selector(table, hardware, launch_planner(hardware)) {}

Selector::Selector(const Table& table, const Hardware& hardware, const LaunchPlanner& planner)
    : index_(std::make_unique<Index>(table, hardware, planner)) {}

Selector::~Selector() = default;

const Kernel* Selector::find_kernel(std::string_view name) const {
  const auto found = index_->by_name.find(name);
  return found != index_->by_name.end() ? found->second : nullptr;
}

std::span<const Kernel* const> Selector::kernels_of(const ProblemType& type) const {
  return index_->kernels_of(type).all();
}
const Hardware& Selector::hardware() const { return index_->hardware; }
const LaunchPlanner& Selector::planner() const { return index_->planner; }

Choice Selector::select(const Problem& problem, std::size_t workspace_limit) const {
  const SelectionKey key{problem, workspace_limit};
  const std::uint64_t hash = key.hash();
  if (const std::optional<Choice> cached = index_->cache.find(key, hash)) return *cached;
  const Choice choice = select_uncached(problem, workspace_limit);
  index_->cache.insert(key, hash, choice);
  return choice;
}

Choice Selector::select_uncached(const Problem& problem, std::size_t workspace_limit) const {
  const Demands demands(problem);
  if (const std::optional<Choice> tuned = index_->tuned.exact(problem, demands, workspace_limit)) return *tuned;

  const std::optional<Choice> modelled = index_->fastest(problem, demands, workspace_limit);
  if (!modelled) index_->refuse(problem, explain(problem, workspace_limit).refused);
  return index_->tuned.approximate(problem, demands, workspace_limit, *modelled).value_or(*modelled);
}

Choice Selector::select_unsplit(const Problem& problem, std::size_t workspace_limit) const {
  const Demands demands(problem);
  Choice best{.seconds = std::numeric_limits<double>::infinity()};
  for (const Kernel* kernel : index_->kernels_of(problem.type).likely_for(demands.features)) {
    if (mismatch(*kernel, demands) != Mismatch::none || splits_k_among_waves(*kernel)) continue;
    const Estimate estimate{.seconds = planner().predict_seconds({kernel}, problem, hardware())};
    if (estimate.seconds >= best.seconds) continue;
    const Choice choice = index_->modelled_choice(*kernel, estimate, problem);
    if (choice.workspace_bytes <= workspace_limit) best = choice;
  }
  if (best.solution.kernel == nullptr) index_->refuse(problem, explain(problem, workspace_limit).refused);
  return best;
}

Explanation Selector::explain(const Problem& problem, std::size_t workspace_limit) const {
  const Demands demands(problem);
  const std::optional<Choice> tuned = index_->tuned.exact(problem, demands, workspace_limit);
  Explanation explanation;
  for (const Kernel* kernel : kernels_of(problem.type)) {
    if (mismatch(*kernel, demands) != Mismatch::none) {
      explanation.refused.push_back({kernel, mismatch_reason(*kernel, problem)});
      continue;
    }
    const Estimate estimate = planner().best_options(*kernel, problem, hardware(), workspace_limit);
    const bool is_tuned = tuned && tuned->solution.kernel == kernel;
    if (is_tuned && tuned->solution.options == estimate.options) continue;
    if (std::isfinite(estimate.seconds)) {
      explanation.ranked.push_back(index_->modelled_choice(*kernel, estimate, problem));
    } else if (!is_tuned) {
      explanation.refused.push_back({kernel, "launch: it has none for these sizes within the workspace"});
    }
  }
  std::ranges::stable_sort(explanation.ranked, {}, &Choice::seconds);
  std::vector<Choice>& ranked = explanation.ranked;
  if (tuned) ranked.insert(ranked.begin(), *tuned);
  if (tuned || ranked.empty()) return explanation;
  const Choice selected = select_uncached(problem, workspace_limit);
  std::erase_if(ranked, [&](const Choice& choice) {
    return choice.solution.kernel == selected.solution.kernel && choice.solution.options == selected.solution.options;
  });
  ranked.insert(ranked.begin(), selected);
  return explanation;
}

bool Selector::fits(const Solution& solution, const Problem& problem, std::size_t workspace_limit) const {
  return accepts(*solution.kernel, problem) && planner().allows(solution, problem) &&
         planner().workspace_bytes(solution, problem, hardware()) <= workspace_limit;
}

Choice Selector::force(std::string_view name, const Problem& problem, std::size_t workspace_limit) const {
  const std::string_view kernel_name = kernel_of_solution(name);
  std::string_view options = name.substr(kernel_name.size());
  Solution solution{find_kernel(kernel_name)};
  take_option(options, kSplitKOption, solution.options.split_k);
  take_option(options, kTileGroupOption, solution.options.tile_group);
  if (solution.kernel == nullptr || !options.empty() || !is_in_range(solution.options)) {
    throw Error(ErrorKind::bad_input, "the {} library has no solution '{}'", hardware().arch, name);
  }

  std::string reason = mismatch_reason(*solution.kernel, problem);
  if (reason.empty() && !planner().allows(solution, problem)) reason = "launch: these options do not suit the sizes";
  if (reason.empty()) {
    const std::size_t workspace = planner().workspace_bytes(solution, problem, hardware());
    if (workspace <= workspace_limit)
      return {solution, planner().predict_seconds(solution, problem, hardware()), workspace};
    reason = fmt::format("workspace: it needs {} bytes, but has {}", workspace, workspace_limit);
  }
  throw Error(ErrorKind::unsupported, "solution {} does not fit {}: {}", name, to_string(problem), reason);
}

}  // namespace gemmsmith
