#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "logic/amdgpu/argument_field.hpp"
#include "logic/base/divisor.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/problem.hpp"

namespace gemmsmith::amdgpu {

/// Bit numbers in Arguments::flags.
enum Flag : int {
  kPointerArrays,
  kBiasHasOutputType,
  kScaleAIsVector,
  kScaleBIsVector,
  kConjugateA,
  kConjugateB,
  kWritesPartialSums,  // to the workspace, instead of finishing D; since version 2 the kernel sets it
  kHasTerms,           // since argument version 2: D is more than the bare product
  kHandsOver,          // the K ranges of a tile add up their sums themselves, with no second launch
  kGrouped,            // workgroups find their tiles from `groups`
  // For extended kernels.
  kHasAux,
  kStoresAux,
  kIsGated,
  kHasAmax,
  kHasColumnBiases,
};

/// A group's tiles are taken in bands of at most this many columns of tiles.
inline constexpr int kWidestBand = 8;

/// The argument block of every GEMM and reduction kernel. Libraries that were built earlier read it too, so it only
/// ever grows at the end. Distances count elements, or bytes of 4-bit types, and a null vector is absent.
struct Arguments {
  DeviceAddress a, b, c, d;
  DeviceAddress workspace;
  DeviceAddress bias, scale_a, scale_b, scale_d;
  DeviceAddress alpha_address, beta_address;
  std::array<std::byte, 16> alpha, beta;  // in the compute type, unless their addresses are set
  std::int64_t stride_a, stride_b, stride_c, stride_d, stride_workspace;
  std::uint32_t lda, ldb, ldc, ldd, ld_workspace;
  std::uint32_t m, n, k;
  std::uint32_t splits, k_per_split;
  std::uint32_t flags;
  std::uint32_t activation;

  // From a workgroup's number to its batch, K range and tile. The divisors are doubling ones.
  std::uint32_t die_shift, workgroups_per_die;
  std::uint32_t first_batch, first_workgroup;
  Divisor workgroups_per_batch, tiles_per_matrix, tiles_per_group, group_width, last_group_width;
  std::uint32_t last_group;

  // Since version 2, in which a launch starts at tile `first_workgroup` of batch `first_batch`, its first
  // `whole_tiles` workgroups each take a whole tile, and the others take K ranges of the tiles that follow. It does not
  // read `die_shift` or `workgroups_per_batch`.
  std::uint32_t whole_tiles, split_workgroups_per_die;
  Divisor dies, split_tiles;
  // The reduction cuts each split tile into blocks.
  Divisor blocks_per_tile, blocks_along_m;
  std::uint32_t tile_m, tile_n;
  // The value of an arrival counter that no K range has reached. Each launch draws its own.
  std::uint64_t arrival_key;
  // A workgroup of a persistent kernel adds the stride to its number, and goes on while that is less than `items`.
  std::uint32_t items, item_stride;

  // For extended kernels. `activation` is none where they have one of their own, and `bias` null for a bias along n.
  DeviceAddress column_biases, amax, aux;
  std::int64_t stride_aux;
  std::uint32_t ld_aux;
  std::uint32_t c_type;  // DataType
  std::uint32_t extended_activation;
  float clamp_min, clamp_max;
  std::uint32_t unused;
  // Only with kGrouped.
  DeviceAddress groups;
  std::uint32_t group_count, group_extent, batching;
  /// A stack is a column of a group's tiles.
  Divisor tiles_per_stack;
  std::array<Divisor, kWidestBand> band_widths;              // from 1
  std::int64_t bias_stride, scale_a_stride, scale_b_stride;  // in bytes

  QuantisedOperands quantised;
};
inline constexpr std::size_t kVersion1ArgumentBytes = offsetof(Arguments, whole_tiles);

#define POINTER(name) \
  ArgumentField { #name, offsetof(Arguments, name), sizeof(DeviceAddress), true }
#define VALUE(name) \
  ArgumentField { #name, offsetof(Arguments, name), sizeof(Arguments::name) }
// clang-format off
inline constexpr ArgumentField kArgumentFields[] = {
    POINTER(a), POINTER(b), POINTER(c), POINTER(d), POINTER(workspace),
    POINTER(bias), POINTER(scale_a), POINTER(scale_b), POINTER(scale_d),
    POINTER(alpha_address), POINTER(beta_address), VALUE(alpha), VALUE(beta),
    VALUE(stride_a), VALUE(stride_b), VALUE(stride_c), VALUE(stride_d), VALUE(stride_workspace),
    VALUE(lda), VALUE(ldb), VALUE(ldc), VALUE(ldd), VALUE(ld_workspace),
    VALUE(m), VALUE(n), VALUE(k), VALUE(splits), VALUE(k_per_split), VALUE(flags), VALUE(activation),
    VALUE(die_shift), VALUE(workgroups_per_die), VALUE(first_batch), VALUE(first_workgroup),
    VALUE(workgroups_per_batch), VALUE(tiles_per_matrix), VALUE(tiles_per_group), VALUE(group_width),
    VALUE(last_group_width), VALUE(last_group),
    VALUE(whole_tiles), VALUE(split_workgroups_per_die), VALUE(dies), VALUE(split_tiles),
    VALUE(blocks_per_tile), VALUE(blocks_along_m), VALUE(tile_m), VALUE(tile_n),
    VALUE(arrival_key), VALUE(items), VALUE(item_stride),
    
    {"extended_terms", offsetof(Arguments, column_biases), offsetof(Arguments, unused) + 4 - offsetof(Arguments, column_biases)},
    POINTER(groups), VALUE(group_count), VALUE(group_extent), VALUE(batching), VALUE(tiles_per_stack),
    VALUE(band_widths), VALUE(bias_stride), VALUE(scale_a_stride), VALUE(scale_b_stride), VALUE(quantised),
};
// clang-format on
#undef POINTER
#undef VALUE
static_assert(covers(kArgumentFields, sizeof(Arguments)));

/// Columns of partial sums are padded to this many rows, so that they have no ragged edge.
inline constexpr int kWorkspaceRows = 8;

/// A slot that is handed over starts with a cache line of its own. That of a tile's first has its arrival counter.
inline constexpr int kSlotHeaderBytes = 128;

/// A workgroup of a reduction finishes a block of D. It has this many lanes along each side.
inline constexpr int kReductionSide = 16;

/// The most consecutive rows of D that one lane finishes: 16 bytes of them, if that is no more than kWorkspaceRows.
inline int rows_per_lane(DataType d) { return size_of(d) == 1 ? kWorkspaceRows : 16 / size_of(d); }

}  // namespace gemmsmith::amdgpu
