#include "generator/nvidia/wgmma/tma_loader.hpp"

#include <fmt/core.h>

#include <utility>

#include "generator/nvidia/wgmma/scale_loader.hpp"
#include "generator/nvidia/wgmma/staged_c.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::MapUse;
using hopper::WgmmaArguments;

/// Where an operand's parts lie in the argument block.
struct OperandOffsets {
  std::size_t use, map;
};

/// A block's part in loading an operand.
struct LoadShare {
  Value start;           // along m or n
  Value turn;            // among the tiles that need the same data
  Value place;           // among the sharers in the cluster
  Value first_receiver;  // the rank of the first of them
};

/// The loads of A or B for one work item.
class OperandLoads {
 public:
  OperandLoads(Writer& w, const hopper::OperandGeometry& geometry, const OperandOffsets& offsets, const Value& matrix,
               const LoadShare& share)
      : w_(w),
        geometry_(geometry),
        use_(offsets.use),
        map_(w.argument_address(offsets.map)),
        matrix_(matrix_coordinate(matrix, offsets.use)),
        share_(share),
        first_row_(min(share.place * use(offsetof(MapUse, share_rows)), use(offsetof(MapUse, last_share_row)))) {}

  /// Turns to the matrix's own tensor map, if the launch before has written one.
  void acquire_map(const Value& matrix) const {
    const Value own_maps = w_.argument(Type::u64, use_ + offsetof(MapUse, own_maps));
    w_.when(own_maps != 0, [&] {
      map_.set(own_maps + wide_product(matrix, sizeof(hopper::EncodedTensorMap)));
      w_.op("fence.proxy.tensormap::generic.acquire.gpu", {at(map_), sizeof(hopper::EncodedTensorMap)});
    });
  }

  /// Asks L2 for the step's data, if it is this tile's turn.
  void prefetch(const Value& step) const {
    w_.when(((step ^ share_.turn) & use(offsetof(MapUse, turn_mask))) == 0, [&] {
      for (int box = 0; box < geometry_.boxes(); ++box) {
        w_.op("cp.async.bulk.prefetch.tensor.3d.L2.global.L2::cache_hint", {source(box, step), policy()});
      }
    });
  }

  void load(const Value& step, const Value& destination, const Value& barrier) const {
    constexpr std::string_view kCopy = "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes";
    const Value share = fma(first_row_, geometry_.row_bytes(), destination);
    const auto copy = [&](const std::string& variant, const std::string& receivers) {
      for (int box = 0; box < geometry_.boxes(); ++box) {
        w_.op(fmt::format("{}{}.L2::cache_hint", kCopy, variant),
              {at(share, std::int64_t{box} * geometry_.box_bytes()), source(box, step), at(barrier).text() + receivers,
               policy()});
      }
    };
    const Value receivers = use(offsetof(MapUse, receivers));
    const Value mask = w_.compute(Type::b16, "cvt.u16.u32", {receivers << share_.first_receiver});
    w_.when(receivers == 1, [&] { copy("", ""); }, [&] { copy(".multicast::cluster", ", " + mask.text()); });
  }

 private:
  Value use(std::size_t field) const { return w_.argument(Type::u32, use_ + field); }
  Value policy() const { return w_.argument(Type::u64, use_ + offsetof(MapUse, cache_policy)); }

  Value source(int box, const Value& step) const {
    const Value k = step * geometry_.depth;
    const Value inner = (geometry_.k_contiguous ? k : share_.start) + box * geometry_.row_elements();
    const Value outer = (geometry_.k_contiguous ? share_.start : k) + first_row_;
    return fmt::format("[{}, {}]", map_.text(), vector_of({inner, outer, matrix_}).text());
  }

  Writer& w_;
  hopper::OperandGeometry geometry_;
  std::size_t use_;
  Value map_, matrix_;
  LoadShare share_;
  Value first_row_;
};

