#include "generator/nvidia/wgmma/consumer.hpp"

#include <fmt/core.h>

#include "generator/nvidia/activation.hpp"
#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/cluster_reduction.hpp"
#include "generator/nvidia/wgmma/extended_tile.hpp"
#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/main_loop.hpp"
#include "generator/nvidia/wgmma/parked_store.hpp"
#include "generator/nvidia/wgmma/scale_loader.hpp"
#include "generator/nvidia/wgmma/staged_c.hpp"
#include "generator/nvidia/wgmma/subtile_store.hpp"
#include "generator/nvidia/wgmma/tile_terms.hpp"
#include "generator/nvidia/wgmma/transposed_store.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::kBlockRows;
using hopper::kFragmentBytes;
using hopper::kWarpgroupThreads;
using hopper::WgmmaArguments;

/// Asks L2 for a tile of C that is not staged, which the epilogue would otherwise wait for subtile by subtile.
void prefetch_c(const WgmmaBlock& block, const FusedEpilogue& epilogue, const WorkItem& item) {
  Writer& w = block.w;
  const Tile& tile = block.geometry.tile;
  w.when(epilogue.reads_c(), [&] {
    const Value m = block.argument(offsetof(WgmmaArguments, gemm.m));
    const Value bytes = block.argument(block.features.has(Feature::c_type) ? offsetof(WgmmaArguments, terms.c_bytes)
                                                                           : offsetof(WgmmaArguments, output_bytes));
    const Value c = matrix_address(w, offsetof(WgmmaArguments, gemm.c), item.matrix);
    const Value ld = w.argument(Type::u64, offsetof(WgmmaArguments, gemm.c.ld));
    const Value end_column = min(item.column + tile.n, block.argument(offsetof(WgmmaArguments, gemm.n)));
    w.for_range(item.column + block.thread, end_column, block.geometry.consumers * kWarpgroupThreads,
                [&](const Value& column) {
                  w.for_range(item.row, min(item.row + tile.m, m), 32, [&](const Value& row) {
                    w.op("prefetch.global.L2", {at(c + ld * column + wide_product(row, bytes))});
                  });
                });
  });
}

/// A tile leaves subtile by subtile. If only their stores are left to do, the last ones are *deferred*: they wait as
/// 16-bit pairs in spare registers, the stash, and one leaves in each step of the next tile's main loop. The others are
/// *eager*, and leave while this warpgroup has nothing for the tensor cores.
class WgmmaConsumer {
 public:
  explicit WgmmaConsumer(const WgmmaBlock& block)
      : block_(block),
        w_(block.w),
        geometry_(block.geometry),
        output_type_{offsetof(WgmmaArguments, gemm.output_type), output_types(block.types)},
        subtile_accumulators_(geometry_.subtile_columns() / 2),
        first_deferred_(geometry_.subtiles() - stash_capacity()),
        main_loop_(block),
        store_(block),
        transposed_(block, store_),
        parked_(block, store_),
        next_subtile_(w_.variable(Type::u32, geometry_.subtiles())),
        stash_(w_.declare(Type::u32, (geometry_.subtiles() - first_deferred_) * subtile_accumulators_ / 2)) {
    for (const Value& value : stash_) value.set(0);
  }

