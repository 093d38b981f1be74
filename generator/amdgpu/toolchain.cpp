#include "generator/amdgpu/toolchain.hpp"

#include <cstdlib>
#include <vector>

#include "generator/files.hpp"
#include "generator/process.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::amdgpu {
namespace {

// LLVM 20 is the first that knows gfx950.
constexpr int kOldestLlvm = 20;
constexpr int kNewestLlvm = 40;

std::filesystem::path find_llvm_tool(std::string_view tool) {
  const char* rocm = std::getenv("ROCM_PATH");
  std::vector<std::string> candidates;
  for (int version = kNewestLlvm; version >= kOldestLlvm; --version) {
    candidates.push_back(fmt::format("{}-{}", tool, version));
  }
  candidates.push_back(fmt::format("{}/llvm/bin/{}", rocm == nullptr ? "/opt/rocm" : rocm, tool));
  // Last, because distributions give the bare name to their oldest LLVM.
  candidates.emplace_back(tool);
  if (const auto found = find_program(candidates)) return *found;
  throw Error(ErrorKind::environment,
              "cannot find {} to assemble AMDGPU kernels: install LLVM {} or newer (on Debian, llvm-22 and lld-22), or "
              "set ROCM_PATH",
              tool, kOldestLlvm);
}

}  // namespace

std::string assemble_code_object(std::string_view assembly, std::string_view arch) {
  const std::filesystem::path assembler = find_llvm_tool("llvm-mc");
  const std::filesystem::path linker = find_llvm_tool("ld.lld");
  const TemporaryDirectory directory;
  write_file(directory / "kernels.s", assembly);
  try {
    // Half registers are never named, whichever way this LLVM spells them by default.
    run_program(assembler,
                {"-triple=amdgcn-amd-amdhsa", fmt::format("-mcpu={}", arch), "-mattr=-real-true16", "-filetype=obj",
                 "kernels.s", "-o", "kernels.o"},
                directory.path());
  } catch (const Error& error) {
    throw Error(ErrorKind::environment, "cannot assemble for {}, which takes LLVM {} or newer: {}", arch, kOldestLlvm,
                error.what());
  }
  run_program(linker, {"-shared", "--threads=1", "kernels.o", "-o", "kernels.hsaco"}, directory.path());
  return read_file(directory / "kernels.hsaco");
}

}  // namespace gemmsmith::amdgpu
