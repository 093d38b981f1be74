#pragma once

#include <cstdint>

#include "logic/nvidia/wgmma/geometry.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::hopper {

/// How TMA reaches A or B.
enum class Access : std::uint8_t {
  direct,
  own_maps,  // a pointer array: the workspace holds a tensor map for each matrix
  copy,      // unaligned, or in an order that wgmma cannot read: the workspace holds a copy
};

struct OperandAccess {
  Access access = Access::direct;
  /// In the workspace.
  std::int64_t ld_bytes = 0, matrix_bytes = 0;

  bool needs_workspace() const { return access != Access::direct; }
};

/// What must be written to the workspace before TMA can load the operands, and the parts in which that is done.
struct Repacking {
  OperandAccess a, b;
  /// The largest part of the problem that one launch computes.
  std::int64_t m = 0, n = 0, batch = 0;

  bool any() const { return a.needs_workspace() || b.needs_workspace(); }
  std::int64_t offset_b() const { return round_up(a.matrix_bytes * batch, kBestAlignment); }
  std::int64_t bytes() const { return offset_b() + round_up(b.matrix_bytes * batch, kBestAlignment); }
};

Repacking plan_repacking(const Geometry& geometry, const Problem& problem);

/// Whether TMA can reach C, D or aux: it is a strided batch with aligned columns.
bool has_tensor_map(const Problem& problem, const MatrixLayout& matrix, DataType type);
/// Whether C and aux have a type that the kernels of this problem pass through shared memory.
bool has_slot_type_of_c(const Problem& problem);

/// Whether D is a strided batch of a 16-bit type, with aligned columns, and is not transposed.
bool stores_by_tma(const Geometry& geometry, const Problem& problem);
/// The same for a swapped kernel, unless K is split.
bool parks_tiles(const Geometry& geometry, const Problem& problem);

/// Whether TMA can bring C through the ring of stages, in a launch that does not split K.
bool stages_c(const Kernel& kernel, const Problem& problem);

/// TMA fills in zeros far more slowly than it loads, so an edge tile is moved back over its neighbour.
enum class Overlap : std::uint8_t {
  none,
  /// Both tiles store the same bits.
  free,
  /// Where C may be D, no element may be stored twice. The overlap is whole boxes of D, which only one tile stores.
  boxes,
  /// Partial sums in the workspace begin on fragments.
  fragments,
};

/// `is_c_staged` says that a C which is read comes through the ring.
Overlap edge_overlap(const Geometry& geometry, const Problem& problem, bool reads_c, bool is_c_staged,
                     bool in_workspace);

/// What the first row and the first column of a moved tile are multiples of. The leading dimensions count bytes.
Grid overlap_steps(const Geometry& geometry, Overlap overlap, std::int64_t ld_a, std::int64_t ld_b);

/// The sizes that one launch computes.
struct Extents {
  std::int64_t m = 0, n = 0, k = 0, batch = 0;
};

/// How one launch spreads over the GPU.
struct Schedule {
  /// Of a cluster's size.
  std::int64_t tiles_m = 0, tiles_n = 0;
  std::int64_t steps = 0;
  int cluster_splits = 1, workspace_splits = 1;
  int cluster_blocks = 1;
  std::int64_t items = 0;
  std::int64_t clusters = 0;
  std::int64_t partial_sum_bytes = 0;

  int splits() const { return cluster_splits * workspace_splits; }
};

/// The clusters of this many blocks that the GPU holds at once.
std::int64_t resident_clusters(int cluster_blocks, int blocks_per_sm, const Hardware& hardware);

/// K is split within clusters where they all fit the GPU at once, and through the workspace otherwise.
Schedule make_schedule(const Geometry& geometry, int blocks_per_sm, const Extents& extents, int split_k,
                       const Hardware& hardware);

/// The tiles along n that run together, chosen so that the blocks of one wave share the most data.
std::int64_t default_tile_group(const Geometry& geometry, const Schedule& schedule);

}  // namespace gemmsmith::hopper