OperandLoads loads_of_a(const WgmmaBlock& block, const WorkItem& item) {
  const LoadShare share{item.row, item.tile_n, block.member_n, block.rank - block.member + block.member_m};
  return {block.w,
          block.geometry.a,
          {offsetof(WgmmaArguments, use_a), offsetof(WgmmaArguments, map_a)},
          item.matrix,
          share};
}

OperandLoads loads_of_b(const WgmmaBlock& block, const WorkItem& item) {
  const LoadShare share{item.column, item.tile_m, block.member_m, block.rank - block.member_m};
  return {block.w,
          block.geometry.b,
          {offsetof(WgmmaArguments, use_b), offsetof(WgmmaArguments, map_b)},
          item.matrix,
          share};
}

/// The loads of one work item.
struct ItemLoads {
  ItemLoads(const WgmmaBlock& owner, const Value& index)
      : block(owner), item(block.scheduler.decode(index)), a(loads_of_a(block, item)), b(loads_of_b(block, item)) {}

  void load(const Value& step, const Value& stage) const {
    const Value address = block.stage_address(stage);
    const Value full = block.full_barrier(stage);
    block.w.op("mbarrier.arrive.expect_tx.shared::cta.b64",
               {"_", at(full), block.argument(offsetof(WgmmaArguments, arriving_bytes))});
    a.load(step, address, full);
    b.load(step, address + block.geometry.a.bytes(), full);
  }

  void prefetch(const Value& step) const {
    a.prefetch(step);
    b.prefetch(step);
  }

  const WgmmaBlock& block;
  WorkItem item;
  OperandLoads a, b;
};

Value knows_operands(const WgmmaBlock& block) { return block.argument(offsetof(WgmmaArguments, knows_operands)) != 0; }

/// The steps of the block's first item that `fill_ring` loads.
Value first_lap(const WgmmaBlock& block, const WorkItem& item) {
  return select(knows_operands(block), min(item.steps, block.geometry.stages), 0);
}

/// A lone launch is idle until its first data arrives. So one warp goes straight to the first lap's loads, in code that
/// waits for no other warp of the block and that ptxas can keep in uniform registers.
void fill_ring(const WgmmaBlock& block) {
  Writer& w = block.w;
  block.initialise_loader_barriers(loader_arrivals(block.geometry));
  block.announce_start();
  const ItemLoads loads(block, block.scheduler.first_item());
  const Value steps = first_lap(block, loads.item);
  block.await_start(true);
  w.op("griddepcontrol.wait");
  in_one_lane(w, [&] {
    w.op("mbarrier.arrive.shared::cta.b64", {"_", at(block.shared, block.geometry.started_barrier_offset())});
    w.for_range(0, steps, 1, [&](const Value& stage) {
      // Weights are widened hardly faster than they arrive, so the first ones should not queue behind all the others.
      if (block.geometry.scaling == Scaling::weights)
        w.when(stage >= 2, [&] { block.wait(block.full_barrier(stage - 2), 0); });
      loads.load(loads.item.first_step + stage, stage);
    });
  });
  w.op("griddepcontrol.launch_dependents");
}

/// Asks L2 for further steps while the launch before is still running. L2 is coherent, so that is safe.
void prefetch_first_steps(const WgmmaBlock& block) {
  Writer& w = block.w;
  const ItemLoads loads(block, block.scheduler.first_item());
  const Value end =
      loads.item.first_step + min(loads.item.steps, block.argument(offsetof(WgmmaArguments, prefetch_steps)));
  const Value step = loads.item.first_step + 1;
  const auto is_useful = [&] {
    const Value barrier = at(block.shared, block.geometry.started_barrier_offset());
    return (step < end) & !w.compute(Type::pred, "mbarrier.test_wait.parity.shared::cta.b64", {barrier, 0});
  };
  w.loop_while(is_useful, [&] {
    loads.prefetch(step);
    step.set(step + 1);
  });
}

