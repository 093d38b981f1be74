#include "generator/nvidia/wgmma/extended_tile.hpp"

#include <fmt/core.h>

#include "generator/nvidia/activation.hpp"
#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/staged_c.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::kBlockRows;

class ExtendedTileEmitter {
 public:
  ExtendedTileEmitter(const WgmmaBlock& block, const WgmmaMainLoop& main_loop, const SubtileStore& store,
                      const FusedEpilogue& epilogue)
      : block_(block),
        w_(block.w),
        geometry_(block.geometry),
        main_loop_(main_loop),
        store_(store),
        epilogue_(epilogue),
        terms_(epilogue.extended()),
        accumulators_(main_loop.accumulators()) {}

  void emit() const {
    // GELU runs while its input leaves, subtile by subtile, since all SMs store at once and L2 is slow to take that.
    w_.when(
        is_activation(w_, Activation::gelu),
        [&] {
          for (int subtile = 0; subtile < geometry_.subtiles(); ++subtile) {
            terms_.when_stores_aux([&] { send_aux(subtile); });
            activate(w_, Activation::gelu, accumulators_of(subtile));
          }
        },
        [&] {
          terms_.when_stores_aux([&] {
            for (int subtile = 0; subtile < geometry_.subtiles(); ++subtile) send_aux(subtile);
          });
        });
    terms_.when_activation(Activation::relu, [&] { activate(w_, Activation::relu, accumulators_); });
    terms_.when_activation(Activation::clamp, [&] { terms_.clamp(accumulators_); });
    if (can_stage_c(block_)) terms_.when_activation(Activation::dgelu, [&] { multiply_by_slopes(); });
    for (const Activation activation : {Activation::swiglu, Activation::clamped_swiglu})
      terms_.when_activation(activation, [&] { gate(activation); });
    terms_.when_has_amax([&] { find_amax(); });
    epilogue_.scale_output(accumulators_);
    if (!packs_bytes(block_)) return;
    w_.when(block_.argument(offsetof(hopper::WgmmaArguments, output_bytes)) == 1,
            [&] { epilogue_.output_type().of_size(1).dispatch(w_, [&](DataType type) { pack_bytes(type); }); });
  }

 private:
  using Values = std::span<const Value>;

  Values accumulators_of(int subtile) const { return main_loop_.accumulators_of(subtile); }

  /// Gives `halve` each fragment's four accumulators, and the two that take its results.
  void for_fragments(const std::function<void(Values, Values)>& halve) const {
    for (int subtile = 0; subtile < geometry_.subtiles(); ++subtile) {
      const Values values = accumulators_of(subtile);
      for (std::size_t first = 0; first < values.size(); first += 4)
        halve(values.subspan(first, 4), values.subspan(first / 2, 2));
    }
  }

  /// Of a warp's 16 rows, pair i belongs in the lanes that held row i. Its even row is the upper one of this lane if i
  /// is under 4, and else the lower one.
  Value lane_of_even_row() const { return (block_.thread & 12) * 2 + (block_.thread & 3); }
  Value takes_lower_rows() const { return (block_.thread & 16) != 0; }

  void send_aux(int subtile) const {
    std::vector<Value> pairs = pack_pairs(staged_type(epilogue_), accumulators_of(subtile));
    pairs.resize(static_cast<std::size_t>(geometry_.subtile_columns() / 4), pairs.back());
    store_.send_aux(subtile, pairs);
  }

  void multiply_by_slopes() const {
    staged_type(epilogue_).dispatch(w_, [&](DataType type) {
      read_staged_c(block_, main_loop_, type, [&](std::size_t i, const Value& input) {
        accumulators_[i].set(accumulators_[i] * gelu_slope(input));
      });
    });
  }

  /// The lanes of an even row and of the next share their work: the first takes their upper pair, the second the lower.
  void gate(Activation activation) const {
    const Value is_odd = (block_.thread & kLanesPerRow) != 0;
    const Value source = lane_of_even_row() + select(takes_lower_rows(), kLanesPerRow, 0);
    for_fragments([&](Values fragment, Values results) {
      for (std::size_t column = 0; column < 2; ++column) {
        const Value& upper = fragment[column];
        const Value& lower = fragment[2 + column];
        const Value other = from_neighbouring_row(select(is_odd, upper, lower));
        results[column].set(
            shuffle(gated(activation, select(is_odd, other, upper), select(is_odd, lower, other)), source));
      }
    });
  }

  /// Two rows of an 8-bit D make one element of a 16-bit matrix.
  void pack_bytes(DataType type) const {
    const Value source = lane_of_even_row();
    const Value selector = select(takes_lower_rows(), 0x7362, 0x5140);
    for_fragments([&](Values fragment, Values results) {
      const auto two_columns = [&](std::size_t first) {
        return w_.compute(Type::b16, fmt::format("cvt.rn.satfinite.{}x2.f32", name(type)),
                          {fragment[first + 1], fragment[first]});
      };
      const Value bytes = w_.variable(Type::u32, vector_of({two_columns(0), two_columns(2)}));
      w_.op("prmt.b32", {results[0], shuffle(bytes, source), shuffle(bytes, source + kLanesPerRow), selector});
    });
  }

  /// Accumulators past the edges hold anything.
  void find_amax() const {
    const Value first = w_.variable(Type::u32, 0);
    const Value columns = (store_.end_column() - store_.column_of(first) - block_.thread % 4 * 2).to(Type::s32);
    const Value m = block_.argument(offsetof(hopper::GemmArguments, m));
    const Value row = store_.row_of(first) + fragment_row(block_.thread);
    const Value largest = w_.variable(Type::f32, f32(0));
    for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
      const std::array of_rows{w_.variable(Type::f32, f32(0)), w_.variable(Type::f32, f32(0))};
      for (int i = 0; i < geometry_.tile.n / 2; ++i) {
        const int index = row_block * geometry_.tile.n / 2 + i;
        raise_magnitude(of_rows.at(static_cast<std::size_t>(i / 2 % 2)), accumulators_[static_cast<std::size_t>(index)],
                        columns > i / 4 * 8 + i % 2);
      }
      raise_magnitude(largest, of_rows[0], row + row_block * kBlockRows < m);
      raise_magnitude(largest, of_rows[1], row + (row_block * kBlockRows + 8) < m);
    }
    terms_.raise_amax(largest);
  }

  const WgmmaBlock& block_;
  Writer& w_;
  const hopper::Geometry& geometry_;
  const WgmmaMainLoop& main_loop_;
  const SubtileStore& store_;
  const FusedEpilogue& epilogue_;
  const ExtendedTerms& terms_;
  Values accumulators_;
};

}  // namespace

void finish_extended_tile(const WgmmaBlock& block, const WgmmaMainLoop& main_loop, const SubtileStore& store,
                          const FusedEpilogue& epilogue) {
  if (has_16_bit_output(block)) ExtendedTileEmitter(block, main_loop, store, epilogue).emit();
}

bool packs_bytes(const WgmmaBlock& block) { return is_fp8(block.types.b) && block.features.has(Feature::amax); }

}  // namespace gemmsmith::ptx
