#include "generator/nvidia/first_lines.hpp"
#include "generator/nvidia/wgmma/consumer.hpp"
#include "generator/nvidia/wgmma/group_scheduler.hpp"
#include "generator/nvidia/wgmma/grouped_loader.hpp"
#include "generator/nvidia/wgmma/kernels.hpp"
#include "generator/nvidia/wgmma/realigning_loader.hpp"
#include "generator/nvidia/wgmma/tma_loader.hpp"

namespace gemmsmith::ptx {
namespace {

/// A launch is idle until its first data arrives, and TMA is slow to start. So before all else, each of the consumers'
/// threads asks L2 for one line of A and one of B.
void prefetch_first_lines(Writer& w, int threads) {
  using hopper::kWarpgroupThreads;
  using hopper::WgmmaArguments;
  const Value thread = w.variable(Type::u32, "%tid.x");
  w.when(thread >= kWarpgroupThreads, [&] {
    const Value index = fma(w.variable(Type::u32, "%ctaid.x"), threads - kWarpgroupThreads, thread - kWarpgroupThreads);
    prefetch_first_line(index, offsetof(WgmmaArguments, first_a));
    prefetch_first_line(index, offsetof(WgmmaArguments, first_b));
  });
}

}  // namespace

Source emit_wgmma_gemm(const Kernel& kernel) {
  Writer w;
  if (!hopper::Geometry(kernel).grouped) prefetch_first_lines(w, kernel.threads);
  const WgmmaBlock block(w, kernel);
  const RegisterBudget& registers = block.registers;
  const bool moves_registers = registers.consumer > registers.at_launch;
  w.when(
      block.warp.to(Type::s32) < 0,
      [&] {
        w.comment("The loader");
        if (moves_registers) w.op("setmaxnreg.dec.sync.aligned.u32", {registers.loader});
        if (block.geometry.realigns) {
          emit_realigning_loader(block);
        } else if (block.geometry.grouped) {
          emit_grouped_loader(block);
        } else {
          emit_tma_loader(block);
        }
        // The consumers meet there to exchange partial sums.
        w.when(block.cluster_splits > 1, [&] { block.meet_cluster(); });
      },
      [&] {
        w.comment("The consumers");
        block.announce_start();
        block.await_start();
        if (moves_registers) w.op("setmaxnreg.inc.sync.aligned.u32", {registers.consumer});
        if (block.geometry.grouped) GroupScheduler(block).exit_if_idle();
        emit_consumer(block);
      });
  return {kernel.entry_point(),
          w.finish({kernel.entry_point(), sizeof(hopper::WgmmaArguments), kernel.threads, kernel.workgroups_per_unit})};
}

}  // namespace gemmsmith::ptx
