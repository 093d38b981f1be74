#include "generator/nvidia/backend.hpp"

#include <algorithm>
#include <cstdlib>

#include "generator/files.hpp"
#include "generator/nvidia/family.hpp"
#include "generator/nvidia/wgmma/grouped_proposals.hpp"
#include "generator/nvidia/wgmma/quantised_proposals.hpp"
#include "generator/nvidia/writer.hpp"
#include "generator/process.hpp"
#include "logic/base/error.hpp"
#include "logic/nvidia/streaming.hpp"

namespace gemmsmith::ptx {
namespace {

/// In the order of hopper::KernelFamily, which is also the order of preference.
std::array<const FamilyGenerator*, 4> families() {
  return {&wgmma_generator(), &simt_generator(), &gemv_generator(), &streaming_generator()};
}

std::filesystem::path find_ptxas() {
  std::vector<std::string> candidates{"ptxas", "/usr/local/cuda/bin/ptxas"};
  if (const char* toolkit = std::getenv("CUDA_HOME")) {
    candidates.insert(candidates.begin(), fmt::format("{}/bin/ptxas", toolkit));
  }
  if (const auto program = find_program(candidates)) return *program;
  throw Error(ErrorKind::environment,
              "ptxas was not found: install CUDA 12.4 or later, and put it on the PATH or set CUDA_HOME");
}

Source with_header(Source source) {
  source.text.insert(0, module_header());
  return source;
}

class PtxBackend final : public Backend {
 public:
  explicit PtxBackend(const Hardware& hardware) : hardware_(hardware) {}

  const Hardware& hardware() const override { return hardware_; }

  std::vector<GemmTypes> supported_types() const override {
    std::vector<GemmTypes> types = all_gemm_types();
    std::erase_if(types, [](const GemmTypes& one) {
      return one.a == DataType::e4m3_fnuz || one.a == DataType::e5m2_fnuz || one.b == DataType::e2m1;
    });
    return types;
  }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    if (request.features.has(Feature::mx_scales) && !request.type.types.widens_weights())
      return Rejection{fmt::format("{} has no instruction for MX on both sides", hardware_.arch)};
    // No other family has so deep a tile, so its reasons are the ones to give.
    if (request.tile && request.tile->k >= hopper::StreamingGeometry::kLeastDepth &&
        streaming_generator().supports(request.type.types))
      return streaming_generator().plan(request);
    std::optional<Rejection> first;
    for (const FamilyGenerator* family : families()) {
      if (!family->supports(request.type.types)) continue;
      Planned<Kernel> kernel = family->plan(request);
      if (kernel) return kernel;
      if (!first) first = Rejection{kernel.error()};
    }
    return first.value_or(Rejection{fmt::format("{} has no {} GEMM", hardware_.arch, to_string(request.type.types))});
  }

  Kernel fallback_for(const ProblemType& type, Features needed) const override {
    const Planned<Kernel> kernel =
        plan({.type = type, .aligned = false, .features = kExtendedTerms | (needed & Features{Feature::block_scales})});
    if (!kernel) throw Error(ErrorKind::unsupported, "{}", kernel.error());
    return *kernel;
  }

  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    std::vector<Kernel> kernels;
    const auto add_wgmma = [&](const std::vector<KernelRequest>& requests) {
      for (const KernelRequest& request : requests) {
        if (Planned<Kernel> kernel = wgmma_generator().plan(request)) kernels.push_back(std::move(*kernel));
      }
    };
    if (!type.types.is_quantised()) {
      kernels = (wgmma_generator().supports(type.types) ? wgmma_generator() : simt_generator()).propose(type, breadth);
      if (gemv_generator().supports(type.types))
        std::ranges::move(gemv_generator().propose(type, breadth), std::back_inserter(kernels));
      add_wgmma(grouped_proposals(type, breadth));
    }
    add_wgmma(quantised_proposals(type, breadth));
    if (streaming_generator().supports(type.types))
      std::ranges::move(streaming_generator().propose(type, breadth), std::back_inserter(kernels));
    if (is_fp8(type.types.b)) kernels.push_back(fallback_for(type, kBlockFeatures));
    return kernels;
  }

  Planned<Source> emit(const Kernel& kernel) const override {
    const auto family = static_cast<std::size_t>(std::get<hopper::Traits>(kernel.traits).family);
    Planned<Source> source = families().at(family)->emit(kernel);
    return source ? with_header(std::move(*source)) : source;
  }

  Source emit_helper(const std::string& entry_point) const override {
    for (const FamilyGenerator* family : families()) {
      if (auto source = family->emit_helper(entry_point)) return with_header(std::move(*source));
    }
    throw Error(ErrorKind::bad_input, "{} has no helper kernel '{}'", hardware_.arch, entry_point);
  }

  std::vector<std::string> utilities() const override {
    std::vector<std::string> names;
    for (const FamilyGenerator* family : families()) {
      std::ranges::move(family->utilities(), std::back_inserter(names));
    }
    return names;
  }

  std::string assemble(std::span<const Source> sources) const override {
    // The first source keeps its header. It may be hand-edited, and then it comes alone.
    std::string text;
    for (const Source& source : sources) text.append(source.text, text.empty() ? 0 : module_header().size());
    const TemporaryDirectory directory;
    write_file(directory / "kernels.ptx", text);
    run_program(find_ptxas(), {"--gpu-name=sm_90a", "--output-file=kernels.cubin", "kernels.ptx"}, directory.path());
    return read_file(directory / "kernels.cubin");
  }

  std::size_t sources_per_code_object() const override { return 4; }
  std::string_view code_object_extension() const override { return "cubin"; }
  std::string_view source_extension() const override { return "ptx"; }

 private:
  Hardware hardware_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Hardware& hardware) { return std::make_unique<PtxBackend>(hardware); }

}  // namespace gemmsmith::ptx
