#include "logic/nvidia/planner.hpp"

#include "logic/base/error.hpp"
#include "logic/gemm/matrix_sums.hpp"
#include "logic/gemm/predicates.hpp"
#include "logic/nvidia/chooser.hpp"

namespace gemmsmith::hopper {
namespace {

const LaunchPlanner& planner_of(const Kernel& kernel) {
  switch (std::get<Traits>(kernel.traits).family) {
    case KernelFamily::wgmma: return takes_only_groups(kernel) ? grouped_wgmma_planner() : wgmma_planner();
    case KernelFamily::simt:
    case KernelFamily::gemv:
    case KernelFamily::streaming: return simt_planner();
  }
  throw Error(ErrorKind::bad_library, "kernel {} is of an unknown family", kernel.name);
}

class FamilyDispatcher final : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& problem) const override {
    return planner_of(*solution.kernel).allows(solution, problem);
  }
  std::size_t workspace_bytes(const Solution& solution, const Problem& problem,
                              const Hardware& hardware) const override {
    return planner_of(*solution.kernel).workspace_bytes(solution, problem, hardware);
  }
  double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) const override {
    return planner_of(*solution.kernel).predict_seconds(solution, problem, hardware) +
           seconds_of_sums(problem, hardware);
  }
  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t workspace_limit) const override {
    Estimate best = planner_of(kernel).best_options(kernel, problem, hardware, workspace_limit);
    best.seconds += seconds_of_sums(problem, hardware);
    return best;
  }
  std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels,
                                              const Hardware& hardware) const override {
    return hopper::make_chooser(kernels, hardware);
  }
  void launch(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
              LaunchSink& sink) const override {
    launch_with_sums(*solution.kernel, problem, operands, hardware, sink,
                     [&] { planner_of(*solution.kernel).launch(solution, problem, operands, hardware, sink); });
  }
};

}  // namespace

const LaunchPlanner& launch_planner() {
  static const FamilyDispatcher dispatcher;
  return dispatcher;
}

}  // namespace gemmsmith::hopper
