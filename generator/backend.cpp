#include "generator/backend.hpp"

#include <algorithm>
#include <cmath>

#include "generator/amdgpu/backend.hpp"
#include "generator/nvidia/backend.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/predicates.hpp"

namespace gemmsmith {
namespace {

/// In octaves. The depth says less about a kernel than its area does.
double distance(const Tile& wanted, const Tile& tile) {
  const auto octaves = [](int from, int to) { return from > 0 ? std::abs(std::log2(1.0 * from / to)) : 0; };
  return octaves(wanted.m, tile.m) + octaves(wanted.n, tile.n) + octaves(wanted.k, tile.k) / 4;
}

}  // namespace

std::unique_ptr<Backend> make_backend(const Hardware& hardware) {
  return hardware.vendor() == Vendor::amd ? amdgpu::make_backend(hardware) : ptx::make_backend(hardware);
}

void check_supported(const Backend& backend, const GemmTypes& types) {
  const std::vector<GemmTypes> supported = backend.supported_types();
  if (std::ranges::find(supported, types) != supported.end()) return;
  const auto fp8 = std::ranges::find_if(supported, is_fp8, &GemmTypes::b);
  const bool is_fnuz = backend.hardware().fp8_encoding() == Fp8Encoding::fnuz;
  std::string hint;
  if (is_fp8(types.a)) {
    hint = fp8 == supported.end() ? ": it has no 8-bit floats"
                                  : fmt::format(": its 8-bit floats are {}", is_fnuz ? "FNUZ" : "OCP");
  }
  throw Error(ErrorKind::unsupported, "{} has no {} GEMM{}", backend.hardware().arch, to_string(types), hint);
}

Kernel nearest_kernel(const Backend& backend, const KernelRequest& request) {
  // Give up the least telling parameter first: the prefetch, the instruction, the buffering, the depth, the waves.
  KernelRequest relaxed = request;
  if (auto kernel = backend.plan(relaxed)) return *kernel;
  relaxed.prefetch.reset();
  if (auto kernel = backend.plan(relaxed)) return *kernel;
  relaxed.matrix_instruction.reset();
  if (auto kernel = backend.plan(relaxed)) return *kernel;
  relaxed.stages.reset();
  if (auto kernel = backend.plan(relaxed)) return *kernel;
  if (!request.tile) return backend.fallback_for(request.type, request.features);
  relaxed.tile->k = 0;
  if (auto kernel = backend.plan(relaxed)) return *kernel;
  relaxed.waves.reset();
  if (auto kernel = backend.plan(relaxed)) return *kernel;

  std::vector<Kernel> kernels = backend.propose(request.type, Breadth::search);
  const bool is_scaled = request.type.types.is_quantised() || !(request.features & kBlockFeatures).empty();
  const bool is_grouped = !(request.features & kGroupFeatures).empty();
  std::erase_if(kernels, [&](const Kernel& kernel) {
    return !kernel.declares.features.includes(request.features) || (takes_only_groups(kernel) && !is_grouped) ||
           (takes_only_block_scales(kernel) && !is_scaled);
  });
  kernels.push_back(backend.fallback_for(request.type, request.features));
  return std::ranges::min(kernels, {}, [&](const Kernel& kernel) { return distance(*request.tile, kernel.tile); });
}

}  // namespace gemmsmith
