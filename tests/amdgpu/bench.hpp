#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "generator/backend.hpp"
#include "runtime/library/library.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith::test {

/// One processor of each family. gfx1010 is the one of RDNA 1 that has no dot products.
inline const std::vector<std::string> kFamilies{"gfx906",  "gfx908",  "gfx90a",  "gfx942", "gfx950",
                                                "gfx1010", "gfx1030", "gfx1100", "gfx1201"};

inline auto arch_name() {
  return [](const testing::TestParamInfo<std::string>& arch) { return arch.param; };
}

/// GEMMSMITH_LONG_TESTS=1 asks for the sweeps that are too long for every change.
bool long_run();

/// Such as ("f16:f32", "TN"), with plain f8 in the architecture's own encoding.
ProblemType problem_type(const std::string& arch, std::string_view types, std::string_view transposes);

/// Builds the kernels, none of which may be rejected, and opens them on the emulator.
std::unique_ptr<Library> emulate(const Backend& backend, const std::vector<Kernel>& kernels);
/// Null if the build left the architecture out.
std::unique_ptr<Library> open_shipped(const std::string& arch);

/// Why the solution fails the case, be it a wrong result or the emulator's report. Empty if it passes.
std::string failure_of(const Library& library, const Solution& solution, const TestCase& test);

}  // namespace gemmsmith::test
