#include "generator/nvidia/wgmma/grouped_proposals.hpp"

#include "logic/gemm/extended_terms.hpp"
#include "logic/gemm/groups.hpp"

namespace gemmsmith::ptx {
namespace {

struct GroupedTiles {
  std::vector<Tile> shipped, searched;
};

// A tile of columns is only as wide as its group needs, so a few tiles serve every size.
GroupedTiles grouped_tiles_for(const ProblemType& type) {
  const GemmTypes& types = type.types;
  if (type.trans_b) {
    return {{{128, 128, 64}, {128, 256, 64}}, {{64, 128, 64}, {128, 192, 64}, {192, 192, 64}, {256, 128, 64}}};
  }
  if (size_of(types.a) == 2) {
    return {{{64, 32, 256}, {256, 160, 64}, {128, 256, 64}},
            {{64, 16, 256},
             {64, 64, 128},
             {128, 32, 128},
             {128, 64, 128},
             {128, 128, 64},
             {128, 192, 64},
             {192, 192, 64},
             {256, 64, 64}}};
  }
  GroupedTiles tiles{{{128, 192, 128}}, {{64, 64, 256}, {128, 64, 256}, {128, 128, 128}, {256, 96, 128}}};
  const bool is_common = types.a == types.b && types.a != DataType::e5m2;
  (is_common ? tiles.shipped : tiles.searched).push_back({64, 32, 256});
  return tiles;
}

}  // namespace

Features group_forms(const ProblemType& type) {
  if (!takes_groups(type.types)) return {};
  if (!type.trans_b && (type.trans_a || size_of(type.types.a) == 2))
    return {Feature::column_groups, Feature::counted_groups};
  return !type.trans_a && size_of(type.types.a) == 2 ? Features{Feature::depth_groups} : Features{};
}

std::vector<KernelRequest> grouped_proposals(const ProblemType& type, Breadth breadth) {
  const Features forms = group_forms(type);
  if (forms.empty()) return {};
  // The gradients of weights have no activation, and the other layers get every term that goes with groups.
  const Features terms = type.trans_b ? Features{} : kExtendedTerms - Features{Feature::amax, Feature::bias_along_n};
  auto [tiles, searched] = grouped_tiles_for(type);
  if (breadth == Breadth::search) tiles.insert(tiles.end(), searched.begin(), searched.end());
  std::vector<KernelRequest> requests;
  requests.reserve(tiles.size());
  for (const Tile& tile : tiles) requests.push_back({.type = type, .tile = tile, .features = forms | terms});
  return requests;
}

}  // namespace gemmsmith::ptx
