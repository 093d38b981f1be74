#pragma once

#include <algorithm>
#include <optional>

#include "generator/amdgpu/isa/matrix_instructions.hpp"
#include "generator/plan/layout.hpp"

namespace gemmsmith::amdgpu {

/// A size or a place in A or B. `free` runs along m for A, and along n for B.
struct Extent {
  int free = 1, k = 1;
  int area() const { return free * k; }
};

/// What is given about A or B.
struct OperandShape {
  bool k_contiguous = false;
  int element_bytes = 0;  // in memory, or of widened weights
  /// The values of k in one of the plan's elements: two where 4-bit numbers are multiplied as they are.
  int packing = 1;
  /// What a weight takes in memory, if it is widened before it goes into LDS.
  int weight_bits = 0;
  Conversion conversion = Conversion::none;
  int lds_element_bytes = 0;  // after the conversion
  Extent tile;                // of the workgroup
  int threads = 0;
  /// Loads go element by element through 64-bit addresses.
  bool far = false;
  /// Loads land in LDS as they lie in memory, 16 bytes a lane.
  bool direct = false;
  bool nontemporal = false;
  /// The most consecutive values of k that a lane may take. A and B agree on it, as it sets the order of k.
  int max_run = 0;

  Digit wave;         // a thread's wave along the free index
  Digit lane_row;     // its row within one instruction
  Digit lane_group;   // its share of k
  int operand_k = 0;  // elements that it gives to one instruction

  /// The zeros that the conversion puts below each element.
  int padding_bytes() const { return conversion == Conversion::pad_mantissa ? lds_element_bytes - element_bytes : 0; }
  int stored_bits() const { return weight_bits > 0 ? weight_bits : 8 * element_bytes; }
  /// Whether lines must hold whole dwords, because single elements cannot be put into LDS.
  bool needs_whole_dwords() const { return weight_bits > 0 || packing > 1; }
  int wave_rows() const { return tile.free / wave.size(); }
  int instructions() const { return wave_rows() / lane_row.size(); }  // side by side in a wave
  int lane_k() const { return tile.k / lane_group.size(); }           // in one K step
  /// Consecutive values of k that go to one lane.
  int run() const { return std::min(max_run, lane_k()); }
  /// With no registers on the way in, small elements are transposed by the LDS reads.
  bool transposes_in_reads() const { return direct && !k_contiguous && operand_k > 1; }

  /// Memory order: `inner` is contiguous, and `outer` steps by the leading dimension.
  int inner(Extent extent) const { return k_contiguous ? extent.k : extent.free; }
  int outer(Extent extent) const { return k_contiguous ? extent.free : extent.k; }
};

/// How a tile of A or B travels: each thread loads blocks, reshapes them into chunks and writes those to LDS, from
/// where lanes read whole chunks as fragments.
///
/// This is a tile of f16 whose rows are contiguous in memory, with blocks of 8 rows by 4 k and chunks of 2 by 4:
///
///        memory: a load for each line           LDS: a write for each chunk            registers: a read for each
///        chunk
///
///             free -->
///     k   +----------+----------+--          +-------+-------+-------+-------+--         +----------+----------+
///     |   | 01234567 | thread 1 |   shuffle  | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 |   lane 0: | row 0    | row 1    |
///     v   | 01234567 |          |   ------>  +-------+-------+-------+-------+-- lane 1: | row 2    | row 3    |
///         | 01234567 |          |            |<chunk>|  each row has its 4 k             +----------+----------+
///         | 01234567 |          |                       side by side                      operand of operand of
///         +----------+----------+--                                                       the first  the second
///         |<-block ->|                                                                    instruction
///         |<--- grid of threads ---->|, repeated `passes` times to cover the tile
///
/// A chunk that spans several rows feeds as many neighbouring instructions, whose rows then interleave. So every
/// transpose gets wide reads, and needs at most a byte shuffle on the way in.
struct OperandPlan : OperandShape {
  Extent chunk;  // k runs fastest inside it
  Extent block;
  Extent grid;    // of threads
  Extent passes;  // of that grid over the tile, which they may overshoot along the free index

  /// How many neighbouring instructions take turns at the tile's rows, if that is more than share a chunk. A lane then
  /// holds so many consecutive rows of D. Rows are reordered on their way into LDS, so the reads stay as they are.
  int interleave = 1;

  BitRotation to_tile_row() const;
  BitRotation to_lds_row() const { return to_tile_row().inverse(); }

  int chunk_bytes() const { return chunk.area() * lds_element_bytes; }
  Extent written_chunk() const { return direct ? block : chunk; }
  int written_bytes() const { return written_chunk().area() * lds_element_bytes; }
  int padded_free() const { return passes.free * grid.free * block.free; }
  int lds_bytes() const;
  /// Before the swizzle. LDS holds slices of k one after another, and within a slice k runs fastest.
  int lds_offset(Extent place) const;
  int lds_slice_k() const { return k_contiguous ? tile.k : written_chunk().k; }

  /// Where a thread's first block starts, and where any block lies from there.
  Digit thread_free() const;
  Digit thread_k() const;
  Extent block_origin(int block_index) const;
  /// In a streamed operand, from one group of lanes to the next.
  int streamed_group_k() const { return grid.k == 1 ? passes.k * block.k : block.k; }
  Layout write_layout() const;
  /// A far load gives each small element a register of its own.
  int staged_element_bytes() const { return far ? std::max(element_bytes, 4) : element_bytes; }
  int staging_registers() const {
    return passes.area() * block.area() * (far ? 8 * staged_element_bytes() : stored_bits()) / 32;
  }

  /// What a lane holds at once: one chunk, or several if an instruction takes more.
  Extent fragment() const { return {chunk.free, std::max(chunk.k, operand_k)}; }
  int fragment_registers() const { return fragment().area() * lds_element_bytes / 4; }
  Layout read_layout() const;
  /// The LDS offset from which a wave reads for its `instruction`th rows, at a lane's `lane_k`th element.
  int read_origin(int instruction, int lane_k) const;
  /// The row, within its wave, that an instruction's row zero stands for. Its others follow `chunk.free` apart.
  int first_row(int instruction) const;
  /// Likewise in the tile, whose rows LDS may hold in another order. The others follow `spacing` apart.
  int tile_row(int instruction) const;
  int spacing() const { return std::max(chunk.free, interleave); }

  /// The plan as the loads see it, for which weights are bytes.
  OperandPlan as_stored() const;
};

/// What a transposing read gives each lane.
inline constexpr int kTransposingReadBytes = 8;

/// For operands that skip LDS: each of `k_waves` waves loads all rows, for its own part of k. Blocks are then
/// fragments. A wave's lanes take turns at the blocks along k, unless each lane's k `is_in_one_piece`. That lets
/// operands agree whose blocks differ in depth.
std::optional<OperandPlan> plan_streamed_operand(const OperandShape& shape, int k_waves, bool is_in_one_piece);

/// The plan with the fewest instructions and the least waste, if there is any.
std::optional<OperandPlan> plan_operand(const OperandShape& shape);

}  // namespace gemmsmith::amdgpu
