#include "bench/cost_model/problems.hpp"

#include <array>
#include <cmath>
#include <random>

namespace gemmsmith::bench {
namespace {

struct Layer {
  std::int64_t outputs, inputs;
};

/// Of Llama 3 8B and 70B, Mixtral, Qwen3, gpt-oss and DeepSeek-V3.
constexpr auto kLayers =
    std::to_array<Layer>({{6144, 4096},  {4096, 4096},  {28672, 4096}, {4096, 14336}, {10240, 8192}, {8192, 8192},
                          {57344, 8192}, {8192, 28672}, {9216, 4096},  {4096, 8192},  {3072, 4096},  {4096, 1536},
                          {5120, 2048},  {2048, 4096},  {1536, 2048},  {2048, 768},   {5120, 2880},  {2880, 4096},
                          {5760, 2880},  {2880, 2880},  {2112, 7168},  {24576, 1536}, {7168, 16384}, {7168, 2048}});
constexpr auto kTokens = std::to_array<std::int64_t>(
    {1, 4, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3000, 4096, 8192});

/// The standard's distributions differ between libraries, so these use the generator's own numbers.
class Draws {
 public:
  auto pick(const auto& choices) { return choices.at(random_() % choices.size()); }
  bool one_in(unsigned count) { return random_() % count == 0; }
  /// Evenly spread in its logarithm.
  std::int64_t size(double least_bits, double most_bits) {
    return std::llround(std::exp2(std::lerp(least_bits, most_bits, static_cast<double>(random_() % 1000) / 1000)));
  }

 private:
  std::mt19937_64 random_{1};
};

Problem plain_product(const ProblemType& type, std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch = 1) {
  Problem problem = packed_problem(type, m, n, k, batch);
  problem.reads_c = false;
  return problem;
}

}  // namespace

std::vector<Problem> layer_problems(std::size_t count) {
  Draws draws;
  std::vector<Problem> problems;
  while (problems.size() < count) {
    Layer layer = draws.pick(kLayers);
    if (draws.one_in(3))
      (layer.outputs > layer.inputs ? layer.outputs : layer.inputs) /= draws.pick(std::array{2, 4, 8});
    problems.push_back(plain_product({{DataType::bf16, DataType::bf16, DataType::bf16}, true, false}, layer.outputs,
                                     draws.pick(kTokens), layer.inputs));
  }
  return problems;
}

std::vector<Problem> other_problems(std::size_t count) {
  using enum DataType;
  constexpr auto kTypes = std::to_array<ProblemType>({{{f16, f16, f16}, false, false},
                                                      {{f16, f16, f16}, false, true},
                                                      {{f32, f32, f32}, false, false},
                                                      {{i8, i8, i32}, true, false}});
  Draws draws;
  std::vector<Problem> problems;
  while (problems.size() < count) {
    const bool is_batched = draws.one_in(4);
    const std::int64_t multiple = draws.pick(std::array{1, 8, 64, 64});
    const auto side = [&] { return (draws.size(4, is_batched ? 9 : 12.5) + multiple - 1) / multiple * multiple; };
    const std::array sides{side(), side(), side()};
    const ProblemType type = draws.pick(kTypes);
    problems.push_back(plain_product(type, sides[0], sides[1], sides[2], is_batched ? draws.size(3, 10) : 1));
  }
  return problems;
}

}  // namespace gemmsmith::bench
