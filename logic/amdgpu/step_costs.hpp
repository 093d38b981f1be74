#pragma once

#include "logic/amdgpu/cost_constants.hpp"
#include "logic/gemm/kernel.hpp"

namespace gemmsmith::amdgpu {

inline constexpr double kUnitSimds = 4;

/// What one K step of one workgroup takes of its unit, in cycles.
struct StepCosts {
  StepCosts(const Kernel& kernel, const UnitPaths& paths, const CostConstants& constants);

  /// In bytes.
  struct {
    double a, b;
  } element;
  double matrix, simd, address;
  double lds = 0;
  double exposed = 0;  // that only other workgroups can hide
  double lead;         // the steps that a load has to arrive in
  double ends;         // for which the workgroup's start and end hold the SIMDs
};

}  // namespace gemmsmith::amdgpu
