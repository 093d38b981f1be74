#pragma once

#include <span>
#include <vector>

#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/fallback.hpp"
#include "logic/gemm/predicates.hpp"

namespace gemmsmith {

/// The kernels of one type. Most problems need no extended term, and their selection passes over the kernels that have
/// those.
class KernelsOfType {
 public:
  void add(const Kernel& kernel) {
    all_.push_back(&kernel);
    const bool is_usual = !is_extended(kernel.declares.features) && !takes_only_groups(kernel);
    if (is_usual || is_fallback(kernel)) usual_.push_back(&kernel);
    if (is_usual) usual_features_ = usual_features_ | kernel.declares.features;
  }

  std::span<const Kernel* const> all() const { return all_; }
  std::span<const Kernel* const> likely_for(Features needed) const {
    return !usual_features_.empty() && usual_features_.includes(needed) ? usual_ : all_;
  }

 private:
  std::vector<const Kernel*> all_, usual_;
  Features usual_features_;
};

}  // namespace gemmsmith
