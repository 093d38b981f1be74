// How long the emulator takes, with every check on, to run the kernels that the library selects.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <random>

#include "logic/base/error.hpp"
#include "runtime/library/installation.hpp"
#include "runtime/library/library.hpp"

namespace gemmsmith {
namespace {

struct Workload {
  const char* types;
  std::int64_t size;
  std::int64_t batch;
};

constexpr Workload kWorkloads[] = {{"f16", 1024, 1}, {"f32", 512, 1}, {"f32", 5, 1}, {"c64", 5, 1}, {"f16", 4, 1000}};

/// Random bytes that make normal numbers below 1 in every floating-point type.
DeviceBuffer random_buffer(Device& device, std::size_t size) {
  std::mt19937 random(1);
  std::vector<unsigned char> bytes(size);
  for (unsigned char& byte : bytes) byte = static_cast<unsigned char>(0x30 | (random() & 0x87));
  DeviceBuffer buffer(device, size);
  device.upload(buffer.address(), bytes.data(), size);
  return buffer;
}

void emulate(benchmark::State& state, const std::string& arch, const Workload& workload) try {
  const Library library(open_device("emu:" + arch), default_library_folder());
  Device& device = library.device();
  const ProblemType type{parse_gemm_types(workload.types, device.info().hardware.fp8_encoding()), true, false};
  const Problem problem = packed_problem(type, workload.size, workload.size, workload.size, workload.batch);
  const Choice choice = library.selector().select(problem, 0);

  const auto bytes = static_cast<std::size_t>(workload.size * workload.size * workload.batch * size_of(type.types.a));
  const DeviceBuffer input = random_buffer(device, bytes);
  const DeviceBuffer output(device, bytes);
  const Operands operands{.a = input.address(), .b = input.address(), .c = output.address(), .d = output.address()};
  library.run(choice.solution, problem, operands);  // The first launch also decodes the kernel.
  for ([[maybe_unused]] auto iteration : state) library.run(choice.solution, problem, operands);
  state.SetLabel(choice.solution.kernel->name);
} catch (const Error& error) {
  state.SkipWithError(error.what());
}

}  // namespace
}  // namespace gemmsmith

int main(int argc, char** argv) {
  for (const std::string arch : {"gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"}) {
    for (const gemmsmith::Workload& workload : gemmsmith::kWorkloads) {
      const std::string name =
          fmt::format("{}/{}/{}-cubed/batch-{}", arch, workload.types, workload.size, workload.batch);
      benchmark::RegisterBenchmark(name.c_str(), gemmsmith::emulate, arch, workload)
          ->MeasureProcessCPUTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
