#pragma once

#include <memory>
#include <span>
#include <vector>

#include "logic/gemm/chooser.hpp"

namespace gemmsmith {

/// The kernels of one type. Most problems need no extended term, and their selection passes over the kernels that have
/// those.
class KernelsOfType {
 public:
  /// The planner and the hardware must outlive it.
  KernelsOfType(std::vector<const Kernel*> kernels, const LaunchPlanner& planner, const Hardware& hardware);

  std::span<const Kernel* const> all() const { return all_.kernels; }
  std::span<const Kernel* const> likely_for(Features needed) const { return set_for(needed).kernels; }
  Favourite favourite(const Query& query) const;

 private:
  struct Set {
    std::vector<const Kernel*> kernels;
    std::unique_ptr<const Chooser> chooser;
  };

  const Set& set_for(Features needed) const;

  const LaunchPlanner& planner_;
  const Hardware& hardware_;
  Set all_, usual_;
  Features usual_features_;
};

}  // namespace gemmsmith
