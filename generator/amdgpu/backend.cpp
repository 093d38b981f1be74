#include "generator/amdgpu/backend.hpp"

#include <map>
#include <mutex>

#include "generator/amdgpu/assembly.hpp"
#include "generator/amdgpu/emit/kernels.hpp"
#include "generator/amdgpu/emit/matrix_sum.hpp"
#include "generator/amdgpu/emit/reduction.hpp"
#include "generator/amdgpu/plan/candidates.hpp"
#include "generator/amdgpu/plan/proposals.hpp"
#include "generator/amdgpu/reorder.hpp"
#include "generator/amdgpu/toolchain.hpp"
#include "logic/amdgpu/arguments.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/matrix_sums.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// What the header of a kernel's assembly says about it.
std::vector<std::string> description_of(const Kernel& kernel, const KernelPlan& plan, const Hardware& hardware) {
  std::string traits;
  Traits listed = std::get<Traits>(kernel.traits);
  listed.fields([&](std::string_view name, auto value) {
    traits += fmt::format("{}{} {}", traits.empty() ? "" : ", ", name, static_cast<int>(value));
  });
  return {fmt::format("Target: {}", hardware.arch),
          fmt::format("Problem: {}, with {}", to_string(kernel.type), to_string(kernel.declares.features)),
          fmt::format("Tile: {}x{}x{} on {}x{} waves, by {}", kernel.tile.m, kernel.tile.n, kernel.tile.k,
                      kernel.waves.m, kernel.waves.n, plan.matrix_instruction->name),
          fmt::format("Parameters: {}", traits), fmt::format("Argument version: {}", kernel.declares.argument_version)};
}

class AmdgpuBackend final : public Backend {
 public:
  explicit AmdgpuBackend(const Hardware& hardware) : hardware_(hardware), target_(target_for(hardware)) {}

  const Hardware& hardware() const override { return hardware_; }

  std::vector<GemmTypes> supported_types() const override {
    std::vector<GemmTypes> supported = all_gemm_types();
    std::erase_if(supported,
                  [&](const GemmTypes& types) { return matrix_instructions(target_, types.a, types.b).empty(); });
    return supported;
  }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    const Planned<KernelPlan> plan = plan_request(target_, request);
    if (!plan) return Rejection{plan.error()};
    return describe(*plan);
  }

  Kernel fallback(const ProblemType& type) const override { return describe(plan_fallback(target_, type)); }

  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    const std::scoped_lock lock(proposing_);
    std::vector<Kernel>& kernels = proposals_[{type, breadth}];
    if (!kernels.empty()) return kernels;
    for (const KernelPlan& plan : propose_plans(target_, type, breadth)) kernels.push_back(describe(plan));
    return kernels;
  }

  Planned<Source> emit(const Kernel& kernel) const override {
    const Planned<KernelPlan> plan = plan_kernel(target_, parameters_of(kernel));
    if (!plan) return Rejection{plan.error()};
    const Kernel planned = describe(*plan);
    return compile(emit_gemm(*plan), {planned.name, plan->threads(), plan->lds_bytes(), kArgumentFields,
                                      description_of(planned, *plan, hardware_)});
  }

  Source emit_helper(const std::string& entry_point) const override {
    if (const ReorderKernel* kernel = find_reorder_kernel(entry_point)) return *emit_reorder(*kernel, target_);
    if (entry_point == sum_helper_name()) return emit_matrix_sum(target_);
    for (const GemmTypes& types : supported_types()) {
      for (const int cell_rows : {1, kWorkspaceRows}) {
        const int rows = reduction_rows(types.d, cell_rows);
        for (const Features terms : {Features{}, kExtendedTerms}) {
          if (entry_point != reduction_name(types, rows, terms)) continue;
          return *compile(emit_reduction(target_, types.d, rows, terms_of_reduction(types.compute(), terms)),
                          {entry_point, kReductionSide * kReductionSide, 0, kArgumentFields});
        }
      }
    }
    throw Error(ErrorKind::bad_library, "{} has no helper kernel named {}", hardware_.arch, entry_point);
  }

  std::vector<std::string> utilities() const override { return reorder_entry_points(); }

  std::string assemble(std::span<const Source> sources) const override {
    return assemble_code_object(join_sources(sources, hardware_), hardware_.arch);
  }
  std::size_t sources_per_code_object() const override { return 32; }
  std::string_view code_object_extension() const override { return "hsaco"; }
  std::string_view source_extension() const override { return "s"; }

 private:
  Hardware hardware_;
  Target target_;
  // Converting a Tensile config asks for the same proposals thousands of times.
  mutable std::mutex proposing_;
  mutable std::map<std::pair<ProblemType, Breadth>, std::vector<Kernel>> proposals_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Hardware& hardware) { return std::make_unique<AmdgpuBackend>(hardware); }

}  // namespace gemmsmith::amdgpu
