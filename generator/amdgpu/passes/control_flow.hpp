#pragma once

#include <vector>

#include "generator/amdgpu/isa/ir.hpp"

namespace gemmsmith::amdgpu {

/// Instructions that always run together. The first block is the entry.
struct Block {
  int begin = 0, end = 0;
  std::vector<int> successors, predecessors;
};

std::vector<Block> find_blocks(const Code& code);

}  // namespace gemmsmith::amdgpu
