#include "tuner/measure/stopwatch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/types/numeric.hpp"
#include "tuner/verify/inputs.hpp"

namespace gemmsmith {
namespace {

using verification::MatrixShape;

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr int kMostLaunches = 200;

std::size_t bytes_to_flush_caches(const Hardware& hardware) {
  return 3 *
         static_cast<std::size_t>(std::max(hardware.l2_bytes * hardware.dies, info(hardware.family).last_cache_bytes));
}

/// With room to misalign it.
std::size_t bytes_for(const MatrixShape& shape) {
  return round_up(static_cast<std::size_t>(shape.bytes()), kBestAlignment) + 2 * kBestAlignment;
}

std::size_t bytes_for(const ScaleTensor& scales) {
  return round_up(static_cast<std::size_t>(scales.usual_bytes()), kBestAlignment);
}

/// With room for offsets.
std::size_t scale_bytes(const Problem& problem) {
  std::size_t bytes = 0;
  for (const ScaleTensor& scales : scale_tensors(problem)) bytes += 2 * bytes_for(scales);
  return bytes;
}

/// Inputs of all zeros draw less power, and so would run at a higher clock than a program's do.
void fill_with_random_values(Device& device, const DeviceBuffer& buffer, DataType type) {
  std::vector<double> values(8 * kMiB / bits_of(real_type(type)));
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = verification::random_value(type, DataKind::random, verification::random_bits(0, index));
    if (type == DataType::e8m0) values[index] += 1.5;
  }
  std::vector<std::byte> block(std::min(round_up(buffer.bytes(), kMiB), 16 * kMiB));
  store_numbers(type, values, block.data());
  for (std::size_t at = kMiB; at < block.size(); at += kMiB) std::copy_n(block.data(), kMiB, &block[at]);
  for (std::size_t at = 0; at < buffer.bytes(); at += block.size()) {
    device.upload(buffer.address() + at, block.data(), std::min(block.size(), buffer.bytes() - at));
  }
}

}  // namespace

int launches_to_fill(double sample_seconds, double seconds_each) {
  return static_cast<int>(std::clamp<double>(std::ceil(sample_seconds / seconds_each), 1, kMostLaunches));
}

DeviceAddress Stopwatch::Ring::take(std::size_t bytes) {
  if (position + bytes > memory.bytes()) position = 0;
  return memory.address() + std::exchange(position, position + bytes);
}

void Stopwatch::reserve(Ring& ring, DataType type, std::size_t bytes_per_launch, std::size_t preferred_bytes) {
  if (ring.memory.bytes() < bytes_per_launch) {
    ring.memory = {};
    // A power of two saves growing again and again; a quarter of the memory leaves room for the rest.
    const std::size_t roomy =
        std::min(std::max(preferred_bytes, std::bit_ceil(bytes_per_launch)), device_.free_bytes() / 4);
    ring.memory = DeviceBuffer(device_, std::max(bytes_per_launch, roomy));
  } else if (ring.type == type) {
    return;
  }
  ring.type = type;
  ring.position = 0;
  fill_with_random_values(device_, ring.memory, type);
}

void Stopwatch::prepare(const Problem& problem, std::size_t workspace_bytes) {
  const auto [a, b, c, d, aux] = verification::shapes_of(problem);
  const std::size_t flush = bytes_to_flush_caches(device_.info().hardware);
  // Any bytes are weights.
  reserve(inputs_, b.type, bytes_for(a) + bytes_for(b), flush);
  if (has_block_scales(problem))
    reserve(scales_, scale_tensors(problem).front().block.type, scale_bytes(problem), flush / 8);
  reserve(outputs_, d.type, bytes_for(c) + bytes_for(d) + bytes_for(aux), flush);
  if (problem.epilogue != Epilogue{}) {
    // Pairs of bf16 values are ordinary numbers as f32 and as f16 too.
    reserve(vectors_, DataType::bf16, static_cast<std::size_t>(std::max(problem.m, problem.n)) * sizeof(float), kMiB);
    reserve(reductions_, DataType::f32, vectors_.memory.bytes() + kBestAlignment, kMiB);
  }
  if (const std::vector<std::int32_t> groups = draw_groups(problem, GroupSpread::routed); !groups.empty()) {
    groups_ = DeviceBuffer(device_, std::span(groups).size_bytes());
    device_.upload(groups_.address(), groups.data(), groups_.bytes());
  }
  if (workspace_.bytes() < workspace_bytes) {
    workspace_ = {};
    workspace_ = DeviceBuffer(device_, workspace_bytes);
  }
}

std::vector<Operands> Stopwatch::next_operands(const Problem& problem, int launches,
                                               std::vector<DeviceBuffer>& pointer_arrays) {
  const auto place = [&](DeviceAddress start, const MatrixShape& shape) {
    const DeviceAddress origin = start + verification::origin_offset(shape);
    if (problem.batching != Batching::pointer_array) return origin;
    return pointer_arrays.emplace_back(verification::upload_pointers(device_, shape, origin)).address();
  };
  const auto [a, b, c, d, aux] = verification::shapes_of(problem);
  const std::vector<EpilogueOperand> vectors = epilogue_operands(problem);
  std::vector<Operands> all(launches);
  for (Operands& operands : all) {
    const DeviceAddress input = inputs_.take(bytes_for(a) + bytes_for(b));
    const DeviceAddress output = outputs_.take(bytes_for(c) + bytes_for(d) + bytes_for(aux));
    operands.a = place(input, a);
    operands.b = place(input + bytes_for(a), b);
    operands.c = place(output, c);
    operands.d = place(output + bytes_for(c), d);
    if (problem.has_aux()) operands.aux = place(output + bytes_for(c) + bytes_for(d), aux);
    for (const EpilogueOperand& operand : vectors) operands.*info(operand.role).address = vectors_.memory.address();
    for (const ScaleTensor& scales : scale_tensors(problem)) scales.place(operands, scales_.take(bytes_for(scales)));
    if (problem.epilogue.zero_a) operands.zero_a = scales_.take(bytes_for(scale_tensors(problem).front()));
    if (operands.amax != 0) operands.amax = reductions_.memory.address();
    if (operands.bias_gradient != 0) operands.bias_gradient = reductions_.memory.address() + kBestAlignment;
    operands.clamp_max = 1;
    operands.groups = groups_.address();
    operands.workspace = workspace_.address();
  }
  return all;
}

double Stopwatch::time(const Library& library, const Solution& solution, const Problem& problem, int launches,
                       const Scalar& alpha, std::optional<Scalar> beta) {
  const Selector& selector = library.selector();
  prepare(problem, selector.planner().workspace_bytes(solution, problem, selector.hardware()));
  library.load(*solution.kernel);
  std::vector<DeviceBuffer> pointer_arrays;
  std::vector<Operands> all = next_operands(problem, launches, pointer_arrays);
  const auto enqueue = [&](Stream stream) {
    for (Operands& operands : all) {
      operands.alpha = alpha;
      operands.beta = beta.value_or(Scalar{problem.reads_c ? 1.0 : 0.0});
      foreign_.launch(stream);
      library.run(solution, problem, operands, stream);
    }
  };
  const double together = device_.time(enqueue) / launches;
  // No GEMM is quicker than an empty kernel, whatever the noise says.
  return std::max(together - foreign_.seconds(), foreign_.seconds());
}

void Stopwatch::release() {
  for (Ring* ring : {&inputs_, &outputs_, &scales_, &vectors_, &reductions_}) *ring = {};
  workspace_ = {};
}

}  // namespace gemmsmith
