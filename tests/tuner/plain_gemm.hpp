#pragma once

#include <complex>
#include <cstddef>

#include "logic/gemm/problem.hpp"

namespace gemmsmith::test {

inline std::byte* host(DeviceAddress address) { return reinterpret_cast<std::byte*>(address); }

/// A GEMM in host memory that shares no code with the reference. It rounds every step to the compute type, as a kernel
/// does. Its other members plant faults.
struct PlainGemm {
  Problem problem;
  std::int64_t steps = problem.k;
  bool always_reads_c = false;

  void operator()(const Operands& operands) const;
};

}  // namespace gemmsmith::test
