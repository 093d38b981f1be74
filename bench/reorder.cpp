// Reorders on the default GPU with the default library, each timed in turn with the driver's own device copy.

#include "logic/reorder/reorder.hpp"

#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "runtime/library/installation.hpp"
#include "runtime/library/library.hpp"
#include "tuner/measure/median.hpp"

namespace gemmsmith {
namespace {

/// Several times any L2 cache.
constexpr std::size_t kBufferBytes = std::size_t{1} << 30;
/// In a CUDA graph, a copy of 512 MiB was measured a fifth slower than smaller ones, which would flatter us.
constexpr std::size_t kCopyPieceBytes = std::size_t{384} << 20;
constexpr int kRounds = 7;
constexpr int kCallsPerRound = 4;

struct Shape {
  const char* name;
  Reorder reorder;
};

Reorder transpose(DataType from, DataType to, std::int64_t rows, std::int64_t columns, std::int64_t batch = 1) {
  return {from, to, {{rows, 1, columns}, {columns, rows, 1}, {batch, rows * columns, rows * columns}}};
}

std::vector<Shape> shapes() {
  using enum DataType;
  return {
      {"transpose_f16_16384x16384", transpose(f16, f16, 16384, 16384)},
      {"transpose_f16_8192x8192", transpose(f16, f16, 8192, 8192)},
      {"transpose_f16_16383x16385", transpose(f16, f16, 16383, 16385)},
      {"transpose_i8_16384x16384", transpose(i8, i8, 16384, 16384)},
      {"transpose_f32_8192x16384", transpose(f32, f32, 8192, 16384)},
      {"transpose_f64_8192x8192", transpose(f64, f64, 8192, 8192)},
      {"nchw_to_nhwc_f16_256x256x56x56", transpose(f16, f16, 56 * 56, 256, 256)},
      {"swap_heads_f16_128x32x65536", {f16, f16, {{128, 1, 1}, {32, 128, 128 << 16}, {1 << 16, 128 * 32, 128}}}},
      {"convert_f32_to_bf16", {f32, bf16, {{1 << 27, 1, 1}}}},
      {"convert_bf16_to_e4m3", {bf16, e4m3, {{1 << 27, 1, 1}}}},
      {"transpose_f32_to_bf16_8192x16384", transpose(f32, bf16, 8192, 16384)},
  };
}

class ReorderBench {
 public:
  ReorderBench()
      : library_(open_device(default_device_id()), default_library_folder()),
        source_(library_.device(), kBufferBytes),
        destination_(library_.device(), kBufferBytes) {
    Device& device = library_.device();
    if (device.info().emulated) throw Error(ErrorKind::environment, "this benchmark needs a real GPU");
    const bool is_amd = device.info().hardware.vendor() == Vendor::amd;
    void* driver = dlopen(is_amd ? "libamdhip64.so" : "libcuda.so.1", RTLD_NOW);
    copy_ = reinterpret_cast<Copy>(dlsym(driver, is_amd ? "hipMemcpyDtoDAsync" : "cuMemcpyDtoDAsync_v2"));
    if (copy_ == nullptr) throw Error(ErrorKind::environment, "the driver's device copy was not found");

    std::vector<std::uint64_t> noise(kBufferBytes / 512);
    std::ranges::generate(noise, std::mt19937_64());
    const std::size_t bytes = noise.size() * sizeof(std::uint64_t);
    for (std::size_t at = 0; at < kBufferBytes; at += bytes) device.upload(source_.address() + at, noise.data(), bytes);
  }

  void run(benchmark::State& state, const Reorder& reorder) const {
    std::int64_t bytes = size_of(reorder.source_type) + size_of(reorder.destination_type);
    for (const ReorderAxis& axis : reorder.axes) bytes *= axis.size;
    const auto ours = [&](Stream stream) {
      StreamSink sink(library_, stream);
      launch_reorder(reorder, source_.address(), destination_.address(), {}, library_.device().info().hardware, sink);
    };
    const auto copy = [&](Stream stream) {
      const auto total = static_cast<std::size_t>(bytes / 2);
      const std::size_t piece = round_up(ceil_div(total, ceil_div(total, kCopyPieceBytes)), 256);
      for (std::size_t at = 0; at < total; at += piece) {
        if (copy_(destination_.address() + at, source_.address() + at, std::min(piece, total - at), stream) != 0) {
          throw Error(ErrorKind::device, "the device copy failed");
        }
      }
    };
    std::vector<double> our_seconds;
    std::vector<double> copy_seconds;
    for ([[maybe_unused]] const auto round : state) {
      copy_seconds.push_back(seconds_per_call(copy));
      state.SetIterationTime(our_seconds.emplace_back(seconds_per_call(ours)));
    }
    state.counters["GB/s"] = static_cast<double>(bytes) / median(our_seconds) / 1e9;
    state.counters["copy_GB/s"] = static_cast<double>(bytes) / median(copy_seconds) / 1e9;
    state.counters["share_of_copy"] = median(copy_seconds) / median(our_seconds);
  }

 private:
  using Copy = int (*)(DeviceAddress to, DeviceAddress from, std::size_t bytes, Stream stream);

  double seconds_per_call(const std::function<void(Stream)>& call) const {
    const auto calls = [&](Stream stream) {
      for (int index = 0; index < kCallsPerRound; ++index) call(stream);
    };
    return library_.device().time(calls) / kCallsPerRound;
  }

  Library library_;
  DeviceBuffer source_, destination_;
  Copy copy_ = nullptr;
};

}  // namespace
}  // namespace gemmsmith

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const gemmsmith::ReorderBench bench;
  for (const gemmsmith::Shape& shape : gemmsmith::shapes()) {
    benchmark::RegisterBenchmark(shape.name,
                                 [&bench, shape](benchmark::State& state) { bench.run(state, shape.reorder); })
        ->Iterations(gemmsmith::kRounds)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const gemmsmith::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
