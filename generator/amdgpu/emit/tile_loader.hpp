#pragma once

#include <optional>
#include <vector>

#include "generator/amdgpu/emit/builder.hpp"
#include "generator/amdgpu/plan/operand_plan.hpp"
#include "generator/amdgpu/plan/pipeline.hpp"

namespace gemmsmith::amdgpu {

/// A thread's block in registers: a tuple for each line of it in memory.
using StagedBlock = std::vector<Reg>;
using StagedTile = std::vector<StagedBlock>;

/// A place in a tile, in registers.
struct Place {
  Reg free, k;
};

/// Applies a rotation to a VGPR.
Reg rotate_rows(Builder& b, Reg row, const BitRotation& rotation);

/// Four SGPRs that say where one K step's tile lies and how much of it exists: a buffer descriptor, or for far loads
/// an address with counts of lines and of elements in each. What lies outside loads as zero, untouched.
struct Window {
  Reg words;
  Reg full_limit;  // word 2, while the window is on a tile

  Reg address() const { return words.slice(0, 2); }
  Reg limit() const { return words[2]; }
};

/// The range check drops a dword that overhangs the window, and with it up to three bytes of the last line. The first
/// `count` threads load those elements singly.
struct Overhang {
  Reg count, element;
};

/// Loads the tiles of A or B. A thread's offsets never change: only the window moves, on the scalar unit.
class TileLoader {
 public:
  /// `thread` is where the thread's first block lies. `rows` of the tile's free index exist.
  TileLoader(Builder& b, Side side, const OperandPlan& plan, Reg ld, Reg rows, Place thread);

  /// The tile that ends the K range, with `depth` values of k. It may end where the tensor does.
  Window open_last(Reg address, Reg depth);
  /// Any other tile. Each is followed by more of the tensor.
  Window open_whole(Reg address);
  /// Moves a whole window on by one K step.
  void advance(const Window& window);

  StagedTile new_staging();
  void load(const Window& window, const StagedBlock& block, int block_index);
  /// For a block of one line along k, which either ends within `depth` or loads as zero.
  void load_within(const Window& window, Reg line, int block_index, Reg depth);
  void load_to_lds(const Window& window, int block_index, Reg buffer);
  /// Zeroes what wide loads brought from beyond the end of k.
  void clear_beyond(const StagedTile& tile, Reg depth);

  /// None where elements fill whole dwords.
  std::optional<Overhang> load_overhang(const Window& last, Reg depth);
  /// If there are such elements, passes each to `store` in one lane, after a barrier.
  void store_overhang(const Overhang& overhang, Reg depth, const std::function<void(Place, Reg)>& store);

 private:
  Reg named(std::string_view what, Reg reg) { return b_.named(of_side(side_, what), reg); }
  Window open(Reg address, Operand depth);
  void load_far(const Window& window, const StagedBlock& block, Extent origin);
  /// A thread's bytes from the window to one of its lines, made ahead of the loop. Far ones have 64 bits.
  Reg offset_of_line(int line);
  /// The line in memory that a block starts on.
  int first_line(int block_index) const;
  Operand inner(Operand rows, Operand depth) const { return plan_.k_contiguous ? depth : rows; }
  Operand outer(Operand rows, Operand depth) const { return plan_.k_contiguous ? rows : depth; }

  Builder& b_;
  Side side_;
  OperandPlan plan_;
  Reg ld_, rows_;
  Place thread_;
  Operand step_;
  std::map<int, Reg> line_offsets_;
  std::map<int, Reg> is_within_;  // lane masks, by a block's k
};

}  // namespace gemmsmith::amdgpu
