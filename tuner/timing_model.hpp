#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/timing/interface.hpp"
#include "logic/library/table.hpp"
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

/// A whole launch across the chip. It follows a sample of the workgroups, so that a large launch takes little longer
/// than a small one.
emu::timing::LaunchReport model_launch(const emu::timing::LaunchRequest& launch);

/// Each of the solution's launches, on operands of zeros and equal groups. The code objects must hold their bytes.
std::vector<emu::timing::LaunchReport> model_solution(const Solution& solution, const Problem& problem,
                                                      const Hardware& hardware,
                                                      std::span<const CodeObject> code_objects);

/// Of launches that follow each other on a stream.
double total_seconds(std::span<const emu::timing::LaunchReport> launches);

}  // namespace gemmsmith
