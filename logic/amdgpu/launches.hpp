#pragma once

#include "logic/amdgpu/arguments.hpp"
#include "logic/amdgpu/work_split.hpp"

// Each version of the argument block has its own way from a workgroup's number to its work. These functions fill in
// that part of the arguments, and send one launch of the kernel, or as many as HIP's grid limit makes necessary. A
// split K that is not handed over adds those of its reduction.
namespace gemmsmith::amdgpu {

/// For the kernels of release 0.1.0.
void launch_version1(const Kernel& kernel, const Problem& problem, const Arguments& arguments, int group,
                     const Hardware& hardware, LaunchSink& sink);

void launch_version2(const Kernel& kernel, const Problem& problem, Arguments arguments, const WorkSplit& split,
                     int group, const Hardware& hardware, LaunchSink& sink);

/// Launches a workgroup for every tile that the groups may have.
void launch_groups(const Kernel& kernel, const Problem& problem, Arguments arguments, const Operands& operands,
                   int group, const Hardware& hardware, LaunchSink& sink);

}  // namespace gemmsmith::amdgpu
