#pragma once

#include <vector>

#include "generator/backend.hpp"

namespace gemmsmith {

/// The kernels that an untuned library has for a supported type, with the fallback last.
inline std::vector<Kernel> library_kernels(const Backend& backend, const ProblemType& type) {
  std::vector<Kernel> kernels = backend.propose(type, Breadth::library);
  kernels.push_back(backend.fallback(type));
  return kernels;
}

}  // namespace gemmsmith
