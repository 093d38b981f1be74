#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "logic/gemm/kernel.hpp"
#include "logic/gemm/launch.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {

/// The cost model's verdict on one kernel.
struct Estimate {
  LaunchOptions options;
  double seconds = 0;
};

using Shortlist = std::array<const Kernel*, 24>;

/// How one back end's kernels are priced and launched. Problems are checked, and accepted by the kernel's predicates.
class LaunchPlanner {
 public:
  /// Whether the kernel can run with these options. The default options are always allowed.
  virtual bool allows(const Solution& solution, const Problem& problem) const = 0;
  virtual std::size_t workspace_bytes(const Solution& solution, const Problem& problem,
                                      const Hardware& hardware) const = 0;
  virtual double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) const = 0;
  /// The options predicted fastest within the workspace, or infinite seconds if none fit.
  virtual Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                                std::size_t workspace_limit) const = 0;
  /// Where `best_options` is too slow to ask about all of one type's kernels, this fills the front of `room` with those
  /// that are worth asking about, and returns it. Selection asks about all if none of them will do.
  virtual std::span<const Kernel* const> shortlist(std::span<const Kernel* const> kernels, const Problem& /*problem*/,
                                                   const Hardware& /*hardware*/, Shortlist& /*room*/) const {
    return kernels;
  }
  /// Like `best_options`, but free to give up, with any estimate that is no better, once it cannot beat `seconds`.
  virtual Estimate options_to_beat(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                                   std::size_t workspace_limit, double /*seconds*/) const {
    return best_options(kernel, problem, hardware, workspace_limit);
  }
  /// Sends the launches that compute the problem: none for an empty D. It allocates nothing.
  virtual void launch(const Solution& solution, const Problem& problem, const Operands& operands,
                      const Hardware& hardware, LaunchSink& sink) const = 0;

 protected:
  ~LaunchPlanner() = default;
};

const LaunchPlanner& launch_planner(const Hardware& hardware);

}  // namespace gemmsmith
