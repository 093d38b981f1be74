#include "runtime/library/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "logic/gemm/settings.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith {
namespace {

/// A library for other GPUs gives way to the shipped one. A folder without any table is a mistake, to be reported.
std::filesystem::path folder_to_prefer(const std::filesystem::path& folder, std::string_view arch) {
  const bool is_for_others = !has_table(folder, arch) && !library_architectures(folder).empty();
  return is_for_others && has_table(shipped_library_folder(), arch) ? shipped_library_folder() : folder;
}

}  // namespace

Catalog::Catalog(const std::shared_ptr<Device>& device, const std::filesystem::path& folder)
    : device_(device),
      preferred_(std::make_unique<Library>(device, folder_to_prefer(folder, device->info().hardware.arch))),
      log_(device->info().hardware.arch),
      verbose_(is_verbose()) {}

const Library* Catalog::shipped() const {
  std::call_once(shipped_opened_, [&] {
    const std::filesystem::path folder = shipped_library_folder();
    if (has_table(folder, preferred_->table().arch)) shipped_ = std::make_unique<Library>(device_, folder);
  });
  return shipped_.get();
}

const Library& Catalog::library_for(const Problem& problem) const {
  const Features needed = features_needed(problem);
  const auto implements = [&](const Kernel* kernel) { return kernel->declares.features.includes(needed); };
  if (std::ranges::any_of(preferred_->selector().kernels_of(problem.type), implements)) return *preferred_;
  return shipped() != nullptr ? *shipped() : *preferred_;
}

const Library& Catalog::library_with(std::string_view entry_point) const {
  return preferred_->has(entry_point) || shipped() == nullptr ? *preferred_ : *shipped();
}

const Kernel* Catalog::find_kernel(std::string_view solution) const {
  if (solution.empty()) return nullptr;
  const std::string_view name = kernel_of_solution(solution);
  const Kernel* kernel = preferred_->selector().find_kernel(name);
  return kernel != nullptr || shipped() == nullptr ? kernel : shipped()->selector().find_kernel(name);
}

Choice Catalog::select(const Problem& problem, std::size_t workspace_limit) const {
  const Selector& selector = library_for(problem).selector();
  if (verbose_) {
    const std::string explanation = to_string(selector.explain(problem, workspace_limit));
    std::fputs(fmt::format("gemmsmith: {} on {}\n{}", to_string(problem), device_->info().id, explanation).c_str(),
               stderr);
  }
  return selector.select(problem, workspace_limit);
}

void Catalog::run(const Solution& solution, const Problem& problem, const Operands& operands, Stream stream) const {
  log_.append(solution, problem, operands);
  library_for(problem).run(solution, problem, operands, stream);
}

bool is_verbose() { return environment_variable("GEMMSMITH_VERBOSE").value_or("0") != "0"; }

std::string to_string(const Explanation& explanation) {
  std::string text;
  for (const Choice& choice : explanation.ranked) {
    const bool measured = choice.tuned != nullptr && choice.tuned->origin == Origin::measured;
    text += fmt::format("  {} {}: {:.1f} us {}{}, {} bytes of workspace\n", text.empty() ? "best   " : "fits   ",
                        solution_name(choice.solution), choice.seconds * 1e6, measured ? "measured" : "estimated",
                        choice.tuned != nullptr      ? " (tuned)"
                        : choice.borrowed != nullptr ? " (tuned nearby)"
                                                     : "",
                        choice.workspace_bytes);
  }
  for (const auto& [kernel, reason] : explanation.refused)
    text += fmt::format("  refused {}: {}\n", kernel->name, reason);
  return text;
}

}  // namespace gemmsmith
