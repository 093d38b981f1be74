#pragma once

#include <optional>
#include <span>
#include <vector>

#include "generator/amdgpu/emit/builder.hpp"
#include "generator/amdgpu/plan/output_plan.hpp"

namespace gemmsmith::amdgpu {

/// The part of D that some lanes finish together.
struct Patch {
  /// Takes SGPRs, and uses the scalar unit alone.
  Patch(Builder& b, const LaneCells& lane_cells, Reg m, Reg n, Reg row, Reg column);
  /// Sets the VGPRs. It is a step of its own because a main loop may have none to spare.
  void place_lanes(Builder& b);

  /// Rounded up to whole cells, as in the workspace.
  Reg padded_rows(Builder& b) const;
  /// The same lanes' part of a gated D. It follows `place_lanes`.
  Patch with_half_the_rows(Builder& b) const;
  /// Starts loading the lane's columns of a vector in one strip, each into a register.
  void load_columns(Builder& b, Reg values, Reg vector, int element_bytes, Operand first_column) const;

  LaneCells cells;
  Reg corner_row, corner_column;
  Reg rows, columns;  // that exist
  Reg lane_row;       // an idle lane's is beyond the patch
  Reg lane_column;
};

/// Where in its patch a strip begins, and where the next does, if there may be one.
struct Strip {
  Operand first_column = 0;
  std::optional<Operand> next_column;
};

/// A descriptor of `count` elements of a vector, from the `first` on.
Reg open_vector(Builder& b, Reg vector, Reg first, Reg count, int element_bytes);

/// Takes a lane's part of a strip, in which each cell has as many registers.
std::vector<Reg> split_into_cells(Reg strip, const LaneCells& cells);

/// Calls `move` with the pieces of a tuple that one memory instruction can take, and their offsets in bytes.
void for_each_piece(Reg tuple, const std::function<void(Reg, int)>& move);

/// A patch of C, D or the workspace. It moves a strip of cells, each packed as in memory.
///
/// Buffer instructions do that with no branch and no lane mask, since their range check drops what lies beyond an edge.
/// Two cases are awkward, and take masked instructions with 64-bit addresses instead: the edge cuts through a cell, or
/// the patch spans 2 GiB.
class PatchWindow {
 public:
  /// `rows` of the patch exist. The size of an element is given by its logarithm.
  PatchWindow(Builder& b, const Patch& patch, Reg corner, Reg ld, Operand size_shift, Reg rows);
  /// Follows Patch::place_lanes.
  void place_lanes();

  /// A load has two halves, so that the usual one can start early.
  void start_load(std::span<const Reg> cells, Operand first_column);
  void finish_load(std::span<const Reg> cells, Operand first_column);
  void store(std::span<const Reg> cells, Operand first_column, bool nontemporal);
  /// Slots of the workspace are never awkward.
  void store_partial_sums(std::span<const Reg> cells, Operand first_column);
  void load_partial_sums(std::span<const Reg> cells);
  void advance(Reg bytes);

 private:
  enum class Transfer { load, store };
  /// How the pieces of a cell of more than 16 bytes lie.
  enum class Pieces { together, in_halves_of_column };

  void move_plainly(Op op, std::span<const Reg> cells, Operand first_column, Pieces pieces, bool nontemporal = false);
  void move_if_awkward(Transfer transfer, std::span<const Reg> cells, Operand first_column);
  /// For the lanes on the edge, which all have the same few rows.
  void move_cut_cell(Transfer transfer, Reg cell, Reg address, int offset);

  Builder& b_;
  const Patch& patch_;
  Reg descriptor_, ld_, ld_bytes_, rows_;
  Operand size_shift_;
  Reg is_awkward_;
  std::vector<Reg> run_offsets_;
};

}  // namespace gemmsmith::amdgpu
