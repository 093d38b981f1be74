#include "generator/nvidia/wgmma/consumer.hpp"
#include "generator/nvidia/wgmma/group_scheduler.hpp"
#include "generator/nvidia/wgmma/grouped_loader.hpp"
#include "generator/nvidia/wgmma/kernels.hpp"
#include "generator/nvidia/wgmma/realigning_loader.hpp"
#include "generator/nvidia/wgmma/tma_loader.hpp"

namespace gemmsmith::ptx {

Source emit_wgmma_gemm(const Kernel& kernel) {
  Writer w;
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
