#include "generator/amdgpu/backend.hpp"

#include <map>
#include <mutex>

#include "generator/amdgpu/assembly.hpp"
#include "generator/amdgpu/emit/kernels.hpp"
#include "generator/amdgpu/emit/matrix_sum.hpp"
#include "generator/amdgpu/emit/quantise.hpp"
#include "generator/amdgpu/emit/reduction.hpp"
#include "generator/amdgpu/plan/candidates.hpp"
#include "generator/amdgpu/plan/proposals.hpp"
#include "generator/amdgpu/reorder.hpp"
#include "generator/amdgpu/toolchain.hpp"
#include "logic/amdgpu/arguments.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/matrix_sums.hpp"
#include "logic/reorder/quantise.hpp"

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

bool supports(const Target& target, const GemmTypes& types) {
  // Weights are decoded in software, but only the one family that has FNUZ floats has a use for those.
  if (types.a == DataType::e4m3_fnuz && matrix_instructions(target, types.a, types.a).empty()) return false;
  return !instructions_for(target, types, {}).empty();
}

bool needs_dequantising(const GemmTypes& types, Features features) { return !declared_scales(types, features).empty(); }

Kernel dequantising_kernel(const Target& target, const ProblemType& type) {
  Kernel kernel = describe(plan_dequantising_fallback(target, type.types.d));
  kernel.type = type;
  kernel.declares.features = declared_terms(type, kExtendedTerms | (kScaleFeatures - Features{Feature::mx_scales})) |
                             Features{Feature::column_groups, Feature::counted_groups};
  if (!type.types.widens_weights()) kernel.declares.features = kernel.declares.features | Features{Feature::mx_scales};

  kernel.shared_entry_point = helper_name(fmt::format("gemm_quantised_to_{}", name(type.types.d)),
                                          {kernel.declares.argument_version, kExtendedTerms});
  kernel.name = kernel_name(type, kernel.tile, kernel.declares, "far");
  return kernel;
}

class AmdgpuBackend final : public Backend {
 public:
  explicit AmdgpuBackend(const Hardware& hardware) : hardware_(hardware), target_(target_for(hardware)) {}

  const Hardware& hardware() const override { return hardware_; }

  std::vector<GemmTypes> supported_types() const override {
    std::vector<GemmTypes> supported = all_gemm_types();
    std::erase_if(supported, [&](const GemmTypes& types) { return !supports(target_, types); });
    return supported;
  }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    const Planned<KernelPlan> plan = plan_request(target_, request);
    if (!plan) return Rejection{plan.error()};
    return describe(*plan);
  }

  Kernel fallback_for(const ProblemType& type, Features features) const override {
    if (needs_dequantising(type.types, features)) return dequantising_kernel(target_, type);
    return describe(plan_fallback(target_, type));
  }

  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    const std::scoped_lock lock(proposing_);
    std::vector<Kernel>& kernels = proposals_[{type, breadth}];
    if (!kernels.empty()) return kernels;
    for (const KernelPlan& plan : propose_plans(target_, type, breadth)) kernels.push_back(describe(plan));
    if (is_fp8(type.types.b)) kernels.push_back(fallback_for(type, kBlockFeatures));
    return kernels;
  }

  Planned<Source> emit(const Kernel& kernel) const override {
    if (!kernel.shared_entry_point.empty()) {
      const KernelPlan plan = plan_dequantising_fallback(target_, kernel.type.types.d);
      return compile(emit_gemm(plan), {kernel.entry_point(),
                                       plan.threads(),
                                       plan.lds_bytes(),
                                       kArgumentFields,
                                       {"The fallback of quantised problems, whose types are among its arguments."}});
    }
    const Planned<KernelPlan> plan = plan_kernel(target_, parameters_of(kernel));
    if (!plan) return Rejection{plan.error()};
    const Kernel planned = describe(*plan);
    return compile(emit_gemm(*plan), {planned.name, plan->threads(), plan->lds_bytes(), kArgumentFields,
                                      description_of(planned, *plan, hardware_)});
  }

  Source emit_helper(const std::string& entry_point) const override {
    if (const ReorderKernel* kernel = find_reorder_kernel(entry_point)) return *emit_reorder(*kernel, target_);
    if (entry_point == sum_helper_name()) return emit_matrix_sum(target_);
    if (entry_point == quantise_entry_point()) return emit_quantise(target_);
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

  std::vector<std::string> utilities() const override {
    std::vector<std::string> names = reorder_entry_points();
    names.push_back(quantise_entry_point());
    return names;
  }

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
