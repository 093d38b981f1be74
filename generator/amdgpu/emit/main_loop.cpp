#include "generator/amdgpu/emit/main_loop.hpp"

#include <fmt/core.h>

#include <utility>

#include "generator/amdgpu/emit/lds_tile.hpp"
#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/passes/schedule.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// A K range as whole steps and a last one, in SGPRs.
struct KSteps {
  Reg begin;
  Reg whole_steps;
  Reg last_begin, last_depth;  // 1 to a tile's depth, or 0 if there is nothing to multiply
};

KSteps cut_into_steps(Builder& b, const KRange& range, int depth) {
  const Reg steps = b(Op::s_lshr_b32, {b(Op::s_max_i32, {b(Op::s_sub_u32, {range.length, 1}), 0}), log2_of(depth)});
  const Reg whole = b(Op::s_lshl_b32, {steps, log2_of(depth)});
  return {range.begin, steps, b(Op::s_add_u32, {range.begin, whole}), b(Op::s_sub_u32, {range.length, whole})};
}

/// The way of A or B from memory into LDS.
struct Feed {
  Feed(Builder& b, const KernelPlan& plan, Side side, const LoopArguments& arguments, Reg batch, Reg corner,
       const KSteps& range)
      : lds(b, plan, side),
        loader(b, plan.operands[side], arguments.matrices[side].ld(),
               b(Op::s_min_u32, {b(Op::s_sub_u32, {arguments.extents[side], corner}), plan.operands[side].tile.free}),
               lds.thread_place()),
        last_tile(loader.new_staging()),
        next_tile(loader.new_staging()) {
    const auto tile_at = [&](Reg k) {
      const MatrixArgument& matrix = arguments.matrices[side];
      return plan.operands[side].k_contiguous ? matrix.address(b, batch, k, corner)
                                              : matrix.address(b, batch, corner, k);
    };
    const Window last = loader.open_last(tile_at(range.last_begin), range.last_depth);
    for (int block = 0; block < blocks(); ++block) loader.load(last, last_tile[block], block);
    overhang = loader.load_overhang(last, range.last_depth);
    moving = loader.open_whole(tile_at(range.begin));
  }

  int blocks() const { return static_cast<int>(last_tile.size()); }

  LdsTile lds;
  TileLoader loader;
  StagedTile last_tile, next_tile;
  std::optional<Overhang> overhang;
  Window moving;
};

class MainLoop {
 public:
  MainLoop(Builder& b, const KernelPlan& plan, const LoopArguments& arguments, const WorkItem& item,
           const KSteps& range, const Accumulators& accumulators)
      : b_(b),
        plan_(plan),
        pipeline_(plan.pipeline),
        accumulators_(accumulators),
        range_(range),
        feeds_{{{b, plan, kA, arguments, item.batch, item.row, range},
                {b, plan, kB, arguments, item.batch, item.column, range}}} {
    for (const FragmentRead& read : pipeline_.reads)
      fragments_.push_back(b.vgpr(plan.operands[read.side].fragment_registers()));
  }

  void emit() {
    b_.comment("Load the second tile");
    gate_windows(0);
    for (Feed& feed : feeds_) {
      for (int block = 0; block < feed.blocks(); ++block) load_next(feed, block, 1);
    }
    // Captured, so that the addresses which it asks for are computed here, while those loads are in flight.
    b_.append(b_.capture([&] {
      warm_up();
      loop();
    }));
    barrier(0, plan_.buffers());
  }

 private:
  bool is_direct() const { return plan_.refill.direct; }

  /// Empties the windows unless more than `steps` whole steps are left.
  void gate_windows(int steps) {
    b_.test(above(range_.whole_steps, steps));
    for (const Feed& feed : feeds_) b_.emit(Op::s_cselect_b32, {feed.moving.limit(), feed.moving.full_limit, 0});
  }