/// The warps that take turns at the K steps: several where the tensor cores would outrun one.
int loader_warps(const hopper::Geometry& geometry) {
  if (geometry.scaling != Scaling::none) return 3 - kScaleWarps;
  // One warp needs about as long for a step as the tensor cores do for 192 columns of a block of rows.
  const int columns = geometry.a.bytes() / (hopper::kBlockRows * hopper::kSlabBytes) * geometry.tile.n;
  // With more warps than stages, one could mistake an earlier lap's signal for its own.
  return std::min({ceil_div(2 * 192, columns), 3, geometry.stages});
}

/// The work of one thread of each of those warps, from where `fill_ring` stops.
void keep_ring_full(const WgmmaBlock& block, const Value& turn) {
  Writer& w = block.w;
  const int warps = loader_warps(block.geometry);
  const Value index = w.variable(Type::u32, block.scheduler.first_item());
  const Value filled = first_lap(block, block.scheduler.decode(index));
  const Value steps_of_others = filled + turn;  // before this warp's next
  const RingPosition ring = block.ring_start(turn);
  block.advance(ring, filled);
  block.follow_previous_launch();
  w.when(block.multiplies(), [&] {
    w.repeat([&] {
      const ItemLoads loads(block, index);
      const WorkItem& item = loads.item;
      loads.a.acquire_map(item.matrix);
      loads.b.acquire_map(item.matrix);
      const Value step = item.first_step + steps_of_others;
      const auto load_until = [&](const Value& end, const Writer::Block& load) {
        w.loop_while([&] { return step < end; },
                     [&] {
                       block.wait(block.empty_barrier(ring.stage), ring.parity ^ 1);
                       load();
                       block.advance(ring, warps);
                       step.set(step + warps);
                     });
      };
      Value end = item.first_step + item.steps;
      load_until(end, [&] {
        loads.load(step, ring.stage);
        if (can_stage_c(block)) prefetch_staged_c(block, item, end - step);
      });
      if (can_stage_c(block)) {
        const Value first_of_c = std::exchange(end, end + block.argument(offsetof(WgmmaArguments, c_steps)));
        load_until(end, [&] { load_staged_c(block, item, step - first_of_c, ring.stage); });
      }
      steps_of_others.set(step - end);
      return block.scheduler.advance(index);
    });
  });
  w.comment("The block must not end before the other blocks' last signals have reached it");
  w.for_range(steps_of_others, select(block.sharers > 1, block.geometry.stages, 0), warps, [&](const Value&) {
    block.wait(block.empty_barrier(ring.stage), ring.parity ^ 1);
    block.advance(ring, warps);
  });
}

}  // namespace

void emit_tma_loader(const WgmmaBlock& block) {
  Writer& w = block.w;
  const auto others = [&] {
    const Value turn = block.warp % 4 - 1;
    // Each warp fetches one of the maps of A, B and C.
    w.when(knows_operands(block) & ((turn < 2) | (block.argument(offsetof(WgmmaArguments, c_steps)) != 0)), [&] {
      const Value offset =
          select(turn < 2, fma(turn, sizeof(hopper::EncodedTensorMap), offsetof(WgmmaArguments, map_a)),
                 offsetof(WgmmaArguments, map_c));
      in_one_lane(w, [&] { w.op("prefetch.tensormap", {at(w.argument_address(0) + offset)}); });
    });
    w.when(turn == 2, [&] { block.initialise_consumer_barriers(); });
    block.announce_start();
    block.await_start();
    w.when(turn == 2, [&] { in_one_lane(w, [&] { prefetch_first_steps(block); }); });
    w.op("bar.warp.sync", {"0xffffffff"});
    w.when(
        turn < loader_warps(block.geometry), [&] { in_one_lane(w, [&] { keep_ring_full(block, turn); }); },
        [&] {
          block.follow_previous_launch();
          if (block.geometry.scaling != Scaling::none) load_block_scales(block, turn - loader_warps(block.geometry));
        });
  };
  w.when(block.warp % 4 == 0, [&] { fill_ring(block); }, others);
}

}  // namespace gemmsmith::ptx
