#include <fmt/core.h>

#include <bit>

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/family.hpp"
#include "generator/nvidia/wgmma/block.hpp"
#include "generator/nvidia/wgmma/grouped_proposals.hpp"
#include "generator/nvidia/wgmma/kernels.hpp"
#include "generator/nvidia/wgmma/main_loop.hpp"
#include "generator/nvidia/wgmma/proposals.hpp"
#include "logic/gemm/matrix_sums.hpp"
#include "logic/nvidia/tensor_map.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::Geometry;
using hopper::kBlockRows;
using hopper::kSlabBytes;

constexpr int kMostStages = 32;

/// The system keeps 1 KiB for each block.
int shared_bytes_per_block(int blocks_per_sm) { return 228 * 1024 / blocks_per_sm - 1024; }

/// What a consumer thread needs: its accumulators, and room for the larger of the epilogue and an 8-bit float product.
/// The allowances for addresses, counters and barriers are not derived: they are what ptxas 13.0 needs to assemble the
/// widest tiles without a spill, which `wgmma_test` checks.
int registers_needed(const Geometry& geometry, DataType input) {
  constexpr int kEpilogueAllowance = 36;
  constexpr int kMainLoopAllowance = 32;
  // A thread's share of one subtile, in f32 and again as 16-bit pairs.
  const int subtile = geometry.subtile_columns() / 2 + geometry.subtile_columns() / 4;
  // A factor and a bias for each of the thread's two rows in each block of rows.
  const int row_terms = 4 * geometry.blocks_per_consumer();
  const int product = WgmmaMainLoop::working_registers(geometry, input) + kMainLoopAllowance;
  const int fragments_of_a =
      geometry.a_is_in_registers() ? geometry.blocks_per_consumer() * geometry.tile.k / 2 + 8 + kMainLoopAllowance : 0;
  return geometry.accumulators_per_thread() +
         std::max({kEpilogueAllowance + subtile + row_terms, product, fragments_of_a});
}

int default_consumers(const Tile& tile) {
  const int row_blocks = tile.m / kBlockRows;
  if (row_blocks == 3) return 3;
  return row_blocks % 2 == 0 ? 2 : 1;
}

std::optional<std::string> tile_fault(const Tile& tile, int consumers, DataType input) {
  const int slab = kSlabBytes / size_of(input);
  if (tile.m < kBlockRows || tile.m > 256 || tile.m % kBlockRows != 0)
    return "the tile's m must be 64, 128, 192 or 256";
  if (tile.n < 8 || tile.n > 256 || tile.n % 8 != 0) return "the tile's n must be a multiple of 8, up to 256";
  if (is_integer(input) && tile.n > 32 && tile.n % 16 != 0) return "an i8 tile's n above 32 must be a multiple of 16";
  if (tile.k < slab || tile.k > 256 || tile.k % slab != 0) {
    return fmt::format("the tile's k must be a multiple of {}, up to 256", slab);
  }
  if (consumers < 1 || consumers > 3 || tile.m % (consumers * kBlockRows) != 0) {
    return "one to three warpgroups must share the tile's m in multiples of 64";
  }
  return std::nullopt;
}

std::optional<std::string> geometry_fault(const Geometry& geometry, DataType input) {
  if (geometry.scaling == Scaling::weights && !std::has_single_bit(as_word(geometry.tile.k)))
    return "a tile of weights must be a power of two deep";
  if (geometry.scaling == Scaling::products && geometry.tile.n % 16 != 0)
    return "with block scales, the tile's n must be a multiple of 16";
  if (geometry.b.row_bytes() < 32) return "with B transposed, the tile's n must be a multiple of 16";
  if (geometry.realigns && geometry.cluster.count() > 1) return "only kernels for aligned operands form clusters";
  if (geometry.realigns && (geometry.b.row_bytes() < kSlabBytes || geometry.tile.n % 16 != 0)) {
    return "for operands that are not aligned, the tile's n must be a multiple of 16, or of 64 with B transposed";
  }
  if (geometry.grouped && (geometry.realigns || geometry.cluster.count() > 1 || geometry.stages < 3))
    return "a kernel for groups takes aligned operands, forms no cluster, and has 3 stages or more";
  if (geometry.realigns && geometry.stages < 3)
    return "for operands that are not aligned, there must be 3 stages or more";
  const int available = RegisterBudget(input, geometry, 1).consumer;
  if (const int needed = registers_needed(geometry, input); needed > available) {
    return fmt::format("a thread needs {} registers, and has {}", needed, available);
  }
  if (geometry.stages < 2 || geometry.stages > kMostStages) {
    return fmt::format("there must be 2 to {} stages", kMostStages);
  }
  if (geometry.shared_bytes() > shared_bytes_per_block(1)) {
    return fmt::format("it needs {} bytes of shared memory, and a block has {}", geometry.shared_bytes(),
                       shared_bytes_per_block(1));
  }
  return std::nullopt;
}

