#include "generator/amdgpu/passes/control_flow.hpp"

#include <map>

namespace gemmsmith::amdgpu {

std::vector<Block> find_blocks(const Code& code) {
  std::vector<Block> blocks;
  std::map<int, int> block_of_label;
  for (int at = 0; at < std::ssize(code); ++at) {
    const bool is_label = code[at].op == Op::label;
    if (at == 0 || is_label || code[at - 1].info().has(kBranches | kStops)) blocks.push_back({at});
    if (is_label) block_of_label[code[at].immediate] = static_cast<int>(blocks.size()) - 1;
    blocks.back().end = at + 1;
  }
  for (int index = 0; index < std::ssize(blocks); ++index) {
    Block& block = blocks[index];
    const Instruction& last = code[block.end - 1];
    if (last.info().has(kBranches)) block.successors.push_back(block_of_label.at(last.immediate));
    if (!last.info().has(kStops) && index + 1 < std::ssize(blocks)) block.successors.push_back(index + 1);
    for (const int successor : block.successors) blocks[successor].predecessors.push_back(index);
  }
  return blocks;
}

}  // namespace gemmsmith::amdgpu