  void emit() {
    const Value index = w_.variable(Type::u32, block_.scheduler.first_item());
    const WorkItem item = block_.scheduler.decode(index);
    prefetch_first_scales(block_, item);
    block_.follow_previous_launch();
    const Value multiplies = block_.multiplies();
    const FusedEpilogue epilogue(w_, output_type_.types, {block_.features, offsetof(WgmmaArguments, terms)},
                                 geometry_.grouped ? std::optional(offsetof(WgmmaArguments, groups)) : std::nullopt);
    const bool has_room_for_columns = size_of(block_.types.b) == 1 && geometry_.scaling == Scaling::none;
    const TileTerms terms(block_, epilogue, has_room_for_columns);
    const auto fetch_inputs = [&] {
      w_.when(!has_whole_tile_epilogue(), [&] { prefetch_c(block_, epilogue, item); });
      terms.load(item);
    };
    const Value has_inputs = epilogue.has_vectors() | !has_whole_tile_epilogue();
    const Value changes_whole_tile =
        has_whole_tile_epilogue() &
        (epilogue.has_linear_terms() | !epilogue.applies_only(Activation::none) | halves_rows());
    const Value only_sends = finishes_whole_tile(epilogue) & leaves_through_slots(epilogue);
    w_.loop([&](const Value& done) {
      const Value steps = select(multiplies, item.steps, 0);
      // A first tile waits for its first stage anyway. The others fetch while their first products run.
      const Value fetches_later = has_inputs & (steps != 0) & (index != block_.scheduler.first_item());
      w_.when(has_inputs & !fetches_later, fetch_inputs);
      main_loop_.start(steps, item.width, [&] {
        w_.when(fetches_later | (next_subtile_ < geometry_.subtiles()), [&] {
          send_deferred_subtile();
          w_.when(fetches_later, fetch_inputs);
          fetches_later.set(0);
        });
      });

      w_.comment("Find the next tile while the last products run");
      store_.aim(item);
      const Value partial_sum_index = w_.variable(Type::u32, item.partial_sum_index);
      const Value has_next = block_.scheduler.advance(index);
      w_.when(has_next, [&] {
        assign(item, block_.scheduler.decode(index));
        // Each deferred subtile needs a step of the next tile.
        const Value deferred = min(select(multiplies, item.steps, 0), geometry_.subtiles() - first_deferred_);
        next_subtile_.set(geometry_.subtiles() - select(only_sends, deferred, 0));
      });
      const Value is_usual = only_sends & store_.is_mapped();
      main_loop_.finish(steps);

      w_.when(changes_whole_tile, [&] { apply_whole_tile_terms(epilogue, terms, is_usual); });
      const auto in_a_loop = [&] { finish_subtiles_in_a_loop(epilogue, terms, partial_sum_index); };
      if (has_16_bit_output(block_)) {
        const auto send = [&] { w_.when(!has_straight_gelu(epilogue), [&] { send_finished_subtiles(has_next); }); };
        w_.when(is_usual, send, [&] { send_transposed_or(in_a_loop, only_sends); });
      } else {
        in_a_loop();
      }
      w_.op_if(!has_next, "bra", {done});
      fill_stash();
    });
    store_.drain();
  }

 private:
  using Values = std::vector<Value>;

  static void assign(const WorkItem& item, const WorkItem& next) {
    for (const auto field :
         {&WorkItem::row, &WorkItem::column, &WorkItem::own_row, &WorkItem::own_column, &WorkItem::matrix,
          &WorkItem::partial_sum_index, &WorkItem::steps, &WorkItem::end_column, &WorkItem::width}) {
      if ((item.*field).writer() != nullptr) (item.*field).set(next.*field);
    }
  }

  /// In subtiles. The allowance is what ptxas 13.0 needs in the main loop not to spill, which `wgmma_test` checks.
  int stash_capacity() const {
    constexpr int kAllowance = 40;
    if (!has_16_bit_output(block_) || geometry_.can_park_tiles()) return 0;
    const int product = WgmmaMainLoop::working_registers(geometry_, block_.types.b) +
                        (geometry_.scaling == Scaling::products ? (geometry_.transposes_d ? 0 : geometry_.tile.n / 4)
                         : size_of(block_.types.b) == 1         ? ceil_div(geometry_.tile.n, 32)
                                                                : 0);
    const int spare = block_.registers.consumer - geometry_.accumulators_per_thread() - product - kAllowance;
    return std::clamp(spare / (subtile_accumulators_ / 2), 0, geometry_.subtiles());
  }

