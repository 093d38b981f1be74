#include "generator/nvidia/wgmma/scale_loader.hpp"

#include "generator/nvidia/widening.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::WgmmaArguments;

constexpr int kLanes = 32;

/// A thread's four columns of two neighbouring fragments are neighbours.
Value place_of_column_scale(const Value& column) {
  return ((column & ~14U) | ((column & 6) << 1) | ((column & 8) >> 2)) * sizeof(float);
}

Value last_of(const WgmmaBlock& block, std::size_t extent) { return block.argument(extent) - 1; }

/// Copies the f32 scales of one work item. Lines and blocks beyond an operand get those of its last.
class ProductScales {
 public:
  ProductScales(const WgmmaBlock& block, const WorkItem& item)
      : block_(block),
        sides_{side(offsetof(WgmmaArguments, quantised.a), item, item.row, offsetof(WgmmaArguments, gemm.m),
                    block.geometry.tile.m, place_of_row_scale(lane())),
               side(offsetof(WgmmaArguments, quantised.b), item, item.column, offsetof(WgmmaArguments, gemm.n),
                    block.geometry.tile.n, place_of_column_scale(lane()) + 4 * block.geometry.tile.m)} {}

  void load(const Value& step, const Value& target, const Value& full_barrier) const {
    Writer& w = block_.w;
    const hopper::Geometry& geometry = block_.geometry;
    for (int slab = 0; slab < geometry.b.boxes(); ++slab) {
      const Value k =
          min(fma(step, geometry.tile.k, slab * kProductBlockDepth), last_of(block_, offsetof(WgmmaArguments, gemm.k)));
      for (const auto& [source, first, lines, place, offsets] : sides_) {
        const Value scales = first + source.depth_offset(k);
        for (int line = 0; const Value& offset : offsets) {
          w.op_if(lane() < std::min(lines - line, kLanes), "cp.async.ca.shared.global",
                  {at(target + place, slab * geometry.scale_slab_bytes() + 4 * line), at(scales + offset), 4});
          line += kLanes;
        }
      }
    }
    w.op("cp.async.mbarrier.arrive.noinc.shared::cta.b64", {at(full_barrier)});
  }

 private:
  struct Side {
    ScaleSource source;
    Value first;
    int lines;
    Value place;
    std::vector<Value> offsets;  // of the lane's lines
  };

  Value lane() const { return block_.thread % kLanes; }

  Side side(std::size_t operand, const WorkItem& item, const Value& first_line, std::size_t extent, int lines,
            const Value& place) const {
    const ScaleSource source(block_.w, operand, item.matrix);
    Side side{source, source.first_scale(), lines, place};
    for (int line = 0; line < lines; line += kLanes)
      side.offsets.push_back(source.line_offset(min(first_line + lane() + line, last_of(block_, extent))));
    return side;
  }

  const WgmmaBlock& block_;
  std::array<Side, 2> sides_;
};

/// Turns the scales and offsets of one work item's weights into their terms. Each lane has the same rows in every step.
class WeightScales {
 public:
  WeightScales(const WgmmaBlock& block, const WorkItem& item)
      : block_(block),
        source_(block.w, offsetof(WgmmaArguments, quantised.a), item.matrix),
        place_(place_of_row_scale(block.thread % kLanes)) {
    for (int row = 0; row < block.geometry.tile.m; row += kLanes)
      rows_.push_back(source_.line_block(
          min(item.row + block.thread % kLanes + row, last_of(block, offsetof(WgmmaArguments, gemm.m)))));
  }

