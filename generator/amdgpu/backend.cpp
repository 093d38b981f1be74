#include "generator/amdgpu/backend.hpp"

#include <map>
#include <mutex>

#include "generator/amdgpu/assembly.hpp"
#include "generator/amdgpu/emit/kernels.hpp"
#include "generator/amdgpu/plan/candidates.hpp"
#include "generator/amdgpu/reorder.hpp"
#include "generator/amdgpu/toolchain.hpp"
#include "logic/amdgpu/arguments.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::amdgpu {
namespace {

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
    return compile(emit_gemm(*plan), {describe(*plan).name, plan->threads(), plan->lds_bytes(), kArgumentFields});
  }

  Source emit_helper(const std::string& entry_point) const override {
    if (const ReorderKernel* kernel = find_reorder_kernel(entry_point)) return *emit_reorder(*kernel, target_);
    for (const GemmTypes& types : supported_types()) {
      if (entry_point != reduction_name(types)) continue;
      return *compile(emit_reduction(target_, types.d), {entry_point, kReductionThreads, 0, kArgumentFields});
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
