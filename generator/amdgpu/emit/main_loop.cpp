#include "generator/amdgpu/emit/main_loop.hpp"

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "generator/amdgpu/emit/lds_tile.hpp"
#include "generator/amdgpu/emit/multiplier.hpp"
#include "generator/amdgpu/emit/weights.hpp"
#include "generator/amdgpu/passes/schedule.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// The way of A or B from memory into LDS.
struct Feed {
  Feed(Builder& b, const KernelPlan& plan, Side side, const OperandSources& sources)
      : lds(b, plan, side),
        loader(b, side, plan.operands[side], sources.ld(side), sources.rows(b, side), lds.thread_place()),
        last_depth(sources.stored_k(b, side, sources.steps().last_depth)),
        last(loader.open_last(sources.tile_at(b, side, sources.steps().last_begin), last_depth)),
        last_tile(loader.new_staging()) {
    for (int ahead = 1; ahead < plan.refill.prefetch; ++ahead) next_tiles.push_back(loader.new_staging());
    if (plan.operands[side].weight_bits > 0) weights.emplace(b, plan, sources);
  }

  int blocks() const { return static_cast<int>(last_tile.size()); }
  /// The registers of a tile, by its place in the order in which the loop takes them.
  const StagedTile& staging(int tile) const { return next_tiles[tile % next_tiles.size()]; }

  void write(int tile, int block, int buffer) {
    const StagedBlock& staged = (tile == 0 ? last_tile : staging(tile))[block];
    lds.write(weights ? weights->widen(staged, tile, block) : staged, block, buffer);
  }

  void load_last() {
    for (int block = 0; block < blocks(); ++block) loader.load(last, last_tile[block], block);
    overhang = loader.load_overhang(last, last_depth);
  }
  void load_directly(const Window& window, int block, int buffer) {
    lds.aim_direct_load(block, buffer);
    loader.load_to_lds(window, block, lds_buffer(buffer));
  }

  LdsTile lds;
  TileLoader loader;
  Reg last_depth;
  Window last, moving;
  StagedTile last_tile;
  std::vector<StagedTile> next_tiles;
  std::optional<Overhang> overhang;
  std::optional<Weights> weights;
};

class MainLoop {
 public:
  MainLoop(Builder& b, const KernelPlan& plan, const OperandSources& sources, const Accumulators& accumulators)
      : b_(b),
        plan_(plan),
        pipeline_(plan.pipeline),
        sources_(sources),
        accumulators_(accumulators),
        range_(sources.steps()) {
    for (const FragmentRead& read : pipeline_.reads)
      fragments_.push_back(b.named(
          of_side(read.side, "fragment"),
          b.tuple(plan.reads_into_agprs() ? File::agpr : File::vgpr, plan.operands[read.side].fragment_registers())));
  }

  void emit(const Builder::Body& meanwhile) {
    Builder& b = b_;
    b.named("K steps left", range_.whole_steps);
    b.named("depth of the last step", range_.last_depth);
    load_first_tile();
    multiplier_.emplace(b, plan_, sources_, accumulators_);
    // Captured, so that the addresses which they ask for are computed first, while that tile is on its way.
    Code warm_up = b.capture([&] {
      load_next_tiles();
      meanwhile();
      publish_first_tile();
    });
    Code loop = b.capture([&] {
      b.count_down(range_.whole_steps, plan_.unrolling(), [&](int tile) {
        b.comment(fmt::format("One K step, from LDS buffer {}", buffer_of(tile)));
        b.append(step(tile));
      });
    });
    b.append(std::move(warm_up));
    b.append(std::move(loop));
    // The last step read ahead too. One wait here spares every branch of the epilogue its own.
    for (std::size_t index = fragments_.size(); index-- > 0;) {
      if (pipeline_.reads[index].ahead) b.emit(Op::await, {fragments_[index]});
    }
    settle(plan_.output.from_registers ? Op::await : Op::s_barrier, 0, plan_.buffers());
  }

