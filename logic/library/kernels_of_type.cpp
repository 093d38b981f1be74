#include "logic/library/kernels_of_type.hpp"

#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/fallback.hpp"

namespace gemmsmith {

namespace {

/// A streaming kernel on Hopper has extended terms, and is no slower for them.
bool has_free_terms(const Kernel& kernel) {
  const auto* traits = std::get_if<hopper::Traits>(&kernel.traits);
  return traits != nullptr && traits->family == hopper::KernelFamily::streaming;
}

}  // namespace

KernelsOfType::KernelsOfType(std::vector<const Kernel*> kernels, const LaunchPlanner& planner, const Hardware& hardware)
    : planner_(planner), hardware_(hardware), all_{std::move(kernels)} {
  for (const Kernel* kernel : all_.kernels) {
    const bool is_usual =
        !is_extended(kernel->declares.features) && !takes_only_groups(*kernel) && !takes_only_block_scales(*kernel);
    if (is_usual || is_fallback(*kernel) || has_free_terms(*kernel)) usual_.kernels.push_back(kernel);
    if (is_usual) usual_features_ = usual_features_ | kernel->declares.features;
  }
  for (Set* set : {&all_, &usual_}) set->chooser = planner.make_chooser(set->kernels, hardware);
}

Favourite KernelsOfType::favourite(const Query& query) const {
  const Set& set = set_for(query.demands.features);
  const Favourite likely =
      set.chooser ? set.chooser->choose(query) : ask_about_each(set.kernels, planner_, hardware_, query);
  return likely.kernel != nullptr ? likely : ask_about_each(all_.kernels, planner_, hardware_, query);
}

const KernelsOfType::Set& KernelsOfType::set_for(Features needed) const {
  return !usual_features_.empty() && usual_features_.includes(needed) ? usual_ : all_;
}

}  // namespace gemmsmith
