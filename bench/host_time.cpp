// The host's time to enqueue one bf16 TN GEMM on an H100: a plan of ours, and cuBLASLt with its heuristic's answer
// kept. The two take turns on one stream, in bursts short enough never to fill the driver's queue.

#include <benchmark/benchmark.h>
#include <cublasLt.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <gemmsmith/gemmsmith.hpp>

#include "tuner/measure/median.hpp"

namespace {

namespace api = gemmsmith::api;

constexpr int kRounds = 101;
constexpr int kCallsPerBurst = 32;
constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;

void require(int status) {
  if (status != 0) throw std::runtime_error("a CUDA call failed with status " + std::to_string(status));
}

template <class Object, class... Parameters, class... Arguments>
auto created(cublasStatus_t (*create)(Object**, Parameters...), cublasStatus_t (*destroy)(Object*),
             Arguments... arguments) {
  Object* object = nullptr;
  require(create(&object, arguments...));
  return std::unique_ptr<Object, decltype(destroy)>(object, destroy);
}

using gemmsmith::median;

double seconds_per_call(cudaStream_t stream, const auto& call) {
  require(cudaStreamSynchronize(stream));
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < kCallsPerBurst; ++index) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / kCallsPerBurst;
}

void enqueue(benchmark::State& state) {
  const std::int64_t m = state.range(0);
  const std::int64_t n = state.range(1);
  const std::int64_t k = state.range(2);
  static const api::Context context("cuda:0");
  const auto zeros = [](std::int64_t count) {
    return api::Buffer(context, std::vector<std::uint16_t>(static_cast<std::size_t>(count)));
  };
  const api::Buffer a = zeros(m * k);
  const api::Buffer b = zeros(k * n);
  const api::Buffer d = zeros(m * n);
  const api::Buffer workspace(context, kWorkspaceBytes);
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));

  const api::Plan plan(context, api::Operation::gemm()
                                    .tensor(GEMMSMITH_A, 1, api::Tensor::row_major(GEMMSMITH_BF16, {m, k}))
                                    .tensor(GEMMSMITH_B, 2, api::Tensor(GEMMSMITH_BF16, {k, n}))
                                    .tensor(GEMMSMITH_D, 3, api::Tensor(GEMMSMITH_BF16, {m, n}))
                                    .option(GEMMSMITH_WORKSPACE_LIMIT, kWorkspaceBytes));
  const auto ours = [&] {
    plan.execute({{1, a.data()}, {2, b.data()}, {3, d.data()}}, workspace.data(), workspace.bytes(), stream);
  };

  const auto layout = [](std::int64_t rows, std::int64_t columns) {
    return created(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, CUDA_R_16BF,
                   static_cast<std::uint64_t>(rows), static_cast<std::uint64_t>(columns), rows);
  };
  const auto handle = created(cublasLtCreate, cublasLtDestroy);
  const auto matmul = created(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto preference = created(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  const auto layout_a = layout(k, m);
  const auto layout_b = layout(k, n);
  const auto layout_d = layout(m, n);
  const cublasOperation_t transpose = CUBLAS_OP_T;
  require(cublasLtMatmulDescSetAttribute(matmul.get(), CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose));
  require(cublasLtMatmulPreferenceSetAttribute(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &kWorkspaceBytes, sizeof kWorkspaceBytes));
  cublasLtMatmulHeuristicResult_t heuristic{};
  int found = 0;
  require(cublasLtMatmulAlgoGetHeuristic(handle.get(), matmul.get(), layout_a.get(), layout_b.get(), layout_d.get(),
                                         layout_d.get(), preference.get(), 1, &heuristic, &found));
  const float alpha = 1;
  const float beta = 0;
  const auto theirs = [&] {
    require(cublasLtMatmul(handle.get(), matmul.get(), &alpha, a.data(), layout_a.get(), b.data(), layout_b.get(),
                           &beta, d.data(), layout_d.get(), d.data(), layout_d.get(), &heuristic.algo, workspace.data(),
                           workspace.bytes(), stream));
  };

  std::vector<double> our_seconds;
  std::vector<double> their_seconds;
  for ([[maybe_unused]] const auto round : state) {
    their_seconds.push_back(seconds_per_call(stream, theirs));
    state.SetIterationTime(our_seconds.emplace_back(seconds_per_call(stream, ours)));
  }
  require(cudaStreamSynchronize(stream));
  require(cudaStreamDestroy(stream));
  state.counters["ours_us"] = median(our_seconds) * 1e6;
  state.counters["cublasLt_us"] = median(their_seconds) * 1e6;
  state.counters["ratio"] = median(our_seconds) / median(their_seconds);
  state.SetLabel(plan.solution());
}
BENCHMARK(enqueue)
    ->Args({128, 128, 128})
    ->Args({1024, 1024, 1024})
    ->Args({4096, 4096, 4096})
    ->Args({4096, 16, 4096})
    ->Args({128, 128, 65536})
    ->Iterations(kRounds)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
