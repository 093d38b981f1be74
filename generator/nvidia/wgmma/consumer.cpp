#include "generator/nvidia/wgmma/consumer.hpp"

#include <fmt/core.h>

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/cluster_reduction.hpp"
#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/main_loop.hpp"
#include "generator/nvidia/wgmma/subtile_store.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::kBlockRows;
using hopper::kFragmentBytes;
using hopper::kWarpgroupThreads;
using hopper::WgmmaArguments;

/// Asks L2 for the tile of C, which the epilogue would otherwise wait for subtile by subtile.
void prefetch_c(const WgmmaBlock& block, const WorkItem& item) {
  Writer& w = block.w;
  const Tile& tile = block.geometry.tile;
  const Value beta = load_scalar(w, Type::u32, offsetof(WgmmaArguments, gemm.beta));
  w.when(beta << 1 != 0, [&] {
    const Value m = block.argument(offsetof(WgmmaArguments, gemm.m));
    const Value bytes = block.argument(offsetof(WgmmaArguments, output_bytes));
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

/// A tile's accumulators leave subtile by subtile, in one of two ways. The *eager* way is a loop that can do
/// everything, while the tensor cores stand idle. The *deferred* way serves a 16-bit D whose epilogue only scales and
/// shifts rows: the subtiles are rounded into spare registers, and leave one in each step of the next tile's main loop.
class WgmmaConsumer {
 public:
  explicit WgmmaConsumer(const WgmmaBlock& block)
      : block_(block),
        w_(block.w),
        geometry_(block.geometry),
        outputs_(output_types(block.types.a)),
        has_16_bit_output_(!is_integer(block.types.d)),
        subtile_accumulators_(geometry_.subtile_columns() / 2),
        first_deferred_(geometry_.subtiles() - deferrable_subtiles()),
        main_loop_(block),
        store_(block),
        next_subtile_(w_.variable(Type::u32, geometry_.subtiles())) {
    for (int i = first_deferred_ * subtile_accumulators_ / 2; i < geometry_.subtiles() * subtile_accumulators_ / 2;
         ++i) {
      deferred_.push_back(w_.variable(Type::u32, 0));
    }
  }

  void emit() {
    const Value index = w_.variable(Type::u32, block_.scheduler.first_item);
    const WorkItem item = block_.scheduler.decode(index);
    block_.follow_previous_launch();
    const Value multiplies = block_.multiplies();
    w_.loop([&](const Value& done) {
      const Value steps = select(multiplies, item.steps, 0);
      prefetch_c(block_, item);
      main_loop_.start(steps, [&] { send_deferred_subtile(); });

      w_.comment("Prepare the epilogue and the next tile while the last products run");
      const FusedEpilogue epilogue(w_, outputs_, item.matrix);
      store_.aim(item, epilogue.d_address());
      const Value partial_sum_index = w_.variable(Type::u32, item.partial_sum_index);
      index.set(index + block_.scheduler.item_step);
      const Value has_next = index < block_.scheduler.items;
      w_.when(has_next, [&] { assign(item, block_.scheduler.decode(index)); });
      if (has_16_bit_output_) load_row_terms(epilogue);
      next_subtile_.set(count_eager_subtiles(has_next, select(multiplies, item.steps, 0)));
      main_loop_.finish(steps);

      store_eager_subtiles(epilogue, partial_sum_index);
      w_.op_if(!has_next, "bra", {done});
      round_deferred_subtiles();
    });
    store_.drain();
  }

 private:
  using Values = std::vector<Value>;

  static void assign(const WorkItem& item, const WorkItem& next) {
    for (const auto field :
         {&WorkItem::row, &WorkItem::column, &WorkItem::matrix, &WorkItem::partial_sum_index, &WorkItem::steps}) {
      (item.*field).set(next.*field);
    }
  }

  int deferrable_subtiles() const {
    constexpr int kWorkingRegisters = 40;
    if (!has_16_bit_output_) return 0;
    const int product = is_fp8(block_.types.a) ? geometry_.tile.n / 2 : 0;
    const int spare = block_.registers.consumer - geometry_.accumulators_per_thread() - product - kWorkingRegisters;
    return std::clamp(spare / (subtile_accumulators_ / 2), 0, geometry_.subtiles());
  }

  Value splits_in_workspace() const {
    return block_.argument(offsetof(WgmmaArguments, order.workspace_splits.value)) > 1;
  }
  Value output_is(DataType type) const {
    return block_.argument(offsetof(WgmmaArguments, gemm.output_type)) == static_cast<int>(type);
  }
  Value output_has_16_bits() const { return output_is(DataType::f16) | output_is(DataType::bf16); }

  void load_row_terms(const FusedEpilogue& epilogue) {
    is_affine_ = epilogue.is_affine() & output_has_16_bits() & !splits_in_workspace();
    Values rows;
    const Value first = store_.row_of(w_.variable(Type::u32, 0)) + fragment_row(block_.thread);
    for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
      for (const int offset : {0, 8}) rows.push_back(first + (row_block * kBlockRows + offset));
    }
    row_terms_ = epilogue.row_terms(rows);
  }

  /// The next tile must have a step for each deferred subtile.
  Value count_eager_subtiles(const Value& has_next, const Value& next_steps) const {
    if (deferred_.empty()) return geometry_.subtiles();
    const Value deferred = min(next_steps, geometry_.subtiles() - first_deferred_);
    return geometry_.subtiles() - select(has_next & is_affine_, deferred, 0);
  }

  /// Past the tile's last column, the last fragment repeats.
  Values accumulators_of(int subtile) const {
    const int per_block = geometry_.tile.n / 2;
    const int block_start = subtile / geometry_.subtiles_per_block() * per_block;
    const int first = subtile % geometry_.subtiles_per_block() * subtile_accumulators_;
    Values accumulators;
    for (int i = first; i < first + subtile_accumulators_; ++i) {
      const int held = block_start + (i < per_block ? i : per_block - 4 + i % 4);
      accumulators.push_back(main_loop_.accumulators()[static_cast<std::size_t>(held)]);
    }
    return accumulators;
  }

  /// `terms` are those of the upper and lower row of a block.
  static Values apply_terms(const Values& accumulators, std::span<const FusedEpilogue::RowTerms> terms) {
    Values values;
    for (std::size_t i = 0; i < accumulators.size(); ++i) {
      values.push_back(fma(accumulators[i], terms[i / 2 % 2].factor, terms[i / 2 % 2].bias));
    }
    return values;
  }

  Values pack(const Values& values) const {
    Values pairs;
    for (std::size_t i = 0; i < values.size(); i += 2) {
      const auto pair = [&](DataType type) { return pack_pair(type, values[i], values[i + 1]); };
      pairs.push_back(size_of(block_.types.a) == 2
                          ? pair(block_.types.a)
                          : select(output_is(DataType::f16), pair(DataType::f16), pair(DataType::bf16)));
    }
    return pairs;
  }

  std::span<const Value> deferred_pairs(int subtile) const {
    const auto count = static_cast<std::size_t>(subtile_accumulators_ / 2);
    return std::span(deferred_).subspan(static_cast<std::size_t>(subtile - first_deferred_) * count, count);
  }

  Values affine_pairs(int subtile) const {
    const auto row_block = static_cast<std::size_t>(subtile / geometry_.subtiles_per_block());
    return pack(apply_terms(accumulators_of(subtile), std::span(row_terms_).subspan(2 * row_block)));
  }

  void round_deferred_subtiles() const {
    for (int subtile = first_deferred_; subtile < geometry_.subtiles(); ++subtile) {
      const Values pairs = affine_pairs(subtile);
      for (std::size_t i = 0; i < pairs.size(); ++i) deferred_pairs(subtile)[i].set(pairs[i]);
    }
  }

  void send_deferred_subtile() const {
    if (deferred_.empty()) return;
    w_.when(next_subtile_ < geometry_.subtiles(), [&] {
      w_.dispatch(next_subtile_ - first_deferred_, geometry_.subtiles() - first_deferred_,
                  [&](int index) { store_.stage(deferred_pairs(first_deferred_ + index)); });
      store_.send(next_subtile_);
      next_subtile_.set(next_subtile_ + 1);
    });
  }

  void store_eager_subtiles(const FusedEpilogue& epilogue, const Value& partial_sum_index) const {
    const auto in_a_loop = [&] {
      const ClusterReduction exchange(block_);
      w_.when(block_.cluster_splits > 1, [&] { exchange.send([&](int subtile) { return accumulators_of(subtile); }); });
      w_.for_range(block_.split_rank, next_subtile_, block_.cluster_splits,
                   [&](const Value& subtile) { store_subtile(subtile, exchange, epilogue, partial_sum_index); });
    };
    // The loop's branches take longer than its work, so the usual case has straight code of its own.
    const auto unrolled = [&] {
      for (int subtile = 0; subtile < geometry_.subtiles(); ++subtile) {
        w_.when(subtile < first_deferred_ ? w_.variable(Type::pred, 1) : next_subtile_ > subtile, [&] {
          store_.stage(affine_pairs(subtile));
          store_.send_by_tma(subtile);
        });
      }
    };
    if (has_16_bit_output_) {
      w_.when(is_affine_ & store_.is_mapped() & (block_.cluster_splits == 1), unrolled, in_a_loop);
    } else {
      in_a_loop();
    }
  }

  void store_subtile(const Value& subtile, const ClusterReduction& exchange, const FusedEpilogue& epilogue,
                     const Value& partial_sum_index) const {
    const Values accumulators = w_.declare(main_loop_.accumulators().front().type(), subtile_accumulators_);
    w_.when(
        block_.cluster_splits > 1, [&] { exchange.add_up(subtile, accumulators); },
        [&] {
          w_.dispatch(subtile, geometry_.subtiles(), [&](int index) {
            const Values chosen = accumulators_of(index);
            for (std::size_t i = 0; i < accumulators.size(); ++i) accumulators[i].set(chosen[i]);
          });
        });
    const auto finish = [&] {
      apply_epilogue(subtile, accumulators, epilogue);
      if (!has_16_bit_output_) return;
      w_.when(output_has_16_bits(), [&] {
        store_.stage(pack(accumulators));
        store_.send(subtile);
      });
    };
    w_.when(splits_in_workspace(), [&] { store_partial_sums(subtile, accumulators, partial_sum_index); }, finish);
  }

  /// For each of a subtile's accumulators.
  std::vector<FusedEpilogue::RowTerms> terms_of(const Value& subtile) const {
    std::array rows{row_terms_[0], row_terms_[1]};
    for (std::size_t i = 2; i < row_terms_.size(); ++i) {
      const Value reached = subtile >= static_cast<int>(i / 2) * geometry_.subtiles_per_block();
      rows[i % 2] = {select(reached, row_terms_[i].factor, rows[i % 2].factor),
                     select(reached, row_terms_[i].bias, rows[i % 2].bias)};
    }
    std::vector<FusedEpilogue::RowTerms> terms(static_cast<std::size_t>(subtile_accumulators_));
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = rows[i / 2 % 2];
    return terms;
  }

  void apply_epilogue(const Value& subtile, const Values& accumulators, const FusedEpilogue& epilogue) const {
    const auto elements = [&] {
      return fragment_elements(accumulators, block_.thread, store_.row_of(subtile), store_.column_of(subtile),
                               store_.end_column());
    };
    if (!has_16_bit_output_) {
      epilogue.store(elements());
      return;
    }
    epilogue.apply_in_place(accumulators, terms_of(subtile), elements);
    std::vector<DataType> direct = outputs_;
    std::erase_if(direct, [](DataType type) { return size_of(type) == 2; });
    w_.when(!output_has_16_bits(), [&] { epilogue.write(elements(), accumulators, direct); });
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
  std::vector<DataType> outputs_;
  bool has_16_bit_output_;
  int subtile_accumulators_;  // of one thread
  int first_deferred_;
  WgmmaMainLoop main_loop_;
  SubtileStore store_;
  /// The subtiles from here on wait in `deferred_`.
  Value next_subtile_;
  Values deferred_;
  Value is_affine_;
  std::vector<FusedEpilogue::RowTerms> row_terms_;
};

}  // namespace

void emit_consumer(const WgmmaBlock& block) { WgmmaConsumer(block).emit(); }

std::vector<DataType> output_types(DataType input) {
  using enum DataType;
  if (is_fp8(input)) return {f16, bf16, f32, e4m3, e5m2};
  return is_integer(input) ? std::vector{i32} : std::vector{input, f32};
}

}  // namespace gemmsmith::ptx
