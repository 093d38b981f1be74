// Records the launches that AMD's libraries choose, without running them. Start it with the emulator as HIP, the
// processor in GEMMSMITH_EMU_DEVICES, and the library on the library path.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "bench/whole_kernels/command.hpp"
#include "bench/whole_kernels/outside_kernels.hpp"
#include "bench/whole_kernels/suite.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::bench {
namespace {

constexpr const char* kUsage = R"(usage: bench_record_peer hipblaslt KERNELS/hipblaslt/ARCH     bench/suite.csv in f16
       bench_record_peer rocblas KERNELS/rocblas CORPUS       a sample of the sizes that AMD timed on gfx90a
       bench_record_peer squares FOLDER                       rocBLAS at 4096 cubed, in f32 and f16)";

// From hipblaslt.h and rocblas-types.h.
constexpr int kRocblasF16 = 150, kRocblasF32 = 151;
constexpr int kF32 = 0, kF16 = 2, kComputeF32 = 2, kPlain = 111, kTransposed = 112;
constexpr int kTransA = 0, kTransB = 1, kBatchCount = 0, kBatchStride = 1, kMostWorkspace = 1;

/// Calls a function of the library, or of HIP, that returns a status.
template <class... Args>
void call(const char* name, Args... args) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) throw Error(ErrorKind::environment, "{}", dlerror());
  if (const int status = reinterpret_cast<int (*)(Args...)>(function)(args...); status != 0)
    throw Error(ErrorKind::device, "{} returned {}", name, status);
}

/// A problem's device memory.
class Arena {
 public:
  void* allocate(std::int64_t bytes) {
    void* memory = nullptr;
    call("hipMalloc", &memory, bytes);
    return blocks_.emplace_back(memory, reinterpret_cast<int (*)(void*)>(dlsym(RTLD_DEFAULT, "hipFree"))).get();
  }

 private:
  std::vector<std::shared_ptr<void>> blocks_;
};

struct Matrix {
  void* data = nullptr;
  void* layout = nullptr;

  Matrix(Arena& arena, std::int64_t rows, std::int64_t columns, std::int64_t batch)
      : data(arena.allocate(2 * rows * columns * batch)) {
    const auto count = static_cast<std::int32_t>(batch);
    const std::int64_t stride = rows * columns;
    call("hipblasLtMatrixLayoutCreate", &layout, kF16, rows, columns, rows);
    call("hipblasLtMatrixLayoutSetAttribute", layout, kBatchCount, &count, sizeof count);
    call("hipblasLtMatrixLayoutSetAttribute", layout, kBatchStride, &stride, sizeof stride);
  }
};

void multiply_with_hipblaslt(void* handle, const Problem& problem) {
  Arena arena;
  const Matrix a(arena, problem.rows_a(), problem.columns_a(), problem.batch);
  const Matrix b(arena, problem.rows_b(), problem.columns_b(), problem.batch);
  const Matrix d(arena, problem.m, problem.n, problem.batch);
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
       d.data, d.layout, best.data(), arena.allocate(kWorkspaceBytes), kWorkspaceBytes, nullptr);
}

void multiply_with_rocblas(void* handle, const Problem& problem) {
  const int type = problem.type.types.a == DataType::f16 ? kRocblasF16 : kRocblasF32;
  Arena arena;
  const auto data = [&](const MatrixLayout& matrix) {
    return arena.allocate(matrix.stride * problem.batch * size_of(problem.type.types.a));
  };
  const auto narrow = [](std::int64_t size) { return static_cast<std::int32_t>(size); };
  const auto& [type_of, m, n, k, batch, a, b, d] =
      std::tie(problem.type, problem.m, problem.n, problem.k, problem.batch, problem.a, problem.b, problem.d);
  const float alpha = 1;
  const float beta = 2;  // As Tensile's benchmark has it by default.
  void* output = data(d);
  call("rocblas_gemm_strided_batched_ex", handle, type_of.trans_a ? kTransposed : kPlain,
       type_of.trans_b ? kTransposed : kPlain, narrow(m), narrow(n), narrow(k), &alpha, data(a), type, narrow(a.ld),
       a.stride, data(b), type, narrow(b.ld), b.stride, &beta, output, type, narrow(d.ld), d.stride, output, type,
       narrow(d.ld), d.stride, narrow(batch), kRocblasF32, 0, 0, 0);
}

/// By the names of their folders.
std::map<std::string, Problem> problems_for(const std::vector<std::string>& words) {
  std::map<std::string, Problem> problems;
  if (words.size() == 3 && words[0] == "rocblas") {
    for (const TimedLaunch& timed : rocblas_sample(words[2]))
      problems.emplace(folder_name(timed.problem), timed.problem);
  } else if (words.size() == 2 && words[0] == "hipblaslt") {
    for (const SuiteRow& row : read_suite()) problems.emplace(folder_name(row.problem), row.problem);
  } else if (words.size() == 2 && words[0] == "squares") {
    for (const DataType element : {DataType::f32, DataType::f16}) {
      for (int order = 0; order < 4; ++order) {
        const ProblemType type{{element, element, element}, order / 2 == 1, order % 2 == 1};
        problems.emplace(fmt::format("{}-{}", name(element), transposes(type)), packed_problem(type, 4096, 4096, 4096));
      }
    }
  } else {
    throw Error(ErrorKind::bad_input, "{}", kUsage);
  }
  return problems;
}

void record(const std::vector<std::string>& words) {
  const std::map<std::string, Problem> problems = problems_for(words);
  const bool is_rocblas = words[0] != "hipblaslt";
  if (dlopen(is_rocblas ? "librocblas.so.4" : "libhipblaslt.so.1", RTLD_NOW | RTLD_GLOBAL) == nullptr)
    throw Error(ErrorKind::environment, "{}", dlerror());
  setenv("GEMMSMITH_EMU_DRY_RUN", "1", 1);
  void* handle = nullptr;
  call(is_rocblas ? "rocblas_create_handle" : "hipblasLtCreate", &handle);
  for (const auto& [name, problem] : problems) {
    const std::filesystem::path folder = std::filesystem::path(words[1]) / name;
    if (std::filesystem::exists(folder)) continue;
    setenv("GEMMSMITH_EMU_RECORD", folder.c_str(), 1);
    (is_rocblas ? multiply_with_rocblas : multiply_with_hipblaslt)(handle, problem);
  }
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) { return gemmsmith::bench::run_command(argc, argv, gemmsmith::bench::record); }
