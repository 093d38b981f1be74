#pragma once

#include <limits>
#include <span>

#include "logic/gemm/launch_plan.hpp"
#include "logic/gemm/predicates.hpp"

namespace gemmsmith {

/// What selection is asked.
struct Query {
  const Problem& problem;
  const Demands& demands;
  std::size_t workspace_limit;
};

/// The kernel that is predicted fastest. It is null if none will do.
struct Favourite {
  const Kernel* kernel = nullptr;
  Estimate estimate{.seconds = std::numeric_limits<double>::infinity()};

  void offer(const Kernel& other, const Estimate& of_other) {
    if (of_other.seconds < estimate.seconds) *this = {&other, of_other};
  }
};

inline Favourite ask_about_each(std::span<const Kernel* const> kernels, const LaunchPlanner& planner,
                                const Hardware& hardware, const Query& query) {
  Favourite favourite;
  for (const Kernel* kernel : kernels) {
    if (mismatch(*kernel, query.demands) == Mismatch::none)
      favourite.offer(*kernel, planner.best_options(*kernel, query.problem, hardware, query.workspace_limit));
  }
  return favourite;
}

/// Finds the favourite among some kernels of one type sooner than `ask_about_each`, from what it has worked out about
/// them beforehand. It allocates nothing. It may overlook a kernel, so selection asks about each if it finds none.
class Chooser {
 public:
  virtual ~Chooser() = default;
  virtual Favourite choose(const Query& query) const = 0;
};

}  // namespace gemmsmith
