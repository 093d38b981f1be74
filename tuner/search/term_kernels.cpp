#include "tuner/search/term_kernels.hpp"

#include "logic/gemm/extended_terms.hpp"
#include "tuner/library/winners.hpp"

namespace gemmsmith {
namespace {

/// Where one of Hopper's families rejects a request, the next may take it.
bool is_of_same_family(const Kernel& one, const Kernel& other) {
  const auto* traits = std::get_if<hopper::Traits>(&one.traits);
  return traits == nullptr || traits->family == std::get<hopper::Traits>(other.traits).family;
}

std::optional<Kernel> plan_again(const Backend& backend, const Kernel& kernel, Features terms) {
  std::optional<KernelRequest> request = request_for(backend, kernel);
  if (!request || request->fallback) return std::nullopt;
  request->features = request->features | terms;
  Planned<Kernel> planned = backend.plan(*request);
  if (!planned) {
    // The terms may need the registers that a deep prefetch took.
    request->prefetch.reset();
    planned = backend.plan(*request);
  }
  return planned && is_of_same_family(kernel, *planned) ? std::optional(std::move(*planned)) : std::nullopt;
}

}  // namespace

std::vector<Kernel> with_terms(const Backend& backend, const std::vector<Kernel>& kernels,
                               const std::set<Features>& needs) {
  std::vector<Kernel> all;
  for (const Features terms : needs) {
    for (const Kernel& kernel : kernels) {
      const Features features = kernel.declares.features;
      // Block scales change the main loop, and the back end proposes kernels for them itself.
      if (!kernel.type.types.is_quantised() && (features & kBlockFeatures).empty() != (terms & kBlockFeatures).empty())
        continue;
      if (features.includes(terms)) {
        all.push_back(kernel);
      } else if (const auto planned = is_extended(features) ? std::nullopt : plan_again(backend, kernel, terms)) {
        all.push_back(*planned);
      }
    }
  }
  return all;
}

}  // namespace gemmsmith
