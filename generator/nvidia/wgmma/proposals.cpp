#include "generator/nvidia/wgmma/proposals.hpp"

#include <algorithm>

#include "logic/gemm/extended_terms.hpp"
#include "logic/nvidia/wgmma/geometry.hpp"

namespace gemmsmith::ptx {
namespace {

/// Which libraries have a tile. Each is a further ptxas run for every type and transpose, so the finest steps in width
/// go to the layout of a language model's layers.
enum class Stock : std::uint8_t { all, untransposed_b, tn, none };

/// Tiles of one height and depth.
struct TileSeries {
  Stock stock;
  int m;
  std::vector<int> widths;
  int slabs = 1;
  /// By default there are as many as fit.
  std::optional<int> stages;
};

/// The tiles that only stream A were measured up to 3% faster with this many stages than with all that fit.
constexpr int kStreamingStages = 4;

// Widths step finely so that some tile fills the SMs in the last round. Narrow tiles are deep, to read memory in long
// runs. A transposed B loads slowly unless the width is a multiple of 32.
std::vector<TileSeries> tiles_for(const GemmTypes& types) {
  using enum Stock;
  // clang-format off
  if (size_of(types.a) == 2) {
    return {{all, 64, {16, 32}, 4, kStreamingStages},
            {all, 64, {32, 64}, 2},
            {all, 64, {96, 128}},
            {all, 128, {64, 96, 128, 160, 192, 224, 256}},
            {all, 192, {64, 96, 128, 160, 192}},
            {all, 256, {160}},
            {untransposed_b, 64, {8}, 4, kStreamingStages},
            {untransposed_b, 64, {48, 80}, 2},
            {untransposed_b, 64, {112}},
            {untransposed_b, 128, {80, 112, 176, 208, 240}},
            {untransposed_b, 192, {80, 144, 176}},
            {untransposed_b, 256, {144}},
            {tn, 64, {96, 128}, 2},
            {tn, 128, {72, 88, 104, 120, 136, 144, 152, 168, 184, 200, 216, 248}},
            {tn, 192, {112}},
            {tn, 256, {136, 152}},
            {none, 64, {160}},
            {none, 128, {32, 48, 232}},
            {none, 256, {112, 128}}};
  }
  if (types.a == DataType::xf32) {
    return {{all, 64, {16, 64}, 2},
            {all, 128, {64, 128, 192, 256}},
            {none, 128, {96, 160, 224}},
            {none, 192, {128, 192}},
            {none, 256, {128}}};
  }
  // 8-bit floats need a second set of accumulators, which limits the width. Products of two encodings are seldom used.
  const Stock finer = types.a == DataType::e5m2 || types.b == DataType::e5m2 ? none : all;
  const Stock finest = is_integer(types.a) ? none : finer;
  return {{all, 64, {16, 64}, 2},
          {all, 128, {128, is_integer(types.a) ? 256 : 208}},
          {finer, 128, {64, 160, 192}},
          {finer, 256, {128}},
          {finest, 64, {32}, 2},
          {finest, 128, {80, 96, 112}},
          {finest, 192, {64, 96}},
          {none, 64, {128}, 2},
          {none, 128, {144, 176}}};
  // clang-format on
}

/// For operands that are not aligned, where repacking them would cost more or the workspace is too small.
constexpr std::array<Tile, 7> kRealigningTiles{
    {{64, 16, 256}, {64, 64, 128}, {128, 128, 64}, {128, 160, 64}, {128, 192, 64}, {128, 256, 64}, {256, 128, 64}}};

/// The extended kernels of the shipped library.
struct ExtendedSeries {
  Features terms;
  TileSeries tiles;
};

/// Every order gets a few tiles with all terms. Gated layers get more, as their tokens come in any number, and so do
/// the passes of training that have an aux: forward, and back to a layer's input.
std::vector<ExtendedSeries> extended_tiles_for(const GemmTypes& types) {
  using enum Stock;
  const Features every = kExtendedTerms;
  // clang-format off
  if (size_of(types.a) == 2) {
    return {{every, {all, 64, {32}, 2}},
            {every, {all, 128, {128, 256}}},
            {every, {untransposed_b, 64, {64}, 2}},
            {every, {untransposed_b, 128, {192}}},
            {kGatedTerms, {tn, 64, {8, 16, 32}, 4, kStreamingStages}},
            {kGatedTerms, {tn, 64, {128}}},
            {kGatedTerms, {tn, 128, {64, 96, 128, 160, 224, 256}}},
            {kGatedTerms, {tn, 256, {144}}}};
  }
  if (types.a == DataType::xf32) return {{every, {all, 128, {128}}}};
  if (types.d == DataType::i32) return {};
  if (is_integer(types.a)) return {{kGatedTerms, {tn, 64, {16}, 2}}, {kGatedTerms, {tn, 128, {192}}}};
  if (types.a != DataType::e4m3 || types.b != DataType::e4m3) return {{every, {all, 128, {128, 192}}}};
  return {{every, {all, 64, {16, 64}, 2}},
          {every, {all, 128, {128, 192}}},
          {every, {all, 256, {128}}}};
  // clang-format on
}

bool is_stocked(Stock stock, const ProblemType& type) {
  return stock == Stock::all || (stock == Stock::untransposed_b && !type.trans_b) ||
         (stock == Stock::tn && type.trans_a && !type.trans_b);
}

/// Clusters are launch arguments, so they cost no code. Those of four and more leave SMs idle, and pay where columns
/// straddle cache lines or memory is the limit.
std::vector<Grid> clusters_for(const Tile& tile, DataType input, Breadth breadth) {
  if (tile.n < 32) return {{1, 1}, {4, 1}};
  const bool is_library = breadth == Breadth::library;
  if (tile.m == 256 || (size_of(input) != 2 && is_library)) return {{1, 1}, {2, 1}, {1, 2}};
  std::vector<Grid> clusters{{1, 1}, {2, 1}, {1, 2}, {4, 1}, {1, 4}};
  if (tile.n % 16 == 0) clusters.push_back({2, 2});
  if (tile.n % 32 == 0 && tile.m == 128) clusters.insert(clusters.end(), {{4, 2}, {2, 4}});
  return clusters;
}

std::vector<KernelRequest> requests_for(const TileSeries& series, const ProblemType& type, Breadth breadth,
                                        Features terms = {}) {
  const auto& [stock, m, widths, slabs, stages] = series;
  if (breadth == Breadth::library && !is_stocked(stock, type)) return {};
  std::vector<KernelRequest> requests;
  for (const int n : widths) {
    const Tile tile{m, n, slabs * hopper::kSlabBytes / size_of(type.types.a)};
    for (const Grid& cluster : clusters_for(tile, type.types.a, breadth))
      requests.push_back({.type = type, .tile = tile, .stages = stages, .cluster = cluster, .features = terms});
  }
  return requests;
}

}  // namespace

KernelRequest swapped(KernelRequest request) {
  const auto swap = [](auto& shape) {
    if (shape) shape = hopper::swapped(*shape);
  };
  request.type = hopper::swapped(request.type);
  swap(request.tile);
  swap(request.waves);
  swap(request.cluster);
  request.swapped = request.swapped != true;
  return request;
}

std::vector<KernelRequest> wgmma_proposals(const ProblemType& type, Breadth breadth) {
  std::vector<KernelRequest> requests;
  const auto add = [&](const TileSeries& series, Features terms) {
    std::ranges::move(requests_for(series, type, breadth, terms), std::back_inserter(requests));
  };
  for (const TileSeries& series : tiles_for(type.types)) add(series, {});
  // A swapped tf32 kernel stores more slowly, and is shipped only where it spares B a repacking.
  const bool is_worth_swapping =
      breadth == Breadth::search || size_of(type.types.a) == 2 || (type.trans_a && type.trans_b);
  if (hopper::can_swap(type.types) && is_worth_swapping) {
    for (const TileSeries& series : tiles_for(type.types)) {
      for (const KernelRequest& request : requests_for(series, hopper::swapped(type), breadth))
        requests.push_back(swapped(request));
    }
  }
  if (breadth == Breadth::library) {
    for (const auto& [terms, series] : extended_tiles_for(type.types)) add(series, terms);
  }
  if (size_of(type.types.a) == 2) {
    for (const Tile& tile : kRealigningTiles) requests.push_back({.type = type, .tile = tile, .aligned = false});
    requests.push_back({.type = type, .tile = Tile{64, 16, 128}, .stages = 4, .aligned = false});
  }
  return requests;
}

}  // namespace gemmsmith::ptx
