#include "generator/nvidia/wgmma/quantised_proposals.hpp"

#include "generator/nvidia/wgmma/grouped_proposals.hpp"
#include "logic/gemm/extended_terms.hpp"

namespace gemmsmith::ptx {
namespace {

/// Which libraries have a tile. Each is a further ptxas run for every pair of inputs.
enum class Shipped : std::uint8_t { all, commonest, none };
enum class Use : std::uint8_t { plain, swapped, gated, grouped };

struct Proposal {
  Shipped shipped;
  Use use;
  Tile tile;
  /// By default there are as many as fit. Fewer let two blocks share an SM, which hides the widening of weights,
  /// or leave a swapped kernel the room to park its tile.
  std::optional<int> stages;
};

std::vector<Proposal> proposals_for(const GemmTypes& types) {
  using enum Shipped;
  using enum Use;
  // clang-format off
  if (!types.widens_weights()) {
    return {{all, plain, {64, 16, 256}}, {all, plain, {128, 16, 256}}, {all, plain, {64, 32, 256}},
            {all, plain, {128, 64, 256}}, {all, plain, {256, 128, 128}},
            {all, swapped, {64, 64, 256}}, {all, swapped, {128, 64, 256}}, {all, swapped, {64, 128, 256}},
            {all, swapped, {96, 128, 128}, 6}, {all, swapped, {128, 128, 128}, 5}, {all, swapped, {160, 128, 128}, 4},
            {all, swapped, {192, 128, 128}, 4}, {all, swapped, {112, 256, 128}, 3}, {all, swapped, {128, 256, 128}, 3},
            {all, swapped, {128, 256, 128}}, {none, swapped, {128, 128, 128}}, {none, swapped, {192, 128, 128}},
            {none, swapped, {176, 128, 128}, 4}, {none, swapped, {112, 128, 128}, 5}, {none, swapped, {96, 256, 128}, 3},
            {all, gated, {64, 16, 256}}, {all, gated, {256, 96, 128}},
            {all, grouped, {64, 32, 256}}, {all, grouped, {256, 96, 128}}, {none, grouped, {128, 160, 128}}};
  }
  // 8-bit weights take twice the room.
  const int deepest = 1024 / bits_of(types.a);
  return {{all, plain, {128, 16, deepest}, 3}, {all, plain, {128, 64, 128}}, {all, plain, {128, 256, 64}},
          {commonest, plain, {128, 32, 128}, 4}, {commonest, plain, {128, 64, deepest}},
          {commonest, plain, {192, 64, 128}}, {commonest, plain, {128, 128, 128}},
          {commonest, plain, {192, 128, 128}}, {commonest, plain, {128, 192, 64}},
          {none, plain, {64, 16, deepest}, 3}, {none, plain, {64, 64, 128}, 4}, {none, plain, {256, 128, 128}},
          {commonest, gated, {128, 64, 128}}, {commonest, gated, {128, 128, 128}}, {commonest, gated, {128, 256, 64}},
          {commonest, gated, {128, 192, 64}},
          {all, grouped, {128, 32, deepest}}, {all, grouped, {128, 192, 64}}};
  // clang-format on
}

}  // namespace

std::vector<KernelRequest> quantised_proposals(const ProblemType& type, Breadth breadth) {
  const GemmTypes& types = type.types;
  const bool is_library = breadth == Breadth::library;
  const bool is_e4m3 = types.a == DataType::e4m3 && types.b == DataType::e4m3;
  if (!types.widens_weights() && !(is_library ? is_e4m3 : is_fp8(types.b))) return {};
  const bool is_forward = type.trans_a && !type.trans_b;
  std::vector<KernelRequest> requests;
  for (const auto& [shipped, use, tile, stages] : proposals_for(types)) {
    if (is_library && (shipped == Shipped::none || (shipped == Shipped::commonest && types.a != DataType::i4)))
      continue;
    if (use != Use::plain && !is_forward) continue;
    KernelRequest request{.type = type, .tile = tile, .stages = stages, .features = {Feature::block_scales}};
    if (use == Use::swapped) request.swapped = true;
    if (use >= Use::gated) request.features = request.features | kGatedTerms;
    if (use == Use::grouped) request.features = request.features | group_forms(type);
    requests.push_back(request);
    // Pairs of blocks that share their tokens were measured up to 6% faster with weights, and no faster otherwise.
    request.cluster = {2, 1};
    if (use != Use::grouped && (!is_library || (types.widens_weights() && tile.n > 128))) requests.push_back(request);
  }
  return requests;
}

}  // namespace gemmsmith::ptx
