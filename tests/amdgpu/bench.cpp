#include "tests/amdgpu/bench.hpp"

#include <cstdlib>

#include "generator/library_builder.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/launch_plan.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {

bool long_run() { return std::getenv("GEMMSMITH_LONG_TESTS") != nullptr; }

ProblemType problem_type(const std::string& arch, std::string_view types, std::string_view transposes) {
  return {parse_gemm_types(types, hardware_for(arch).fp8_encoding()), transposes[0] == 'T', transposes[1] == 'T'};
}

std::unique_ptr<Library> emulate(const Backend& backend, const std::vector<Kernel>& kernels) {
  BuiltLibrary built = build_library(backend, kernels, {.with_utilities = false});
  for (const RejectedKernel& kernel : built.rejected) ADD_FAILURE() << kernel.name << ": " << kernel.reason;
  const std::string device = "emu:" + built.table.arch;
  return std::make_unique<Library>(open_device(device), std::move(built.table));
}

std::unique_ptr<Library> open_shipped(const std::string& arch) {
  const std::filesystem::path folder = build_dir() / "lib" / "gemmsmith";
  if (!std::filesystem::exists(folder / (arch + ".table"))) return nullptr;
  return std::make_unique<Library>(open_device("emu:" + arch), folder);
}

std::string failure_of(const Library& library, const Solution& solution, const TestCase& test) {
  const Hardware& hardware = library.device().info().hardware;
  const std::size_t workspace = launch_planner(hardware).workspace_bytes(solution, test.problem, hardware);
  std::string failure;
  try {
    const auto launch = [&](const Operands& operands) { library.run(solution, test.problem, operands); };
    failure = verify(library.device(), test, workspace, launch).failure;
  } catch (const Error& error) {
    failure = error.what();
  }
  if (failure.empty()) return failure;
  return fmt::format("{} ({}x{} waves, split {}) on {}: {}", solution.kernel->name, solution.kernel->waves.m,
                     solution.kernel->waves.n, solution.options.split_k, to_string(test), failure);
}

}  // namespace gemmsmith::test