  void load_next(Feed& feed, int block, int buffer) {
    if (!is_direct()) return feed.loader.load(feed.moving, feed.next_tile[block], block);
    feed.lds.aim_direct_load(block, buffer);
    feed.loader.load_to_lds(feed.moving, block, lds_buffer(buffer));
  }

  /// It also waits for the direct loads into `count` buffers from `first` on.
  void barrier(int first = 0, int count = 0) {
    Instruction& barrier = b_.emit(Op::s_barrier);
    for (int index = 0; index < count && is_direct(); ++index)
      barrier.slots[barrier.operand_count++] = lds_buffer(first + index);
  }

  void read(int index, int buffer) {
    feeds_[pipeline_.reads[index].side].lds.read(fragments_[index], pipeline_.reads[index], buffer);
  }

  void clear_accumulators() {
    for (const Reg column : accumulators_.columns()) b_.move(column, 0);
  }

  void warm_up() {
    // AccVGPRs can be cleared while the first tile is on its way. Elsewhere that tile needs their registers.
    if (plan_.target->has_accumulator_registers) clear_accumulators();
    b_.comment("Put the first tile into LDS");
    b_.when(below(range_.last_depth, plan_.tile.k), [&] {
      for (Feed& feed : feeds_) feed.loader.clear_beyond(feed.last_tile, range_.last_depth);
    });
    for (Feed& feed : feeds_) {
      for (int block = 0; block < feed.blocks(); ++block) feed.lds.write(feed.last_tile[block], block, 0);
    }
    for (Feed& feed : feeds_) {
      if (!feed.overhang) continue;
      feed.loader.store_overhang(*feed.overhang, range_.last_depth,
                                 [&](Place place, Reg element) { feed.lds.write_element(place, element, 0); });
    }
    if (!plan_.target->has_accumulator_registers) clear_accumulators();
    barrier();
    for (int index = 0; index < std::ssize(fragments_); ++index) {
      if (pipeline_.reads[index].ahead) read(index, 0);
    }
  }

  /// It is unrolled once for each buffer, so that they differ in immediates only.
  void loop() {
    const int top = b_.new_label();
    const int end = b_.new_label();
    b_.place(top);
    for (int buffer = 0; buffer < plan_.buffers(); ++buffer) {
      b_.comment(fmt::format("One K step, from LDS buffer {}", buffer));
      b_.append(step(buffer, (buffer + 1) % plan_.buffers()));
      b_.emit(Op::s_sub_u32, {range_.whole_steps, range_.whole_steps, 1});  // borrows after the last
      if (buffer + 1 < plan_.buffers()) b_.branch(Op::s_cbranch_scc1, end);
    }
    b_.branch(Op::s_cbranch_scc0, top);
    b_.place(end);
  }

  Reg operand(int product_index, Side side) const {
    const Product& product = pipeline_.products[product_index];
    const OperandPlan& plan = plan_.operands[side];
    const int read = pipeline_.sources[product_index][side];
    const int element =
        product.instruction[side] % plan.fragment().free * plan.fragment().k + product.lane_k % plan.fragment().k;
    const int registers = plan.operand_k * plan.lds_element_bytes / 4 / plan_.parts();
    return fragments_[read].slice(element * plan.lds_element_bytes / 4 + product.part[side] * registers, registers);
  }

  void multiply() {
    const Op op = plan_.matrix_instruction->op;
    for (int index = 0; index < std::ssize(pipeline_.products); ++index) {
      const Reg accumulator = accumulators_.of(pipeline_.products[index]);
      if (op_info(op).has(kAccumulates)) {
        b_.emit(op, {accumulator, operand(index, kA), operand(index, kB)});
      } else {
        b_.emit(op, {accumulator, operand(index, kA), operand(index, kB), accumulator});
      }
    }
  }

