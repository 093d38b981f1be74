// Records the launches that hipBLASLt chooses for bench/suite.csv in f16, without running them.
// Start it with the emulator as HIP, the processor in GEMMSMITH_EMU_DEVICES, and hipBLASLt on the library path.

#include <dlfcn.h>

#include <array>
#include <cstdlib>

#include "bench/whole_kernels/suite.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::bench {
namespace {

// From hipblaslt.h.
constexpr int kF32 = 0, kF16 = 2, kComputeF32 = 2, kPlain = 111, kTransposed = 112;
constexpr int kTransA = 0, kTransB = 1, kBatchCount = 0, kBatchStride = 1, kMostWorkspace = 1;

/// Calls a function of hipBLASLt or HIP that returns a status.
template <class... Args>
void call(const char* name, Args... args) {
  static void* const library = dlopen("libhipblaslt.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw Error(ErrorKind::environment, "{}", dlerror());
  if (const int status = reinterpret_cast<int (*)(Args...)>(function)(args...); status != 0)
    throw Error(ErrorKind::device, "{} returned {}", name, status);
}

/// The emulator's memory takes no room until it is touched, so nothing here is freed.
void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  call("hipMalloc", &memory, bytes);
  return memory;
}

struct Matrix {
  void* data = nullptr;
  void* layout = nullptr;

  Matrix(std::int64_t rows, std::int64_t columns, std::int64_t batch)
      : data(allocate(static_cast<std::size_t>(2 * rows * columns * batch))) {
    const auto count = static_cast<std::int32_t>(batch);
    const std::int64_t stride = rows * columns;
    call("hipblasLtMatrixLayoutCreate", &layout, kF16, rows, columns, rows);
    call("hipblasLtMatrixLayoutSetAttribute", layout, kBatchCount, &count, sizeof count);
    call("hipblasLtMatrixLayoutSetAttribute", layout, kBatchStride, &stride, sizeof stride);
  }
};

void multiply(void* handle, const Problem& problem) {
  const Matrix a(problem.rows_a(), problem.columns_a(), problem.batch);
  const Matrix b(problem.rows_b(), problem.columns_b(), problem.batch);
  const Matrix d(problem.m, problem.n, problem.batch);
  void* description = nullptr;
  call("hipblasLtMatmulDescCreate", &description, kComputeF32, kF32);
  for (const auto& [attribute, is_transposed] :
       {std::pair{kTransA, problem.type.trans_a}, {kTransB, problem.type.trans_b}})
    call("hipblasLtMatmulDescSetAttribute", description, attribute, is_transposed ? &kTransposed : &kPlain,
         sizeof kPlain);
  void* preference = nullptr;
  call("hipblasLtMatmulPreferenceCreate", &preference);
  call("hipblasLtMatmulPreferenceSetAttribute", preference, kMostWorkspace, &kWorkspaceBytes, sizeof kWorkspaceBytes);

  std::array<std::uint64_t, 32> best{};  // A heuristic's result starts with its algorithm.
  int found = 0;
  call("hipblasLtMatmulAlgoGetHeuristic", handle, description, a.layout, b.layout, d.layout, d.layout, preference, 1,
       best.data(), &found);
  if (found == 0) throw Error(ErrorKind::unsupported, "hipBLASLt has no kernel for {}", to_string(problem));
  const float alpha = 1;
  const float beta = 0;
  call("hipblasLtMatmul", handle, description, &alpha, a.data, a.layout, b.data, b.layout, &beta, d.data, d.layout,
       d.data, d.layout, best.data(), allocate(kWorkspaceBytes), kWorkspaceBytes, nullptr);
}

void record_suite(const std::filesystem::path& folder) {
  setenv("GEMMSMITH_EMU_DRY_RUN", "1", 1);
  void* handle = nullptr;
  call("hipblasLtCreate", &handle);
  for (const SuiteRow& row : read_suite()) {
    // The suite has one shape twice.
    if (std::filesystem::exists(folder / row.folder_name())) continue;
    setenv("GEMMSMITH_EMU_RECORD", (folder / row.folder_name()).c_str(), 1);
    multiply(handle, row.problem);
  }
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: bench_record_hipblaslt KERNELS/hipblaslt/ARCH");
    gemmsmith::bench::record_suite(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