int blocks_per_sm(const Geometry& geometry, DataType input) {
  const RegisterBudget halved(input, geometry, 2);
  // ptxas wants room for one instruction among the registers at launch, whatever the consumers get later.
  const int one_instruction = geometry.tile.n / 2 + 26;
  const bool two_fit = (!geometry.realigns || geometry.consumers == 1) &&
                       geometry.shared_bytes() <= shared_bytes_per_block(2) &&
                       registers_needed(geometry, input) <= halved.consumer && one_instruction <= halved.at_launch;
  return two_fit ? 2 : 1;
}

std::string repack_name() { return helper_name(hopper::kRepackHelper, {hopper::Traits::kNewestArgumentVersion}); }

std::string reduction_name(DataType accumulator, Features of_kernel) {
  return helper_name(fmt::format("{}_{}", hopper::kReduceHelper, name(accumulator)),
                     declaration_of_reduction(accumulator, of_kernel));
}

Kernel describe_wgmma_kernel(const ProblemType& type, const Geometry& geometry, Features requested) {
  const hopper::Traits traits{.family = hopper::KernelFamily::wgmma,
                              .stages = geometry.stages,
                              .cluster_m = geometry.cluster.m,
                              .cluster_n = geometry.cluster.n,
                              .store_slots = geometry.store_slots,
                              .realigns = geometry.realigns};
  const std::string parameters =
      fmt::format("wgmma {} {}{}", geometry.consumers, traits.stages, geometry.realigns ? " realigning" : "");
  // D's type and the cluster are arguments, and an operand in an order that wgmma cannot read is repacked.
  const ProblemType compiled{{type.types.a, type.types.b, output_types(type.types).front()},
                             geometry.a.k_contiguous,
                             !geometry.b.k_contiguous};
  Declaration declares = declaration_for(type, requested);
  if (geometry.scaling == Scaling::products) declares.features = declares.features | Features{Feature::line_scales_a};
  if (geometry.grouped) declares.features = (declares.features - Features{Feature::pointer_arrays}) | group_forms(type);
  const int alignment = geometry.grouped ? hopper::kTmaAlignment : 1;
  const Declaration of_code{declares.argument_version, declares.features - Features{Feature::bias_gradient}};
  Kernel kernel{.name = kernel_name(type, geometry.tile, declares,
                                    fmt::format("{} {}x{}", parameters, traits.cluster_m, traits.cluster_n)),
                .type = type,
                .tile = geometry.tile,
                .waves = {geometry.consumers, 1},
                .threads = (geometry.consumers + 1) * hopper::kWarpgroupThreads,
                .lds_bytes = geometry.shared_bytes(),
                .workgroups_per_unit = blocks_per_sm(geometry, type.types.b),
                // Realigning reads the whole 16 bytes in which a column begins, and those must belong to the tensor.
                .predicates = {.alignment_a = alignment,
                               .alignment_b = alignment,
                               .start_alignment = geometry.realigns ? hopper::kTmaAlignment : 1},
                .helpers = {repack_name(), reduction_name(type.types.compute(), declares.features)},
                .traits = traits,
                .shared_entry_point = kernel_name(compiled, geometry.tile, of_code, parameters),
                .declares = declares};
  add_sum_helper(kernel);
  return kernel;
}

