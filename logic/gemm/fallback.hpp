#pragma once

#include "logic/gemm/kernel.hpp"

namespace gemmsmith {

/// Whether the kernel takes its types at any size and alignment with no workspace, as each type's fallback does.
inline bool is_fallback(const Kernel& kernel) {
  if (const auto* traits = std::get_if<amdgpu::Traits>(&kernel.traits)) return traits->far;
  return std::get<hopper::Traits>(kernel.traits).family == hopper::KernelFamily::simt &&
         kernel.predicates == Predicates{};
}

}  // namespace gemmsmith