 private:
  bool is_direct() const { return plan_.refill.direct; }
  int buffer_of(int tile) const { return tile % plan_.buffers(); }

  /// Empties the windows unless more than `steps` whole steps are left.
  void gate_windows(int steps) {
    b_.test(above(range_.whole_steps, steps));
    for (const Feed& feed : feeds_) b_.emit(Op::s_cselect_b32, {feed.moving.limit(), feed.moving.full_limit, 0});
    if (auto& weights = feeds_[kA].weights) weights->advance();
  }

  void load_next(Feed& feed, int block, int tile) {
    if (is_direct()) return feed.load_directly(feed.moving, block, buffer_of(tile));
    if (feed.weights) feed.weights->load_scale(tile, block);
    feed.loader.load(feed.moving, feed.staging(tile)[block], block);
  }

  /// A barrier or an await, which also waits for the direct loads into `count` buffers from `first` on.
  void settle(Op op, int first = 0, int count = 0) {
    Instruction& wait = b_.emit(op);
    for (int index = 0; index < count && is_direct(); ++index)
      wait.slots[wait.operand_count++] = lds_buffer(first + index);
  }

  void read(int index, int buffer) {
    feeds_[pipeline_.reads[index].side].lds.read(fragments_[index], pipeline_.reads[index], buffer);
  }

  void clear_accumulators() {
    for (const Reg column : accumulators_.columns()) b_.move(column, 0);
  }

  /// A's loads start before B's addresses are worked out.
  void load_first_tile() {
    Builder& b = b_;
    b.comment("Load the first tile: the last of the K range, which may be partial");
    const Reg flaws = is_direct() ? find_flaws() : Reg{};
    feeds_.reserve(kSides.size());
    for (const Side side : kSides) {
      Feed& feed = feeds_.emplace_back(b, plan_, side, sources_);
      if (!is_direct()) {
        feed.load_last();
        continue;
      }
      b.append(b.capture([&] {
        b.when(equal(flaws, 0), [&] {
          for (int block = 0; block < feed.blocks(); ++block) feed.load_directly(feed.last, block, 0);
        });
      }));
    }
    for (const Side side : kSides)
      feeds_[side].moving = feeds_[side].loader.open_whole(sources_.tile_at(b, side, range_.begin));
    if (!is_direct()) return;
    b.rarely(differs(flaws, 0), [&] {
      for (Feed& feed : feeds_) feed.load_last();
      write_first_tile();
    });
  }

  /// Not zero if the first tile is partial or its last dword overhangs. It must then be mended in registers.
  Reg find_flaws() {
    Builder& b = b_;
    Reg flaws = b(Op::s_xor_b32, {range_.last_depth, plan_.tile.k});
    for (const Side side : kSides) {
      const OperandPlan& operand = plan_.operands[side];
      if (operand.k_contiguous || operand.element_bytes >= 4) continue;
      flaws = b(Op::s_or_b32, {flaws, b(Op::s_and_b32, {sources_.rows(b, side), 4 / operand.element_bytes - 1})});
    }
    return flaws;
  }

  /// A wave would stall on a burst of loads, so it clears its AccVGPRs between them.
  void load_next_tiles() {
    b_.comment("Load the tiles that follow");
    Code loads = b_.capture([&] {
      for (int tile = 1; tile < plan_.refill.prefetch; ++tile) {
        for (Feed& feed : feeds_) {
          if (tile > 1) feed.loader.advance(feed.moving);
        }
        gate_windows(tile - 1);
        for (Feed& feed : feeds_) {
          for (int block = 0; block < feed.blocks(); ++block) load_next(feed, block, tile);
        }
      }
      for (int tile = 1; tile < plan_.scale_stages() - 1; ++tile) {
        multiplier_->advance_scales();
        multiplier_->load_scales(tile);
      }
    });
    if (!plan_.accumulates_in_agprs()) return b_.append(std::move(loads));
    Code clearing = b_.capture([&] { clear_accumulators(); });
    std::vector<Task> tasks;
    spread(std::move(loads), 0, static_cast<double>(clearing.size()), tasks);
    b_.append(interleave(std::move(clearing), std::move(tasks), {1, std::numeric_limits<int>::max()}));
  }

