#include "generator/nvidia/wgmma/grouped_loader.hpp"

#include <fmt/core.h>

#include "generator/nvidia/wgmma/group_scheduler.hpp"
#include "generator/nvidia/wgmma/scale_loader.hpp"
#include "generator/nvidia/wgmma/staged_c.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::MapUse;
using hopper::OperandGeometry;
using hopper::WgmmaArguments;

/// They take turns at the K steps. A grouped kernel has more stages than that.
int loading_warps(const hopper::Geometry& geometry) { return geometry.scaling == Scaling::none ? 3 : 3 - kScaleWarps; }

/// The loads of one K step into one stage.
class StepLoads {
 public:
  StepLoads(const WgmmaBlock& block, const WorkItem& item, const Value& step, const Value& stage)
      : block_(block),
        geometry_(block.geometry),
        item_(item),
        k_(step * geometry_.tile.k),
        a_{geometry_.a, offsetof(WgmmaArguments, map_a), offsetof(WgmmaArguments, use_a), block.stage_address(stage)},
        b_{geometry_.b, offsetof(WgmmaArguments, map_b), offsetof(WgmmaArguments, use_b),
           a_.target + geometry_.a.bytes()},
        full_(block.full_barrier(stage)) {}

  /// Only as much of B is loaded as the tile is wide.
  void load_columns() const {
    const int piece = geometry_.piece_columns();
    const Value columns = (item_.end_column - item_.column + (piece - 1)) / piece * piece;
    expect(fma(columns, geometry_.b.bytes() / geometry_.tile.n, geometry_.a.bytes()));
    const Value weights = matrix_coordinate(item_.matrix, a_.use);
    if (geometry_.a.k_contiguous) {
      copy(a_, a_.target, {k_ / geometry_.a.packing, item_.row, weights});
    } else {
      copy(a_, a_.target, {item_.row, k_, weights});
    }
    const Value tokens = matrix_coordinate(item_.matrix, b_.use);
    block_.w.for_range(0, columns, piece, [&](const Value& column) {
      copy(b_, fma(column, hopper::kSlabBytes, b_.target), {k_, item_.column + column, tokens});
    });
  }

  /// What lies past the group's end arrives as zeros.
  void load_depth() const {
    expect(geometry_.stage_bytes());
    const auto [skipped, end] = clipped_box(item_.first_k + k_, item_.end_k, geometry_.tile.k);
    copy(a_, a_.target, {item_.row, skipped, end});
    copy(b_, b_.target, {item_.column, skipped, end});
  }

 private:
  struct Operand {
    const OperandGeometry& geometry;
    std::size_t map, use;  // offsets among the arguments
    Value target;
  };

  void expect(const Value& bytes) const {
    block_.w.op("mbarrier.arrive.expect_tx.shared::cta.b64", {"_", at(full_), bytes});
  }

  void copy(const Operand& operand, const Value& target, const std::array<Value, 3>& corner) const {
    Writer& w = block_.w;
    for (int box = 0; box < operand.geometry.boxes(); ++box) {
      const Value coordinates = vector_of({corner[0] + box * operand.geometry.row_elements(), corner[1], corner[2]});
      w.op("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint",
           {at(target, std::int64_t{box} * operand.geometry.box_bytes()),
            fmt::format("[{}, {}]", w.argument_address(operand.map).text(), coordinates.text()), at(full_),
            w.argument(Type::u64, operand.use + offsetof(MapUse, cache_policy))});
    }
  }

  const WgmmaBlock& block_;
  const hopper::Geometry& geometry_;
  const WorkItem& item_;
  Value k_;
  Operand a_, b_;
  Value full_;
};

/// The work of one thread of a loading warp. C follows a tile's last K step through the ring.
void load_tiles(const WgmmaBlock& block, const Value& turn) {
  Writer& w = block.w;
  const Value multiplies = block.multiplies();
  const Value index = w.variable(Type::u32, block.scheduler.first_item());
  const RingPosition ring = block.ring_start(turn);
  const Value step = w.variable(Type::u32, turn);
  w.repeat([&] {
    const WorkItem item = block.scheduler.decode(index);
    const Value steps = select(multiplies, item.steps, 0);
    const Value end = steps + block.argument(offsetof(WgmmaArguments, c_steps));
    const auto load_product = [&] {
      const StepLoads loads(block, item, step, ring.stage);
      block.geometry.cuts_columns() ? loads.load_columns() : loads.load_depth();
    };
    w.loop_while([&] { return step < end; },
                 [&] {
                   block.wait(block.empty_barrier(ring.stage), ring.parity ^ 1);
                   w.when(step < steps, load_product, [&] { load_staged_c(block, item, step - steps, ring.stage); });
                   block.advance(ring, loading_warps(block.geometry));
                   step.set(step + loading_warps(block.geometry));
                 });
    step.set(step - end);
    return block.scheduler.advance(index);
  });
}

}  // namespace

void emit_grouped_loader(const WgmmaBlock& block) {
  Writer& w = block.w;
  const GroupScheduler scheduler(block);
  const int loading = loading_warps(block.geometry);
  const auto find = [&] {
    scheduler.initialise(block.geometry.consumers * hopper::kWarpgroupThreads + loading + 32 * (3 - loading));
    block.initialise_loader_barriers(loader_arrivals(block.geometry));
    block.initialise_consumer_barriers();
    block.await_start(true);
    block.follow_previous_launch();
    scheduler.find_tiles();
  };
  const auto load = [&] {
    const Value turn = block.warp % 4 - 1;
    w.when((turn < 2) & (block.argument(offsetof(WgmmaArguments, knows_operands)) != 0), [&] {
      const Value map = select(turn == 0, offsetof(WgmmaArguments, map_a), offsetof(WgmmaArguments, map_b));
      in_one_lane(w, [&] { w.op("prefetch.tensormap", {at(w.argument_address(0) + map)}); });
    });
    block.await_start();
    block.follow_previous_launch();
    scheduler.exit_if_idle();
    const auto load_operands = [&] { in_one_lane(w, [&] { load_tiles(block, turn); }); };
    if (block.geometry.scaling == Scaling::none) return load_operands();
    w.when(turn < loading, load_operands, [&] { load_block_scales(block, turn - loading); });
  };
  w.when(block.warp % 4 == 0, find, load);
}

std::array<Value, 2> clipped_box(const Value& first, const Value& end, int box_columns) {
  const Value columns = min(end - first, box_columns);
  return {box_columns - columns, first + columns};
}

}  // namespace gemmsmith::ptx
