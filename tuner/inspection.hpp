#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "emulator/timing/interface.hpp"
#include "logic/library/table.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {

struct InspectedKernel {
  std::string name;
  std::string code_object;
  /// Absent for helpers, such as reductions, and for other generators' kernels.
  std::optional<Kernel> gemm;
  /// Both are absent for Hopper, and where the emulator is not installed.
  std::optional<emu::timing::KernelResources> resources;
  std::optional<emu::timing::Report> timing;
};

/// One architecture's library, or one code object.
struct Inspection {
  std::string arch;
  std::vector<InspectedKernel> kernels;
  std::vector<TunedEntry> tuned;
};

struct InspectionFilter {
  std::string arch;
  std::string name_part;
  /// Unless a name is asked for, more AMD GEMM kernels than this are listed without their timing.
  std::size_t most_modelled = 100;

  bool wants_arch(std::string_view name) const { return arch.empty() || hardware_for(arch).arch == name; }
  bool wants_name(std::string_view name) const { return name.find(name_part) != std::string_view::npos; }
};

/// Takes a library's folder, a table, or a code object. Throws if nothing passes the filter.
std::vector<Inspection> inspect(const std::filesystem::path& path, const InspectionFilter& filter);

}  // namespace gemmsmith
