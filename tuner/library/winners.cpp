#include "tuner/library/winners.hpp"

#include <fmt/core.h>

#include "tuner/library/merge.hpp"

namespace gemmsmith {
namespace {

/// Every key is spelt out, so that the request keeps its meaning when the back end's defaults change.
std::optional<KernelRequest> request_for(const Backend& backend, const Kernel& kernel) {
  KernelRequest request{kernel.type, kernel.tile, kernel.waves};
  if (const auto* traits = std::get_if<amdgpu::Traits>(&kernel.traits)) request.stages = traits->lds_buffers;
  if (const auto* traits = std::get_if<hopper::Traits>(&kernel.traits)) {
    if (traits->stages > 0) request.stages = traits->stages;
    request.cluster = {traits->cluster_m, traits->cluster_n};
  }
  for (const std::optional<bool> aligned : {std::optional<bool>{}, {true}, {false}}) {
    request.aligned = aligned;
    const Planned<Kernel> planned = backend.plan(request);
    if (planned && planned->name == kernel.name) return request;
  }
  return std::nullopt;
}

}  // namespace

Config winners_of(const Backend& backend, const Table& table) {
  std::map<std::string_view, std::optional<KernelRequest>> requests;
  for (const Kernel& kernel : table.kernels) requests[kernel.name] = request_for(backend, kernel);
  Config config;
  for (const auto& [problem, alternatives] : entries_by_problem(table)) {
    const TunedEntry& entry = alternatives.back();
    const std::optional<KernelRequest>& request = requests.at(entry.kernel);
    if (!request) {
      config.notes.push_back(fmt::format("Left out {}: no config can ask for {}", to_string(problem), entry.kernel));
      continue;
    }
    if (config.groups.empty() || config.groups.back().type != problem.type) config.groups.push_back({problem.type});
    config.groups.back().winners.push_back({problem, *request, entry.options, entry.origin, entry.device, entry.seconds,
                                            entry.untuned_seconds, entry.calls});
  }
  return config;
}

}  // namespace gemmsmith