class WgmmaGenerator final : public FamilyGenerator {
 public:
  bool supports(const GemmTypes& types) const override { return size_of(types.a) <= 2 || types.a == DataType::xf32; }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    return request.swapped == true ? plan_swapped(request) : plan_as_computed(request, false);
  }

  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    std::vector<Kernel> kernels;
    for (const KernelRequest& request : wgmma_proposals(type, breadth)) {
      if (Planned<Kernel> kernel = plan(request)) kernels.push_back(std::move(*kernel));
    }
    return kernels;
  }

  Planned<Source> emit(const Kernel& kernel) const override { return emit_wgmma_gemm(kernel); }

  std::optional<Source> emit_helper(const std::string& entry_point) const override {
    if (entry_point == repack_name()) return emit_repack(entry_point);
    for (const DataType accumulator : {DataType::f32, DataType::i32}) {
      for (const Features terms : {Features{}, kExtendedTerms}) {
        if (entry_point == reduction_name(accumulator, terms))
          return emit_fragment_reduction(entry_point, accumulator, terms_of_reduction(accumulator, terms));
      }
    }
    return std::nullopt;
  }

 private:
  static Planned<Kernel> plan_as_computed(const KernelRequest& request, bool is_swapped) {
    const DataType input = request.type.types.b;
    if (request.type.types.widens_weights() &&
        (!request.type.trans_a || request.type.trans_b || request.aligned == false))
      return Rejection{"wgmma takes weights only in TN, and loads them by TMA"};
    const bool realigns = request.aligned == false;
    if (realigns && (size_of(input) != 2 || !request.tile)) {
      return Rejection{"wgmma takes operands that are not aligned only in 16-bit types, and with a given tile"};
    }
    if (!group_forms(request.type).includes(request.features & kGroupFeatures)) {
      return Rejection{"wgmma takes groups of columns in TN and 16-bit NN, and groups along k in 16-bit NT"};
    }
    Tile tile = request.tile.value_or(size_of(request.type.types.a) < 2 && input != DataType::i8 ? Tile{256, 128}
                                                                                                 : Tile{128, 256});
    if (tile.k == 0) tile.k = kSlabBytes / size_of(input);
    // Warpgroups always span the tile's width, so an arrangement along n says nothing.
    const int consumers = request.waves && request.waves->n == 1 ? request.waves->m : default_consumers(tile);
    const Grid cluster = request.cluster.value_or(Grid{});
    if (auto fault = tile_fault(tile, consumers, input)) return Rejection{*fault};
    if (!hopper::is_cluster(cluster.m, cluster.n)) {
      return Rejection{"a cluster's sides must be 1, 2 or 4, with at most 8 blocks in all"};
    }

    Geometry geometry(request.type, tile, consumers,
                      {.stages = request.stages.value_or(12),
                       .cluster_m = cluster.m,
                       .cluster_n = cluster.n,
                       .store_slots = 2,
                       .realigns = realigns},
                      (request.features - kScaleFeatures) | declared_scales(request.type.types, request.features));
    while (!request.stages && geometry.stages > 2 && geometry.shared_bytes() > shared_bytes_per_block(1)) {
      --geometry.stages;
    }
    if (auto fault = geometry_fault(geometry, input)) return Rejection{*fault};
    const bool may_park = is_swapped && geometry.scaling == Scaling::products;
    for (const int slots : {4, may_park ? geometry.slots_to_park() : 0}) {
      Geometry roomier = geometry;
      roomier.store_slots = std::max(geometry.store_slots, slots);
      if (roomier.shared_bytes() <= shared_bytes_per_block(blocks_per_sm(geometry, input))) geometry = roomier;
    }
    return describe_wgmma_kernel(request.type, geometry, request.features);
  }

  /// It shares the code of a kernel for the swapped problem.
  static Planned<Kernel> plan_swapped(const KernelRequest& request) {
    using hopper::swapped;
    const Features scales = declared_scales(request.type.types, request.features) &
                            Features{Feature::block_scales, Feature::strided_scales};
    if (!(scales.empty() ? hopper::can_swap : hopper::can_swap_block_scales)(request.type.types) ||
        request.aligned == false || !scales.includes(request.features)) {
      return Rejection{
          "swapped kernels have no epilogue, and take aligned f16, bf16 or xf32 with a D as wide, or fp8 with 128x128 "
          "scales for A"};
    }
    Planned<Kernel> kernel = plan_as_computed(ptx::swapped(request), true);
    if (!kernel) return Rejection{"with m and n swapped, " + kernel.error()};

    auto& traits = std::get<hopper::Traits>(kernel->traits);
    traits.swapped = true;
    std::swap(traits.cluster_m, traits.cluster_n);
    kernel->type = request.type;
    kernel->tile = swapped(kernel->tile);
    kernel->waves = swapped(kernel->waves);
    kernel->predicates.alignment_d = hopper::kChunkBytes;
    if (!Geometry(*kernel).can_transpose_d()) return Rejection{"a swapped tile's m must be at least 32"};
    kernel->declares.features = scales;
    if (!scales.empty())
      kernel->shared_entry_point = helper_name(kernel->shared_entry_point + "_swapped", kernel->declares);
    kernel->name = kernel_name(kernel->type, kernel->tile, kernel->declares, "swapped " + kernel->name);
    return kernel;
  }
};

}  // namespace

const FamilyGenerator& wgmma_generator() {
  static const WgmmaGenerator generator;
  return generator;
}

}  // namespace gemmsmith::ptx