  Value has_whole_tile_epilogue() const { return block_.argument(offsetof(WgmmaArguments, whole_tile_epilogue)) != 0; }
  Value output_bytes() const { return block_.argument(offsetof(WgmmaArguments, output_bytes)); }
  Value halves_rows() const { return store_.row_shift() != 0; }
  Value leaves_through_slots(const FusedEpilogue& epilogue) const {
    return halves_rows() | ((output_bytes() == 2) & !epilogue.extended().is_gated());
  }

  /// Whether ReLU and GELU have straight code for a whole tile, which takes less than half the time of the loop over
  /// subtiles but is long. A transposed B makes a weight's gradient, which has no activation.
  bool has_straight_activations() const {
    return has_16_bit_output(block_) && geometry_.b.k_contiguous && !is_extended(block_.features);
  }

  Value has_straight_gelu(const FusedEpilogue& epilogue) const {
    return has_straight_activations() ? epilogue.applies_only(Activation::gelu) : w_.variable(Type::pred, 0);
  }

  /// Whether `apply_whole_tile_terms` leaves no term for the subtiles.
  Value finishes_whole_tile(const FusedEpilogue& epilogue) const {
    if (is_extended(block_.features)) return block_.argument(offsetof(WgmmaArguments, is_straight)) != 0;
    Value finishes = epilogue.applies_only(Activation::none);
    if (has_straight_activations())
      finishes = finishes | epilogue.applies_only(Activation::relu) | epilogue.applies_only(Activation::gelu);
    return finishes & has_whole_tile_epilogue();
  }

  /// Past the tile's last column, the last fragment repeats.
  Values accumulators_of(int subtile) const {
    const std::span<const Value> own = main_loop_.accumulators_of(subtile);
    Values accumulators(own.begin(), own.end());
    while (std::ssize(accumulators) < subtile_accumulators_)
      accumulators.push_back(own.last(4)[accumulators.size() % 4]);
    return accumulators;
  }

  static void copy(std::span<const Value> from, std::span<const Value> to) {
    for (std::size_t i = 0; i < to.size(); ++i) to[i].set(from[i]);
  }

  Values pack(std::span<const Value> values) const {
    Values pairs = pack_pairs(output_type_.of_size(2), values);
    for (std::size_t i = 0; packs_bytes(block_) && i < ceil_div(pairs.size(), 2); ++i)
      pairs[i] = select(output_bytes() == 1, values[2 * i], pairs[i]);
    return pairs;
  }

  std::span<const Value> stashed(int place) const {
    const auto pairs = static_cast<std::size_t>(subtile_accumulators_ / 2);
    return std::span(stash_).subspan(static_cast<std::size_t>(place) * pairs, pairs);
  }

  void fill_stash() const {
    for (int subtile = first_deferred_; subtile < geometry_.subtiles(); ++subtile) {
      copy(pack(accumulators_of(subtile)), stashed(subtile - first_deferred_));
    }
  }

  void with_store(const auto& use) const {
    transposed_.choose([&] { use(transposed_); }, [&] { use(store_); });
  }

  Value is_eager(int subtile) const {
    return subtile < first_deferred_ ? w_.variable(Type::pred, 1) : next_subtile_ > subtile;
  }

  void send_deferred_subtile() const {
    if (stash_.empty()) return;
    w_.when(next_subtile_ < geometry_.subtiles(), [&] {
      w_.when(store_.has(next_subtile_), [&] {
        with_store([&](const auto& store) {
          w_.dispatch(next_subtile_ - first_deferred_, geometry_.subtiles() - first_deferred_,
                      [&](int place) { store.stage(stashed(place)); });
          store.send(next_subtile_);
        });
      });
      next_subtile_.set(next_subtile_ + 1);
    });
  }

