#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "logic/gemm/launch_plan.hpp"
#include "logic/gemm/predicates.hpp"
#include "logic/library/table.hpp"

namespace gemmsmith {

inline constexpr std::size_t kAnyWorkspace = std::numeric_limits<std::size_t>::max();

/// A solution that fits a problem.
struct Choice {
  Solution solution;
  double seconds = 0;  // the tuned entry's if there is one, else the cost model's
  std::size_t workspace_bytes = 0;
  const TunedEntry* tuned = nullptr;
  /// Set instead of `tuned` if the solution was tuned for a nearby size.
  const TunedEntry* borrowed = nullptr;
};

struct Refusal {
  const Kernel* kernel = nullptr;
  std::string reason;
};

/// What became of each kernel of the problem's type.
struct Explanation {
  std::vector<Choice> ranked;  // the first is the one selected
  std::vector<Refusal> refused;
};

/// The kernel's name, then the options that are not at their default: `gemm_f16_TN_..._1a2b3c4d/split_k=4`.
std::string solution_name(const Solution& solution);
std::string solution_name(const TunedEntry& entry);
inline std::string_view kernel_of_solution(std::string_view name) { return name.substr(0, name.find('/')); }

/// Picks kernels from a table that outlives it. Problems must have passed `check`. All of it is thread-safe.
class Selector {
 public:
  Selector(const Table& table, const Hardware& hardware);
  Selector(const Table& table, const Hardware& hardware, const LaunchPlanner& planner);
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;
  ~Selector();

  /// The tuned entry for these sizes if it fits, else one for a range or a nearby size, else the kernel predicted
  /// fastest. It allocates nothing, unless it throws because no kernel fits.
  Choice select(const Problem& problem, std::size_t workspace_limit = kAnyWorkspace) const;
  Choice select_uncached(const Problem& problem, std::size_t workspace_limit = kAnyWorkspace) const;
  /// The solution predicted fastest of those that split K neither among workgroups nor among waves.
  Choice select_unsplit(const Problem& problem, std::size_t workspace_limit = kAnyWorkspace) const;
  Explanation explain(const Problem& problem, std::size_t workspace_limit = kAnyWorkspace) const;
  /// Takes a `solution_name`. Throws, with the reason, unless it fits.
  Choice force(std::string_view name, const Problem& problem, std::size_t workspace_limit = kAnyWorkspace) const;
  /// Whether the solution can run the problem.
  bool fits(const Solution& solution, const Problem& problem, std::size_t workspace_limit = kAnyWorkspace) const;

  std::span<const Kernel* const> kernels_of(const ProblemType& type) const;
  /// Null if the table has none of that name.
  const Kernel* find_kernel(std::string_view name) const;
  const Hardware& hardware() const;
  const LaunchPlanner& planner() const;

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace gemmsmith