  void write_first_tile() {
    b_.comment("Put the first tile into LDS");
    b_.rarely(below(range_.last_depth, plan_.tile.k), [&] {
      for (Feed& feed : feeds_) feed.loader.clear_beyond(feed.last_tile, feed.last_depth);
    });
    for (Feed& feed : feeds_) {
      for (int block = 0; block < feed.blocks(); ++block) feed.write(0, block, 0);
    }
    for (Feed& feed : feeds_) {
      if (!feed.overhang) continue;
      feed.loader.store_overhang(*feed.overhang, range_.last_depth,
                                 [&](Place place, Reg element) { feed.lds.write_element(place, element, 0); });
    }
  }

  void publish_first_tile() {
    if (!is_direct()) write_first_tile();
    // Until now, that tile needed the registers of accumulators that are not a file apart.
    if (!plan_.accumulates_in_agprs()) clear_accumulators();
    settle(Op::s_barrier, 0, 1);
    for (int index = 0; index < std::ssize(fragments_); ++index) {
      if (pipeline_.reads[index].ahead) read(index, 0);
    }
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

  /// Writes the next tile to LDS between the barriers. Loads follow the writes that free their registers, but spread
  /// out further, because a burst of them stalls every wave of the unit.
  void add_refill(int tile, std::vector<Task>& tasks) {
    std::vector<Code> writes, loads;
    for (Feed& feed : feeds_) {
      for (int block = 0; block < feed.blocks(); ++block) {
        writes.push_back(b_.capture([&] {
          if (is_direct()) return;
          // A wait of its own can hide in the gap before the write.
          if (!plan_.far) b_.emit(Op::await, {feed.staging(tile + 1)[block].back()});
          feed.write(tile + 1, block, buffer_of(tile + 1));
        }));
        loads.push_back(b_.capture([&] { load_next(feed, block, tile + plan_.refill.prefetch); }));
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

  Code step(int tile) {
    const int current = buffer_of(tile);
    const int next = buffer_of(tile + 1);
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
      gate_windows(plan_.refill.prefetch - 1);
      multiplier_->advance_scales();
    }),
           0, pipeline_.refill_from / 2, tasks);
    // Before the step's other loads, which a wait for the scales would otherwise include.
    spread(b_.capture([&] { multiplier_->load_scales(tile + plan_.scale_stages() - 1); }), pipeline_.refill_from / 2,
           pipeline_.refill_from, tasks);
    if (pipeline_.drained) tasks.push_back({b_.capture([&] { settle(Op::s_barrier); }), *pipeline_.drained});
    add_refill(tile, tasks);
    tasks.push_back({b_.capture([&] { settle(Op::s_barrier, next, 1); }), pipeline_.published});
    add_reads(true);

    const int idle = plan_.matrix_instruction->cycles - (1 + multiplier_->followers()) * kIssueCycles;
    Code multiplications = b_.capture([&] {
      multiplier_->multiply(pipeline_.products, tile, [&](int index, Side side) { return operand(index, side); });
    });
    return interleave(std::move(multiplications), std::move(tasks),
                      {pipeline_.issue_width, std::max(idle, 3 * kIssueCycles)});
  }

  Builder& b_;
  const KernelPlan& plan_;
  const Pipeline& pipeline_;
  const OperandSources& sources_;
  const Accumulators& accumulators_;
  KSteps range_;
  std::vector<Feed> feeds_;
  std::optional<Multiplier> multiplier_;
  std::vector<Reg> fragments_;  // by read
};

}  // namespace

void emit_main_loop(Builder& b, const KernelPlan& plan, const OperandSources& sources, const Accumulators& accumulators,
                    const Builder::Body& meanwhile) {
  MainLoop(b, plan, sources, accumulators).emit(meanwhile);
}

}  // namespace gemmsmith::amdgpu
