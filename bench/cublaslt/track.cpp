#include "bench/cublaslt/track.hpp"

#include <algorithm>
#include <random>

#include "logic/base/arithmetic.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::bench {
namespace {

constexpr std::size_t kLeastRingBytes = std::size_t{1} << 30;
constexpr std::size_t kNoiseBytes = std::size_t{16} << 20;
constexpr double kSampleSeconds = 1.5e-3;
constexpr int kFewestCalls = 2;
constexpr int kMostCalls = 200;

std::size_t matrix_bytes(const Problem& problem, const MatrixLayout& layout, DataType type) {
  return round_up(static_cast<std::size_t>(layout.stride * problem.batch * size_of(type)), kBestAlignment);
}

std::vector<std::byte> make_noise(DataType type) {
  const double amplitude = is_integer(type) ? finite_range(type).highest : 1;
  std::vector<double> values(kNoiseBytes / static_cast<std::size_t>(size_of(real_type(type))));
  std::mt19937_64 random;
  std::uniform_real_distribution<double> uniform(-amplitude, amplitude);
  std::ranges::generate(values, [&] { return uniform(random); });
  std::vector<std::byte> noise(kNoiseBytes);
  store_numbers(type, values, noise.data());
  return noise;
}

void fill(Device& device, const DeviceBuffer& buffer, DataType type) {
  const std::vector<std::byte> noise = make_noise(type);
  for (std::size_t at = 0; at < buffer.bytes(); at += kNoiseBytes) {
    device.upload(buffer.address() + at, noise.data(), std::min(kNoiseBytes, buffer.bytes() - at));
  }
}

}  // namespace

Track::Track(Device& device, const std::vector<WorkloadRow>& rows, const Conditions& conditions)
    : device_(device), workspace_(device, conditions.workspace_bytes), vectors_(device, kNoiseBytes) {
  if (!conditions.back_to_back) foreign_.emplace(device);
  const GemmTypes& types = rows.at(0).problem.type.types;
  std::size_t input_bytes = kLeastRingBytes;
  std::size_t output_bytes = kLeastRingBytes;
  for (const auto& [set, problem] : rows) {
    const std::size_t both = matrix_bytes(problem, problem.a, types.a) + matrix_bytes(problem, problem.b, types.b);
    input_bytes = std::max(input_bytes, round_up(2 * both, kNoiseBytes));
    output_bytes = std::max(output_bytes, 2 * matrix_bytes(problem, problem.d, types.d));
  }
  inputs_.memory = DeviceBuffer(device, input_bytes);
  outputs_.memory = DeviceBuffer(device, output_bytes);
  fill(device, inputs_.memory, types.a);
  if (rows[0].problem.reads_c) fill(device, outputs_.memory, types.d);
  // Pairs of bf16 values are ordinary numbers as f32 and as f16 too.
  fill(device, vectors_, DataType::bf16);
}

double Track::seconds_per_call(const Contender& contender, const Problem& problem, int calls) {
  const auto enqueue = [&](Stream stream) {
    for (int call = 0; call < calls; ++call) {
      if (foreign_) foreign_->launch(stream);
      contender.enqueue(next_operands(problem), stream);
    }
  };
  return device_.time(enqueue) / calls - (foreign_ ? foreign_->seconds() : 0);
}

int Track::warm_up(const Contender& contender, const Problem& problem) {
  contender.enqueue(next_operands(problem), nullptr);
  device_.synchronize();
  const double calls = kSampleSeconds / seconds_per_call(contender, problem, kFewestCalls);
  return static_cast<int>(std::clamp<double>(calls, kFewestCalls, kMostCalls));
}

DeviceAddress Track::Ring::take(std::size_t bytes) {
  if (position + bytes > memory.bytes()) position = 0;
  position += bytes;
  return memory.address() + position - bytes;
}

Operands Track::next_operands(const Problem& problem) {
  const GemmTypes& types = problem.type.types;
  const std::size_t a_bytes = matrix_bytes(problem, problem.a, types.a);
  const DeviceAddress a = inputs_.take(a_bytes + matrix_bytes(problem, problem.b, types.b));
  const std::size_t d_bytes = matrix_bytes(problem, problem.d, types.d);
  const DeviceAddress written_vector = vectors_.address() + kNoiseBytes / 2;
  return {.a = a,
          .b = a + a_bytes,
          .d = outputs_.take(d_bytes),
          .bias = vectors_.address(),
          .scale_a = vectors_.address(),
          .scale_b = vectors_.address(),
          .scale_d = vectors_.address(),
          .workspace = workspace_.address(),
          .aux = problem.has_aux() ? (problem.epilogue.aux ? outputs_ : inputs_).take(d_bytes) : 0,
          .amax = written_vector,
          .bias_gradient = written_vector};
}

}  // namespace gemmsmith::bench