  void apply_whole_tile_terms(const FusedEpilogue& epilogue, const TileTerms& terms, const Value& is_usual) const {
    const Value first_column = store_.column_of(w_.variable(Type::u32, 0));
    const auto staged_c = [&](const Sink<Value>& take) {
      if (!can_stage_c(block_)) return;
      staged_type(epilogue).dispatch(w_, [&](DataType type) { read_staged_c(block_, main_loop_, type, take); });
    };
    epilogue.apply_linear(main_loop_.accumulators(),
                          {.column_scales = [&](const auto& take) { terms.for_columns(first_column, take); },
                           .column_biases = [&](const auto& take) { terms.for_column_biases(first_column, take); },
                           .row_terms = [&](const auto& take) { terms.for_rows(take); },
                           .c = staged_c});
    if (has_straight_activations()) {
      w_.when(epilogue.applies_only(Activation::relu),
              [&] { activate(w_, Activation::relu, main_loop_.accumulators()); });
      // GELU is slow enough to hide the stores of the subtiles before.
      w_.when(has_straight_gelu(epilogue), [&] {
        for (int subtile = 0; subtile < geometry_.subtiles(); ++subtile) {
          activate(w_, Activation::gelu, main_loop_.accumulators_of(subtile));
          w_.when(is_usual, [&] { send_if_eager(subtile); });
        }
      });
    }
    if (is_extended(block_.features))
      w_.when(finishes_whole_tile(epilogue), [&] { finish_extended_tile(block_, main_loop_, store_, epilogue); });
  }

  void send_if_eager(int subtile) const {
    w_.when(is_eager(subtile) & store_.has(w_.variable(Type::u32, subtile)), [&] {
      store_.stage(pack(accumulators_of(subtile)));
      store_.send_by_tma(subtile);
    });
  }

  /// The usual case has straight code of its own, since a loop's branches take longer than its work.
  void send_finished_subtiles(const Value& has_next) const {
    const auto in_turn = [&] {
      for (int subtile = 0; subtile < geometry_.subtiles(); ++subtile) send_if_eager(subtile);
    };
    if (geometry_.subtiles() > geometry_.store_slots) {
      in_turn();
    } else {
      w_.when(
          !has_next, [&] { store_.send_last_tile([&](int subtile) { return pack(accumulators_of(subtile)); }); },
          in_turn);
    }
  }

  void send_transposed_or(const Writer::Block& otherwise, const Value& only_sends) const {
    if (!geometry_.can_transpose_d()) return otherwise();
    const auto send = [&] {
      transposed_.send_tile([&](int subtile) { return is_eager(subtile); },
                            [&](int subtile) { return pack(accumulators_of(subtile)); });
    };
    parked_.choose([&] { parked_.send(output_type_.of_size(2), main_loop_.accumulators()); },
                   [&] { w_.when(only_sends & transposed_.can_send_tile(), send, otherwise); });
  }

  void finish_subtiles_in_a_loop(const FusedEpilogue& epilogue, const TileTerms& terms,
                                 const Value& partial_sum_index) const {
    const ClusterReduction reduction(block_);
    const Value has_terms =
        (epilogue.has_linear_terms() | !epilogue.applies_only(Activation::none)) & !finishes_whole_tile(epilogue);
    w_.when(block_.cluster_splits > 1, [&] { reduction.send([&](int subtile) { return accumulators_of(subtile); }); });
    const auto finish = [&](const Value& subtile) {
      const Values values = w_.declare(main_loop_.accumulators().front().type(), subtile_accumulators_);
      w_.when(
          block_.cluster_splits > 1, [&] { reduction.add_up(subtile, values); },
          [&] {
            w_.dispatch(subtile, geometry_.subtiles(), [&](int index) { copy(accumulators_of(index), values); });
          });
      w_.when(
          block_.argument(offsetof(WgmmaArguments, order.workspace_splits.value)) > 1,
          [&] { store_partial_sums(subtile, values, partial_sum_index); },
          [&] {
            w_.when(has_terms, [&] { apply_other_terms(subtile, values, epilogue, terms); });
            store_subtile(subtile, values, epilogue);
          });
    };
    w_.for_range(block_.split_rank, next_subtile_, block_.cluster_splits,
                 [&](const Value& subtile) { w_.when(store_.has(subtile), [&] { finish(subtile); }); });
  }

