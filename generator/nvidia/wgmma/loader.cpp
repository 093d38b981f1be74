#include "generator/nvidia/wgmma/loader.hpp"

#include <fmt/core.h>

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

}  // namespace

void emit_prefetcher(const WgmmaBlock& block) {
  Writer& w = block.w;
  w.when(block.argument(offsetof(WgmmaArguments, gemm.k)) != 0, [&] {
    w.op("prefetch.tensormap", {at(w.argument_address(offsetof(WgmmaArguments, map_a)))});
    w.op("prefetch.tensormap", {at(w.argument_address(offsetof(WgmmaArguments, map_b)))});
  });
  const Value most = block.argument(offsetof(WgmmaArguments, prefetch_steps));
  w.when(most != 0, [&] {
    const WorkItem item = block.scheduler.decode(block.scheduler.first_item);
    const OperandLoads a = loads_of_a(block, item);
    const OperandLoads b = loads_of_b(block, item);
    w.for_range(item.first_step, item.first_step + min(item.steps, most), 1, [&](const Value& step) {
      a.prefetch(step);
      b.prefetch(step);
    });
  });
}

int loader_warps(const hopper::Geometry& geometry) {
  // One warp needs about as long for a step as the tensor cores do for 192 columns of a block of rows.
  const int columns = geometry.a.bytes() / (hopper::kBlockRows * hopper::kSlabBytes) * geometry.tile.n;
  // With more warps than stages, one could mistake an earlier lap's signal for its own.
  return std::min({ceil_div(2 * 192, columns), 3, geometry.stages});
}

void emit_loader(const WgmmaBlock& block, const Value& turn) {
  Writer& w = block.w;
  const hopper::Geometry& geometry = block.geometry;
  const int warps = loader_warps(geometry);
  const Value arriving_bytes = block.argument(offsetof(WgmmaArguments, arriving_bytes));
  const RingPosition ring = block.ring_start(turn);
  const Value index = w.variable(Type::u32, block.scheduler.first_item);
  const Value steps_of_others = w.variable(Type::u32, turn);  // before this warp's next
  const Value is_first = w.variable(Type::pred, 1);
  w.loop([&](const Value& done) {
    const WorkItem item = block.scheduler.decode(index);
    const OperandLoads a = loads_of_a(block, item);
    const OperandLoads b = loads_of_b(block, item);
    w.op_if(block.argument(offsetof(WgmmaArguments, knows_operands)) == 0, "griddepcontrol.wait");
    w.op_if(!block.multiplies(), "bra", {done});
    a.acquire_map(item.matrix);
    b.acquire_map(item.matrix);
    const Value step = item.first_step + steps_of_others;
    const Value end = item.first_step + item.steps;
    const auto load_step = [&] {
      const Value stage = block.stage_address(ring.stage);
      const Value full = block.full_barrier(ring.stage);
      block.wait(block.empty_barrier(ring.stage), ring.parity ^ 1);
      w.op("mbarrier.arrive.expect_tx.shared::cta.b64", {"_", at(full), arriving_bytes});
      // As late as can be, so that nothing but the loads is left to do when the launch before ends.
      w.op_if(is_first, "griddepcontrol.wait");
      a.load(step, stage, full);
      b.load(step, stage + geometry.a.bytes(), full);
      w.op_if(is_first, "griddepcontrol.launch_dependents");
      is_first.set(0);
      block.advance(ring, warps);
      step.set(step + warps);
    };
    w.loop_while([&] { return step < end; }, load_step);
    steps_of_others.set(step - end);
    index.set(index + block.scheduler.item_step);
    w.op_if(index >= block.scheduler.items, "bra", {done});
  });
  w.when(is_first, [&] { block.follow_previous_launch(); });
  w.comment("The block must not end before the other blocks' last signals have reached it");
  w.for_range(steps_of_others, select(block.sharers > 1, geometry.stages, 0), warps, [&](const Value&) {
    block.wait(block.empty_barrier(ring.stage), ring.parity ^ 1);
    block.advance(ring, warps);
  });
}

}  // namespace gemmsmith::ptx
