#include "generator/nvidia/wgmma/consumer.hpp"
#include "generator/nvidia/wgmma/kernels.hpp"
#include "generator/nvidia/wgmma/loader.hpp"

namespace gemmsmith::ptx {
namespace {

void initialise_barriers(const WgmmaBlock& block) {
  Writer& w = block.w;
  const hopper::Geometry& geometry = block.geometry;
  const Value reading_warps = block.sharers * (4 * geometry.consumers);
  w.when(block.warp == 0, [&] {
    in_one_lane(w, [&] {
      for (int index = 0; index < geometry.stages; ++index) {
        const Value stage = w.variable(Type::u32, index);
        w.op("mbarrier.init.shared::cta.b64", {at(block.full_barrier(stage)), 1});
        w.op("mbarrier.init.shared::cta.b64", {at(block.empty_barrier(stage)), reading_warps});
      }
      w.op("mbarrier.init.shared::cta.b64", {at(block.shared, geometry.reduction_barrier_offset()), 1});
      w.op("fence.mbarrier_init.release.cluster");
    });
  });
}

/// The warp that prefetches has no use for the barriers, so it neither waits for them nor holds the others up.
void start_together(const WgmmaBlock& block, int prefetching_warp, int threads) {
  Writer& w = block.w;
  const Value prefetches = block.warp == prefetching_warp;
  const Value shares = block.sharers > 1;
  w.when(
      shares, [&] { w.op("barrier.cluster.arrive.relaxed"); },
      [&] { w.when(prefetches, [&] { w.op("bar.arrive", {0, threads}); }, [&] { w.op("bar.sync", {0, threads}); }); });
  w.when(prefetches, [&] { in_one_lane(w, [&] { emit_prefetcher(block); }); });
  w.when(shares, [&] { w.op("barrier.cluster.wait"); });
  w.op("bar.warp.sync", {"0xffffffff"});
}

}  // namespace

Source emit_wgmma_gemm(const Kernel& kernel) {
  Writer w;
  const WgmmaBlock block(w, kernel);
  const RegisterBudget& registers = block.registers;
  const bool moves_registers = registers.consumer > registers.at_launch;
  const int loader_warp = 4 * block.geometry.consumers;
  initialise_barriers(block);
  start_together(block, loader_warp + 3, kernel.threads);
  w.when(
      block.warp >= loader_warp,
      [&] {
        w.comment("The loader");
        if (moves_registers) w.op("setmaxnreg.dec.sync.aligned.u32", {registers.loader});
        const Value turn = block.warp - loader_warp;
        w.when(
            turn < loader_warps(block.geometry), [&] { in_one_lane(w, [&] { emit_loader(block, turn); }); },
            [&] { block.follow_previous_launch(); });
        w.when(block.cluster_splits > 1,
               [&] { block.meet_cluster(); });  // as the consumers do to exchange accumulators
      },
      [&] {
        w.comment("The consumers");
        if (moves_registers) w.op("setmaxnreg.inc.sync.aligned.u32", {registers.consumer});
        emit_consumer(block);
      });
  return {kernel.entry_point(),
          w.finish({kernel.entry_point(), sizeof(hopper::WgmmaArguments), kernel.threads, kernel.workgroups_per_unit})};
}

}  // namespace gemmsmith::ptx