  Elements elements_of(const Value& subtile, std::span<const Value> values) const {
    return fragment_elements(values, block_.thread, store_.row_of(subtile), store_.column_of(subtile),
                             store_.end_column());
  }

  void apply_other_terms(const Value& subtile, const Values& values, const FusedEpilogue& epilogue,
                         const TileTerms& terms) const {
    w_.when(!has_whole_tile_epilogue(), [&] {
      FusedEpilogue::Sources sources =
          epilogue.global_sources(store_.matrix(), [&] { return elements_of(subtile, values); });
      sources.row_terms = [&](const auto& take) {
        const std::array rows = terms.rows_of(row_block_of(geometry_, subtile));
        for (std::size_t i = 0; i < values.size(); ++i) take(i, rows.at(i / 2 % 2));
      };
      epilogue.apply_linear(values, sources);
    });
    epilogue.apply_nonlinear(values,
                             {store_.matrix(), [&] { return elements_of(subtile, values); }, from_neighbouring_row});
  }

  void store_subtile(const Value& subtile, const Values& values, const FusedEpilogue& epilogue) const {
    const auto write = [&] {
      epilogue.write(store_.matrix(), elements_of(subtile, values),
                     has_gated_terms(block_.features) ? output_type_ : output_type_.not_of_size(2));
    };
    const auto send = [&] {
      const Values pairs = pack(values);
      with_store([&](const auto& store) {
        store.stage(pairs);
        store.send(subtile);
      });
    };
    if (has_16_bit_output(block_)) {
      w_.when(leaves_through_slots(epilogue), send, write);
    } else {
      transposed_.choose([&] { transposed_.write(elements_of(subtile, values)); }, write);
    }
  }

  void store_partial_sums(const Value& subtile, const Values& accumulators, const Value& partial_sum_index) const {
    const Value fragments_m = block_.argument(offsetof(WgmmaArguments, partial_sums.fragments_m));
    const Value fragments_n = block_.argument(offsetof(WgmmaArguments, partial_sums.fragments_n));
    const Value along_m = store_.row_of(subtile) / kBlockRows;
    const Value column = store_.column_of(subtile);
    const Value first = fma(fma(partial_sum_index, fragments_m, along_m), fragments_n, column / 8);
    const Value address = w_.argument(Type::u64, offsetof(WgmmaArguments, partial_sums.address)) +
                          wide_product(first, kFragmentBytes) + block_.thread % kWarpgroupThreads * 16;
    for (int fragment = 0; fragment < subtile_accumulators_ / 4; ++fragment) {
      w_.op_if((along_m < fragments_m) & (column + 8 * fragment < store_.end_column()), "st.global.v4.b32",
               {at(address, std::int64_t{fragment} * kFragmentBytes),
                vector_of(std::span(accumulators).subspan(static_cast<std::size_t>(fragment) * 4, 4))});
    }
  }

  const WgmmaBlock& block_;
  Writer& w_;
  const hopper::Geometry& geometry_;
  TypeArgument output_type_;
  int subtile_accumulators_;  // of one thread
  /// The stash has places for the subtiles from this one on.
  int first_deferred_;
  WgmmaMainLoop main_loop_;
  SubtileStore store_;
  TransposedStore transposed_;
  ParkedStore parked_;
  /// The subtiles from here on wait in the stash.
  Value next_subtile_;
  Values stash_;
};

}  // namespace

void emit_consumer(const WgmmaBlock& block) { WgmmaConsumer(block).emit(); }

}  // namespace gemmsmith::ptx