  void load(const Value& step, const Value& target, const Value& full_barrier) const {
    Writer& w = block_.w;
    const GemmTypes& types = block_.types;
    const Tile& tile = block_.geometry.tile;
    const bool is_mx = types.a == DataType::e2m1;
    const DataType scale_type = weight_scale_type(types);
    // The loads of this many blocks are in flight together: all of a step, if they have the usual depth.
    const int together = std::clamp(tile.k / (is_mx ? kMxDepth : 128), 1, std::max((is_mx ? 512 : 256) / tile.m, 1));
    const Value blocks = max(tile.k >> source_.depth_shift(), 1);
    w.for_range(0, blocks, together, [&](const Value& first) {
      std::vector<ScaleSource::Bits> loaded;
      for (int index = 0; index < together; ++index) {
        const Value k = step * tile.k + (min(first + index, blocks - 1) << source_.depth_shift());
        const Value along_k = source_.depth_offset(min(k, last_of(block_, offsetof(WgmmaArguments, gemm.k))));
        for (const Value& row : rows_)
          source_.load(loaded.emplace_back(source_.neutral(scale_type)), scale_type, types.a == DataType::i4, along_k,
                       row);
      }
      const Value slab = fma(first, block_.geometry.scale_slab_bytes(), target + place_);
      for (int index = 0; const ScaleSource::Bits& bits : loaded) {
        const int rows = static_cast<int>(rows_.size());
        w.op("st.shared.b32", {at(slab, index / rows * block_.geometry.scale_slab_bytes() + index % rows * 4 * kLanes),
                               weight_terms(types, bits)});
        ++index;
      }
    });
    w.op("mbarrier.arrive.shared::cta.b64", {"_", at(full_barrier)});
  }

 private:
  const WgmmaBlock& block_;
  ScaleSource source_;
  Value place_;
  std::vector<Value> rows_;  // their blocks
};

template <class Scales>
void load_for_items(const WgmmaBlock& block, const Value& turn) {
  Writer& w = block.w;
  const Value multiplies = block.multiplies();
  const Value index = w.variable(Type::u32, block.scheduler.first_item());
  const RingPosition ring = block.ring_start(turn);
  const Value step = w.variable(Type::u32, turn);
  w.repeat([&] {
    const WorkItem item = block.scheduler.decode(index);
    const Scales scales(block, item);
    const Value steps = select(multiplies, item.steps, 0);
    // The stages that bring C need the arrivals too.
    const Value end = steps + block.argument(offsetof(WgmmaArguments, c_steps));
    w.loop_while([&] { return step < end; },
                 [&] {
                   block.wait(block.empty_barrier(ring.stage), ring.parity ^ 1);
                   const Value full = block.full_barrier(ring.stage);
                   w.when(
                       step < steps,
                       [&] { scales.load(item.first_step + step, block.scales_address(ring.stage), full); },
                       [&] { w.op("mbarrier.arrive.shared::cta.b64", {"_", at(full)}); });
                   block.advance(ring, kScaleWarps);
                   step.set(step + kScaleWarps);
                 });
    step.set(step - end);
    return block.scheduler.advance(index);
  });
}

}  // namespace

int loader_arrivals(const hopper::Geometry& geometry) { return geometry.scaling == Scaling::none ? 1 : 1 + kLanes; }

Value place_of_row_scale(const Value& row) {
  return ((row & ~15U) | ((row & 7) << 1) | ((row & 8) >> 3)) * sizeof(float);
}

void prefetch_first_scales(const WgmmaBlock& block, const WorkItem& item) {
  if (block.geometry.scaling != Scaling::weights) return;
  const Tile& tile = block.geometry.tile;
  const ScaleSource source(block.w, offsetof(WgmmaArguments, quantised.a), item.matrix);
  const auto prefetch = [&](const Value& row, const Value& k) {
    source.prefetch(
        source.depth_offset(min(fma(item.first_step, tile.k, k), last_of(block, offsetof(WgmmaArguments, gemm.k)))) +
        source.line_offset(min(item.row + row, last_of(block, offsetof(WgmmaArguments, gemm.m)))));
  };
  // A sector holds those of 16 rows or of 16 blocks, in the two usual orders.
  constexpr int kSector = 16, kBlock = 128;
  prefetch(block.thread % (tile.m / kSector) * kSector,
           min(block.thread / (tile.m / kSector) * kBlock, item.steps * tile.k));
  prefetch(block.thread % tile.m, block.thread / tile.m * (kSector * kBlock));
}

void load_block_scales(const WgmmaBlock& block, const Value& turn) {
  if (block.geometry.scaling == Scaling::weights) return load_for_items<WeightScales>(block, turn);
  load_for_items<ProductScales>(block, turn);
  block.w.op("cp.async.wait_all");
}

}  // namespace gemmsmith::ptx
