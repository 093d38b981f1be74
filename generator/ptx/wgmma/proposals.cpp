#include "generator/ptx/wgmma/proposals.hpp"

namespace gemmsmith::ptx {

std::vector<KernelRequest> wgmma_proposals(const ProblemType& type, Breadth breadth) {
  std::vector<KernelRequest> requests;
  for (const Tile tile : {Tile{128, 256}, Tile{256, 128}, Tile{128, 128}, Tile{128, 64}, Tile{64, 16, 128}}) {
    requests.push_back({.type = type, .tile = tile, .cluster = Grid{tile.n == 256 ? 2 : 1, 1}});
    if (breadth == Breadth::search) requests.push_back({.type = type, .tile = tile, .cluster = Grid{1, 2}});
  }
  return requests;
}

}  // namespace gemmsmith::ptx
