#include "generator/config/tensile/solution.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "generator/config/tensile/problem_type.hpp"

namespace gemmsmith::config::tensile {
namespace {

using yaml::Node;

constexpr int kLargestNumber = 4096;
constexpr int kDefaultWavefront = 64;

int number_of(const Node* node, std::string_view name, int least, int otherwise) {
  return node == nullptr ? otherwise : static_cast<int>(node->integer(name, least, kLargestNumber));
}

/// A list of one of the allowed lengths, the first of which is the usual one.
std::vector<int> numbers_of(const Node* node, std::string_view name, std::initializer_list<std::size_t> lengths,
                            std::vector<int> otherwise) {
  if (node == nullptr) return otherwise;
  if (std::ranges::count(lengths, node->items(name).size()) == 0) {
    throw node->location.error("{} takes {} numbers, not {}", name, *lengths.begin(), node->children.size());
  }
  std::vector<int> numbers;
  for (const Node* item : node->children) numbers.push_back(static_cast<int>(item->integer(name, 1, 1024)));
  return numbers;
}

/// Without matrix instructions, Tensile arranges threads and not waves. We give each wave the squarest part of the
/// tile.
Grid arrange_waves(int count, const Tile& tile) {
  const auto badness = [&](const Grid& waves) {
    constexpr int kInstructionSide = 16;
    const bool fits = tile.m % (waves.m * kInstructionSide) == 0 && tile.n % (waves.n * kInstructionSide) == 0;
    return std::pair{!fits, std::abs(std::log(1.0 * tile.m * waves.n / tile.n / waves.m))};
  };
  Grid best{std::max(count, 1), 1};
  for (int along_m = count; along_m > 0; --along_m) {
    const Grid waves{along_m, count / along_m};
    if (waves.count() == count && badness(waves) < badness(best)) best = waves;
  }
  return best;
}

struct Shape {
  std::int64_t m = 0, n = 0;
  std::optional<Grid> waves;
};

/// `instruction` is m, n, k and blocks; its long form adds blocks along m, the wave's tile, and the grid of waves.
std::optional<Shape> matrix_core_shape(const std::vector<int>& instruction, std::vector<int> group,
                                       std::vector<int> thread_tile, int wavefront) {
  const int rows = instruction[0], columns = instruction[1], blocks = instruction[3];
  if (instruction.size() == 9) {
    thread_tile = {instruction[5], instruction[6] * columns};
    group[0] = instruction[4] * rows * instruction[7];
    group[1] = instruction[7] * instruction[8] * wavefront / group[0];
  }
  if (thread_tile[1] % rows != 0) return std::nullopt;
  const int instructions_along_m = std::max(group[0] / rows, 1);
  const int blocks_m = std::min(instructions_along_m, blocks), blocks_n = blocks / blocks_m;
  const int wave_count = std::max(group[0] * group[1] / wavefront, 1);
  const int waves_m = std::min(instructions_along_m / blocks_m, wave_count);
  const Grid waves{waves_m, wave_count / waves_m};
  return Shape{std::int64_t{rows} * blocks_m * thread_tile[0] * waves.m,
               std::int64_t{columns} * blocks_n * (thread_tile[1] / columns) * waves.n, waves};
}

/// Hand-written kernels have their tile in their name, as in `..._MT128x128x16_...`.
std::optional<Tile> tile_in_name(const Node& node) {
  const std::string_view name = node.text("CustomKernelName");
  for (const std::string_view part : split(name, '_')) {
    if (!part.starts_with("MT")) continue;
    const std::vector<std::string_view> sides = split(part.substr(2), 'x');
    if (sides.size() != 3) continue;
    return located(node.location, [&] {
      const auto side = [&](std::size_t index) {
        return static_cast<int>(parse_integer("a tile", sides[index], 1, kLargestNumber));
      };
      return Tile{side(0), side(1), side(2)};
    });
  }
  return std::nullopt;
}

/// A negative DepthU asks Tensile to choose.
int depth_of(const Node* depth_u) { return std::max(number_of(depth_u, "DepthU", -kLargestNumber, 0), 0); }

/// -1 stands for the architecture's own size.
int wavefront_of(const Solution& solution) {
  constexpr int kNarrowest = 32;
  const int size = number_of(solution[Parameter::wavefront_size], "WavefrontSize", -1, -1);
  return size < kNarrowest ? kDefaultWavefront : size;
}

std::vector<int> instruction_of(const Solution& solution) {
  return numbers_of(solution[Parameter::matrix_instruction], "MatrixInstruction", {4, 9, 0}, {});
}

/// What the solution says beyond its shape. Where it says nothing, the generator chooses.
void add_main_loop_choices(const Solution& solution, KernelRequest& request) {
  if (const std::vector<int> instruction = instruction_of(solution); !instruction.empty()) {
    request.matrix_instruction = Tile{instruction[0], instruction[1], instruction[2]};
  }
  if (const Node* prefetch = solution[Parameter::prefetch_global_read];
      prefetch != nullptr && is_switched_on(*prefetch)) {
    constexpr int kDeepest = 64;
    request.prefetch = same_word(prefetch->scalar, "true")
                           ? 1
                           : static_cast<int>(prefetch->integer("PrefetchGlobalRead", 1, kDeepest));
  }
  // Tensile's numbers are the instruction's bits: two for its scope, and then this one. NonTemporal overrides the rest.
  constexpr int kNontemporalBit = 4;
  const int for_all = number_of(solution[Parameter::nontemporal], "NonTemporal", -1, -1);
  const auto is_nontemporal = [&](Parameter parameter) {
    const Node* bits = solution[parameter];
    const bool is_number = bits != nullptr && bits->scalar.find_first_not_of("0123456789") == std::string_view::npos;
    return ((for_all >= 0 ? for_all : number_of(is_number ? bits : nullptr, "NonTemporal", 0, 0)) & kNontemporalBit) !=
           0;
  };
  const Nontemporal operands{is_nontemporal(Parameter::nontemporal_a), is_nontemporal(Parameter::nontemporal_b),
                             is_nontemporal(Parameter::nontemporal_d)};
  if (operands != Nontemporal{}) request.nontemporal = operands;
}

}  // namespace

std::optional<KernelRequest> request_of(const Solution& solution, const ProblemType& type) {
  if (const Node* name = solution[Parameter::custom_kernel_name]; name != nullptr && !name->scalar.empty()) {
    const std::optional<Tile> tile = tile_in_name(*name);
    return tile ? std::optional(KernelRequest{.type = type, .tile = tile}) : std::nullopt;
  }
  const auto instruction = instruction_of(solution);
  const auto group = numbers_of(solution[Parameter::work_group], "WorkGroup", {3}, {16, 16, 1});
  const auto thread_tile = numbers_of(solution[Parameter::thread_tile], "ThreadTile", {2}, {4, 4});
  const int wavefront = wavefront_of(solution);
  if (wavefront > kDefaultWavefront) return std::nullopt;

  const std::optional<Shape> shape = instruction.empty()
                                         ? Shape{group[0] * thread_tile[0], group[1] * thread_tile[1]}
                                         : matrix_core_shape(instruction, group, thread_tile, wavefront);
  if (!shape || std::min(shape->m, shape->n) < 1 || std::max(shape->m, shape->n) > kLargestNumber) return std::nullopt;
  const Tile tile{static_cast<int>(shape->m), static_cast<int>(shape->n), depth_of(solution[Parameter::depth_u])};
  const std::vector<int> sides{tile.m, tile.n};
  if (numbers_of(solution[Parameter::macro_tile], "MacroTile", {2}, sides) != sides) return std::nullopt;
  const Grid waves = shape->waves ? *shape->waves : arrange_waves(group[0] * group[1] / wavefront, tile);
  KernelRequest request{.type = type, .tile = tile, .waves = waves};
  add_main_loop_choices(solution, request);
  return request;
}

KernelChoice derived_choice_of(const Node& solution, const Node* defaults, const ProblemType& type) {
  const auto find = [&](std::string_view name) {
    const Node* own = solution.find(name);
    return own != nullptr || defaults == nullptr ? own : defaults->find(name);
  };
  Solution given;
  std::ranges::transform(kParameterNames, given.values.begin(), find);
  const auto side = [&](std::string_view name) {
    const int value = number_of(find(name), name, 1, 0);
    if (value == 0) throw solution.location.error("this solution has no {}", name);
    return value;
  };
  const Tile tile{side("MacroTile0"), side("MacroTile1"), depth_of(given[Parameter::depth_u])};
  const std::vector<int> waves = numbers_of(find("MIWaveGroup"), "MIWaveGroup", {2, 0}, {});
  const std::vector<int> group = numbers_of(given[Parameter::work_group], "WorkGroup", {3}, {16, 16, 1});
  KernelRequest request{.type = type, .tile = tile};
  request.waves =
      waves.empty() ? arrange_waves(group[0] * group[1] / wavefront_of(given), tile) : Grid{waves[0], waves[1]};
  add_main_loop_choices(given, request);

  // Stream-K shares K out among all the compute units, as our launch does when it chooses the split.
  const Node* split = given[Parameter::global_split_u];
  const bool is_open = is_stream_k(given[Parameter::stream_k]) || (split != nullptr && !split_k_of(split));
  return {request,
          {.split_k = is_open ? kOpenSplit : split_k_of(split).value_or(1),
           .tile_group = tile_group_of(given[Parameter::work_group_mapping]).value_or(0)}};
}

bool is_stream_k(const Node* stream_k) { return number_of(stream_k, "StreamK", 0, 0) > 0; }

std::optional<int> split_k_of(const Node* global_split_u) {
  const int split = number_of(global_split_u, "GlobalSplitU", -1, 0);
  return split > 0 ? std::optional(split) : std::nullopt;
}

std::optional<int> tile_group_of(const Node* work_group_mapping) {
  // 0 and -1 keep the hardware's order, as 1 does. Other negative numbers group along m.
  // Large ones encode a space-filling curve.
  if (work_group_mapping == nullptr) return std::nullopt;
  const std::int64_t mapping = work_group_mapping->integer("WorkGroupMapping", -2 * kMaxExtent, 2 * kMaxExtent);
  return mapping >= -1 && mapping <= kLargestNumber ? std::optional(std::max(static_cast<int>(mapping), 1))
                                                    : std::nullopt;
}

}  // namespace gemmsmith::config::tensile
