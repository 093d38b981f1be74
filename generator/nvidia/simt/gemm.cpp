#include "generator/nvidia/simt/gemm.hpp"

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/simt/dequantising_loader.hpp"
#include "generator/nvidia/simt/loader.hpp"
#include "generator/nvidia/simt/number.hpp"
#include "generator/nvidia/simt/output.hpp"
#include "generator/nvidia/simt/warp_mma.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx::simt {
namespace {

using hopper::GemmArguments;
using hopper::MatrixArgument;
using hopper::SimtArguments;

/// The K loop. Loads run `stages - 1` steps ahead of the arithmetic, and fragment reads one slice ahead.
class Pipeline {
 public:
  Pipeline(Writer& w, const Design& design, const BlockWork& work)
      : w_(w),
        design_(design),
        work_(work),
        loaders_{Loader(w, design.a,
                        window(offsetof(GemmArguments, a), work.first_row,
                               w.argument(Type::u32, offsetof(GemmArguments, m)), work)),
                 Loader(w, design.b, window(offsetof(GemmArguments, b), work.first_column, work.end_column, work))},
        write_stage_(w.shared_base()),
        read_stage_(w.shared_base()) {
    const Arithmetic arithmetic(w, design.type.types.compute());
    const Value has_product = arithmetic.is_nonzero(arithmetic.scalar(offsetof(GemmArguments, alpha)));
    depth_to_load_ = select(has_product, work.depth, 0).to(Type::s32);
  }

  void fill() {
    w_.comment("Fill all stages but one");
    w_.for_range(0, design_.stages - 1, 1, [&](const Value&) {
      start_loads();
      finish_loads();
    });
  }

  void run(WarpMma& mma) {
    await_next_stage();
    mma.read(read_stage_, 0);
    const int last = design_.slices() - 1;
    const int depth_ahead = (design_.stages - 1) * design_.tile.k;
    w_.comment("One K step; loads past the end bring zeros");
    w_.loop_while([&] { return depth_to_load_ > -depth_ahead; },
                  [&] {
                    for (int slice = 0; slice < last; ++slice) {
                      mma.read(read_stage_, slice + 1);
                      if (slice == 0) start_loads();
                      mma.multiply(slice);
                    }
                    // The last slice is in registers by now, so its arithmetic hides the next stage's first read.
                    finish_loads();
                    await_next_stage();
                    advance(read_stage_);
                    mma.read(read_stage_, 0);
                    mma.multiply(last);
                  });
  }

 private:
  Loader::Window window(std::size_t matrix, const Value& first, const Value& end, const BlockWork& work) const {
    return {matrix_address(w_, matrix, work.batch_index), w_.argument(Type::u64, matrix + offsetof(MatrixArgument, ld)),
            first, work.first_k, end - first};
  }

  void advance(const Value& stage) const {
    const Value is_last = stage == w_.shared_base() + (design_.stages - 1) * design_.stage_bytes;
    stage.set(select(is_last, w_.shared_base(), stage + design_.stage_bytes));
  }

  void start_loads() {
    if (design_.dequantises)
      return load_dequantised_step(w_, design_, work_, write_stage_, work_.first_k + work_.depth - depth_to_load_,
                                   depth_to_load_);
    for (Loader& loader : loaders_) loader.start_step(write_stage_, depth_to_load_);
  }

  void finish_loads() {
    for (Loader& loader : loaders_) loader.finish_step();
    w_.op("cp.async.commit_group");
    advance(write_stage_);
    depth_to_load_.set(depth_to_load_ - design_.tile.k);
  }

  void await_next_stage() const {
    w_.op("cp.async.wait_group", {design_.stages - 2});
    w_.op("bar.sync", {0});
  }

  Writer& w_;
  const Design& design_;
  const BlockWork& work_;
  std::array<Loader, 2> loaders_;
  Value write_stage_, read_stage_;
  Value depth_to_load_;
};

}  // namespace

std::string gemm_text(const std::string& entry_point, const Design& design) {
  Writer w;
  const BlockWork work = (takes_groups(design.type.types) || design.dequantises ? find_block_work_in_groups
                                                                                : find_block_work)(w, design.tile);
  w.op("griddepcontrol.wait");
  Pipeline pipeline(w, design, work);
  pipeline.fill();
  const std::unique_ptr<WarpMma> mma = make_warp_mma(w, design);
  pipeline.run(*mma);

  w.comment("The accumulators take the place of the stages, once no load or read is left");
  w.op("griddepcontrol.launch_dependents");
  w.op("cp.async.wait_group", {0});
  w.op("bar.sync", {0});
  mma->write_accumulators(w.shared_base());
  w.op("bar.sync", {0});
  write_tile(w, design, work);
  return w.finish({entry_point, sizeof(SimtArguments), design.threads(), design.blocks_per_sm});
}

}  // namespace gemmsmith::ptx::simt
