#include <fmt/core.h>

#include "generator/nvidia/family.hpp"
#include "generator/nvidia/simt/output.hpp"
#include "generator/nvidia/streaming/gemm.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx {
namespace streaming {
namespace {

using hopper::StreamingGeometry;

constexpr int kLeastDepth = StreamingGeometry::kLeastDepth;
constexpr int kMostRows = 96, kMostColumns = 32, kMostStages = 8;

int blocks_per_sm(const StreamingGeometry& geometry) {
  const int shared_bytes = geometry.warps() * geometry.ring_bytes() + hopper::kSharedBytesReservedPerBlock;
  return std::min(resident_warps(geometry) / geometry.warps(), hopper::kSharedBytesPerSm / shared_bytes);
}

std::optional<std::string> fault_of(const StreamingGeometry& geometry) {
  const auto is_outside = [](int side, int step, int most) { return side < step || side > most || side % step != 0; };
  const auto [m, n, k] = geometry.tile;
  if (is_outside(m, StreamingGeometry::kFragmentRows, kMostRows))
    return fmt::format("a streaming tile's m must be a multiple of {}, up to {}", StreamingGeometry::kFragmentRows,
                       kMostRows);
  if (is_outside(n, StreamingGeometry::kFragmentColumns, kMostColumns))
    return fmt::format("a streaming tile's n must be a multiple of {}, up to {}", StreamingGeometry::kFragmentColumns,
                       kMostColumns);
  if (resident_warps(geometry) == 0) return "a thread has too few registers for this streaming tile";
  if (const int most = resident_warps(geometry) * StreamingGeometry::kStepDepth; is_outside(k, kLeastDepth, most))
    return fmt::format("this streaming tile's k must be a multiple of {}, up to {}", kLeastDepth, most);
  if (geometry.stages < 2 || geometry.stages > kMostStages)
    return fmt::format("there must be 2 to {} stages", kMostStages);
  if (blocks_per_sm(geometry) == 0)
    return fmt::format("it needs {} bytes of shared memory, which is more than an SM has",
                       geometry.warps() * geometry.ring_bytes());
  return std::nullopt;
}

Kernel describe(const ProblemType& type, const StreamingGeometry& geometry, Features requested) {
  constexpr int kChunkBytes = StreamingGeometry::kChunkBytes;
  Declaration declares = declaration_for(type, requested | kGatedTerms);
  declares.features = declares.features | Features{Feature::column_groups, Feature::counted_groups};
  const std::string parameters = fmt::format("streaming {}", geometry.stages);
  const ProblemType compiled{{type.types.a, type.types.b, DataType::f32}, true, false};
  const Tile& tile = geometry.tile;
  return {.name = kernel_name(type, tile, declares, parameters),
          .type = type,
          .tile = tile,
          .waves = {geometry.warps(), 1},
          .threads = geometry.warps() * simt::kWarpSize,
          .lds_bytes = geometry.warps() * geometry.ring_bytes(),
          .workgroups_per_unit = blocks_per_sm(geometry),
          // Offsets within a tile have 32 bits.
          .predicates = {.alignment_a = kChunkBytes,
                         .alignment_b = kChunkBytes,
                         .rows_multiple_a = kChunkBytes * 8 / bits_of(type.types.a),
                         .max_ld = kMaxExtent / kMostRows},
          .helpers = {simt::reduction_name(DataType::f32, declares.features)},
          .traits = hopper::Traits{.family = hopper::KernelFamily::streaming, .stages = geometry.stages},
          .shared_entry_point =
              kernel_name(compiled, {tile.m, tile.n, StreamingGeometry::kStepDepth}, declares, parameters),
          .declares = declares};
}

/// The m and n of tiles. An SM should get one or a few, so m has fine steps. Libraries have those that won most often
/// on an H100, and more of them for the commonest weights.
std::vector<Grid> shapes_for(const GemmTypes& types, Breadth breadth) {
  std::vector<Grid> shapes;
  if (breadth == Breadth::search) {
    for (int m = StreamingGeometry::kFragmentRows; m <= kMostRows; m += StreamingGeometry::kFragmentRows) {
      for (int n = StreamingGeometry::kFragmentColumns; n <= kMostColumns; n += StreamingGeometry::kFragmentColumns)
        shapes.push_back({m, n});
    }
    return shapes;
  }
  shapes = {{16, 8}, {32, 8}, {48, 8}, {16, 16}, {32, 16}, {48, 16}, {32, 24}, {32, 32}, {48, 32}};
  if (types.a == DataType::i4) shapes.insert(shapes.end(), {{64, 8}, {80, 8}, {64, 16}, {80, 16}, {64, 32}});
  return shapes;
}

class StreamingGenerator final : public FamilyGenerator {
 public:
  bool supports(const GemmTypes& types) const override { return types.widens_weights(); }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    const ProblemType& type = request.type;
    if (!request.tile || !type.trans_a || type.trans_b || request.aligned == false)
      return Rejection{"a streaming kernel takes aligned operands in TN, and needs a tile"};
    if (request.swapped == true || request.cluster.value_or(Grid{}).count() != 1)
      return Rejection{"only wgmma kernels are swapped or form clusters"};
    const StreamingGeometry geometry{type.types, *request.tile, request.stages.value_or(2)};
    if (const auto fault = fault_of(geometry)) return Rejection{*fault};
    return describe(type, geometry, request.features);
  }

  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    std::vector<Kernel> kernels;
    for (const auto [m, n] : shapes_for(type.types, breadth)) {
      for (int k = kLeastDepth; const Planned<Kernel> kernel = plan({.type = type, .tile = Tile{m, n, k}});
           k += kLeastDepth)
        kernels.push_back(*kernel);
    }
    return kernels;
  }

  Planned<Source> emit(const Kernel& kernel) const override {
    const StreamingGeometry geometry(kernel);
    return Source{kernel.entry_point(), gemm_text(kernel.entry_point(), geometry, kernel.declares.features)};
  }
  std::optional<Source> emit_helper(const std::string& /*entry_point*/) const override { return std::nullopt; }
};

}  // namespace
}  // namespace streaming

const FamilyGenerator& streaming_generator() {
  static const streaming::StreamingGenerator generator;
  return generator;
}

}  // namespace gemmsmith::ptx
