#include "tuner/library/winners.hpp"

#include <fmt/core.h>

#include "tuner/library/merge.hpp"
#include "tuner/library/own_kernels.hpp"
#include "tuner/library/tables.hpp"

namespace gemmsmith {
namespace {

bool is_fallback(const Backend& backend, const Kernel& kernel) {
  if (const auto* traits = std::get_if<amdgpu::Traits>(&kernel.traits)) return traits->far;
  return kernel.name == backend.fallback_for(kernel.type, kernel.declares.features).name;
}

}  // namespace

std::optional<KernelRequest> request_for(const Backend& backend, const Kernel& kernel) {
  if (is_fallback(backend, kernel)) return KernelRequest{.type = kernel.type, .fallback = true};
  KernelRequest request{kernel.type, kernel.tile, kernel.waves};
  request.features = kernel.declares.features - general_features(kernel.type.types.compute());
  std::optional<Tile> instruction;
  if (const auto* traits = std::get_if<amdgpu::Traits>(&kernel.traits)) {
    request.stages = traits->lds_buffers;
    request.prefetch = traits->prefetch;
    if (traits->lds_buffers == 0) request.k_waves = traits->k_waves;
    const Nontemporal nontemporal{traits->nontemporal_a, traits->nontemporal_b, traits->nontemporal_d};
    if (nontemporal != Nontemporal{}) request.nontemporal = nontemporal;
    request.persistent = traits->persistent;
    instruction = {traits->instruction_m, traits->instruction_n, traits->instruction_k};
  }
  if (const auto* traits = std::get_if<hopper::Traits>(&kernel.traits)) {
    if (traits->stages > 0) request.stages = traits->stages;
    request.cluster = {traits->cluster_m, traits->cluster_n};
    if (traits->swapped) request.swapped = true;
  }
  // A table does not record whether these two were asked for, or came about.
  for (const std::optional<Tile>& matrix_instruction : {instruction, {}}) {
    for (const std::optional<bool> aligned : {std::optional<bool>{}, {true}, {false}}) {
      request.matrix_instruction = matrix_instruction;
      request.aligned = aligned;
      const Planned<Kernel> planned = backend.plan(request);
      if (planned && planned->name == kernel.name) return request;
    }
  }
  // Another release made the kernel. Today's with the same parameters takes its place.
  request.aligned.reset();
  return backend.plan(request) ? std::optional(request) : std::nullopt;
}

ExportedWinners winners_of(const Backend& backend, const Table& table) {
  std::map<std::string_view, std::optional<KernelRequest>> requests;
  ExportedWinners exported;
  Config& config = exported.config;
  for (const Kernel& kernel : table.kernels) {
    if (!is_own_kernel(kernel)) {
      requests[kernel.name] = request_for(backend, kernel);
    } else if (const std::optional<std::string_view> source = source_of(table, kernel)) {
      const std::string file = fmt::format("{}.{}", kernel.name, backend.source_extension());
      requests[kernel.name] = {.type = kernel.type, .assembly = file};
      if (kernels_in_use(table).contains(kernel.name)) exported.sources[file] = *source;
    }
  }
  const auto add = [&](const TunedEntry& entry, const std::optional<GemmSizes>& largest) {
    const Problem& problem = entry.problem;
    const std::optional<KernelRequest>& request = requests[entry.kernel];
    if (!request) {
      config.notes.push_back(fmt::format("Left out {}: no config can ask for {}", to_string(problem), entry.kernel));
      return;
    }
    if (config.groups.empty() || config.groups.back().type != problem.type) config.groups.push_back({problem.type});
    config.groups.back().winners.push_back({problem, *request, entry.options, entry.origin, entry.device, entry.seconds,
                                            entry.untuned_seconds, entry.calls, largest});
  };
  for (const auto& [problem, alternatives] : entries_by_problem(table)) add(alternatives.back(), std::nullopt);
  for (const RangeEntry& range : table.ranges) add(range.entry, range.largest);
  return exported;
}

}  // namespace gemmsmith
