#pragma once

#include <cstddef>
#include <memory>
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

class Chooser;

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
  /// For kernels of one type. They and the hardware must outlive it. Null if asking about each is quick enough.
  virtual std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels,
                                                      const Hardware& hardware) const;
  /// Sends the launches that compute the problem: none for an empty D. It allocates nothing.
  virtual void launch(const Solution& solution, const Problem& problem, const Operands& operands,
                      const Hardware& hardware, LaunchSink& sink) const = 0;

 protected:
  ~LaunchPlanner() = default;
};

const LaunchPlanner& launch_planner(const Hardware& hardware);

}  // namespace gemmsmith