  /// Writes the next tile to LDS between the barriers. Loads follow the writes that free their registers, but spread
  /// out further, because a burst of them stalls every wave of the unit.
  void add_refill(int next, std::vector<Task>& tasks) {
    std::vector<Code> writes, loads;
    for (Feed& feed : feeds_) {
      for (int block = 0; block < feed.blocks(); ++block) {
        writes.push_back(b_.capture([&] {
          if (is_direct()) return;
          // A wait of its own can hide in the gap before the write.
          if (!plan_.far) b_.emit(Op::await, {feed.next_tile[block].back()});
          feed.lds.write(feed.next_tile[block], block, next);
        }));
        loads.push_back(b_.capture([&] { load_next(feed, block, (next + 1) % plan_.buffers()); }));
      }
    }
    double written = pipeline_.refill_from;
    double loaded = written;
    for (std::size_t block = 0; block < writes.size(); ++block) {
      const double write_from =
          std::exchange(written, end_of_first(std::span(writes).subspan(block), written, pipeline_.refill_to));
      spread(writes[block], write_from, written, tasks);

      const double load_from = std::max(loaded, written);
      loaded = end_of_first(std::span(loads).subspan(block), load_from, pipeline_.loads_to);
      // At up to twice the pace, to be in time for the next step's write.
      if (!is_direct())
        loaded = std::min(loaded, std::max(write_from + pipeline_.load_slack, (load_from + loaded) / 2));
      spread(loads[block], load_from, loaded, tasks);
    }
  }

  Code step(int current, int next) {
    std::vector<Task> tasks;
    const auto add_reads = [&](bool ahead) {
      for (int index = 0; index < std::ssize(fragments_); ++index) {
        const FragmentRead& timing = pipeline_.reads[index];
        if (timing.ahead != ahead) continue;
        tasks.push_back({b_.capture([&] { read(index, ahead ? next : current); }), timing.time});
        if (!ahead) tasks.back().deadline = timing.first_use;
      }
    };
    // Tasks with equal times stay in this order.
    add_reads(false);
    spread(b_.capture([&] {
      for (Feed& feed : feeds_) feed.loader.advance(feed.moving);
      gate_windows(1);
    }),
           0, pipeline_.refill_from / 2, tasks);
    if (pipeline_.drained) tasks.push_back({b_.capture([&] { barrier(); }), *pipeline_.drained});
    add_refill(next, tasks);
    tasks.push_back({b_.capture([&] { barrier(next, 1); }), pipeline_.published});
    add_reads(true);

    const Gaps gaps{pipeline_.issue_width, std::max(plan_.matrix_instruction->cycles - kIssueCycles, 3 * kIssueCycles)};
    return interleave(b_.capture([&] { multiply(); }), std::move(tasks), gaps);
  }

  Builder& b_;
  const KernelPlan& plan_;
  const Pipeline& pipeline_;
  const Accumulators& accumulators_;
  KSteps range_;
  std::array<Feed, 2> feeds_;
  std::vector<Reg> fragments_;  // by read
};

}  // namespace

LoopArguments::LoopArguments(Builder& b, const GemmTypes& types)
    : matrices{{{b, types.a, &Arguments::a, &Arguments::stride_a, &Arguments::lda},
                {b, types.b, &Arguments::b, &Arguments::stride_b, &Arguments::ldb}}},
      extents{load_argument(b, &Arguments::m), load_argument(b, &Arguments::n)} {}

void emit_main_loop(Builder& b, const KernelPlan& plan, const LoopArguments& arguments, const WorkItem& item,
                    const KRange& k_range, const Accumulators& accumulators) {
  const KSteps range = cut_into_steps(b, k_range, plan.tile.k);
  b.when(differs(range.last_depth, 0), [&] {
    for (const MatrixArgument& matrix : arguments.matrices) matrix.follow_pointer(b, item.flags, item.batch);
  });
  b.comment("Load the first tile: the last of the K range, which may be partial");
  MainLoop(b, plan, arguments, item, range, accumulators).emit();
}

}  // namespace gemmsmith::amdgpu
