#include "generator/amdgpu/emit/kernels.hpp"

#include <fmt/core.h>

#include "generator/amdgpu/emit/dequantising_loop.hpp"
#include "generator/amdgpu/emit/epilogue.hpp"
#include "generator/amdgpu/emit/hand_over.hpp"
#include "generator/amdgpu/emit/main_loop.hpp"
#include "generator/amdgpu/emit/streaming_loop.hpp"

namespace gemmsmith::amdgpu {

Program emit_gemm(const KernelPlan& plan) {
  Builder b(*plan.target, plan.matrix_instruction);
  b.comment("Load the arguments");
  schedule_tiles(b, plan, [&](const LoadedArguments& arguments, const WorkItem& item, const KRange& range) {
    const Accumulators accumulators(b, plan);

    std::optional<Epilogue> epilogue;
    // A streaming kernel is short, and has the registers to prepare all of its epilogue while it waits for memory.
    const auto prepare_epilogue = [&] {
      epilogue.emplace(b, plan, arguments, item);
      if (plan.streams()) epilogue->place_lanes();
    };
    if (plan.dequantises) {
      emit_dequantising_loop(b, plan, arguments, item, range, accumulators);
      prepare_epilogue();
    } else {
      const OperandSources sources(b, plan, arguments, item, range);
      (plan.streams() ? emit_streaming_loop : emit_main_loop)(b, plan, sources, accumulators, prepare_epilogue);
    }
    const int done = b.new_label();
    if (plan.hand_over_bytes() > 0) emit_hand_over(b, plan, arguments, item, accumulators, done);
    b.comment("Epilogue");
    if (!plan.streams()) epilogue->place_lanes();
    epilogue->store(accumulators);
    b.place(done);
  });
  return b.finish();
}

}  // namespace gemmsmith::amdgpu
