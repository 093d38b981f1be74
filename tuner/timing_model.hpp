#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "emulator/timing/interface.hpp"
#include "logic/gemm/kernel.hpp"
#include "logic/targets/hardware.hpp"

// The emulator's timing model, for AMDGPU kernels. Its figures are modelled: none is a measurement.
// All of it is thread-safe, and throws if the emulator is missing or the kernel faults.

namespace gemmsmith {

struct CodeObjectSummary {
  struct EntryPoint {
    std::string name;
    emu::timing::KernelResources resources;
  };

  std::string arch;
  std::vector<EntryPoint> entry_points;
};

/// Takes any linked AMDGPU code object.
CodeObjectSummary summarize_code_object(std::string_view code_object);

/// How the kernel runs on a unit that holds as many of its workgroups as fit, with whole tiles and a long K.
emu::timing::Report model_kernel(const Kernel& kernel, const Hardware& hardware, std::string_view code_object);

/// For ranking solutions of one problem. It runs one workgroup for a few K steps, so that its cost does not grow with
/// the problem, and takes launches and memory traffic from the cost model.
double modelled_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware,
                        std::string_view code_object);

}  // namespace gemmsmith
