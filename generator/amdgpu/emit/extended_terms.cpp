#include "generator/amdgpu/emit/extended_terms.hpp"

#include "generator/amdgpu/emit/activation.hpp"
#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {

TypeChoice load_c_type(Builder& b, DataType d, Features features) {
  if (!features.has(Feature::c_type)) return {{d}};
  TypeChoice choice{{DataType::bf16, DataType::f16, DataType::f32}, load_argument(b, &Arguments::c_type)};
  if (size_of(d) == 1) choice.types.push_back(d);
  return choice;
}

ExtendedTerms::ExtendedTerms(Builder& b, DataType d, Features features, LoadedArguments arguments, const WorkItem& item,
                             const Patch& patch)
    : b_(b), type_(d), features_(features), arguments_(std::move(arguments)), item_(item), patch_(patch) {}

void ExtendedTerms::place_lanes() {
  if (!is_extended(features_)) return;
  Builder& b = b_;
  b.comment("Prepare the extended terms");
  arguments_.load(b, &Arguments::extended_activation, &Arguments::clamp_max);
  if (has_aux_terms(features_)) b.optionally(has_bit(item_.flags, kHasAux), [&] { open_aux(); });
  if (has_gated_terms(features_)) b.optionally(has_bit(item_.flags, kIsGated), [&] { open_gated_d(); });
  if (features_.has(Feature::amax)) largest_ = b.named("largest magnitude", b.copy(File::vgpr, 0));
  if (!features_.has(Feature::bias_along_n)) return;
  b.optionally(has_bit(item_.flags, kHasColumnBiases), [&] {
    column_biases_ = b.named("column biases", b.vgpr(patch_.cells.columns));
    load_column_biases(0);
  });
}

void ExtendedTerms::add_column_biases(Reg values, const Strip& strip) {
  Builder& b = b_;
  when(Feature::bias_along_n, kHasColumnBiases, [&] {
    b.comment("Add the columns' biases");
    if (size_of(type_) < 4) {
      b.when(has_bit(item_.flags, kBiasHasOutputType), [&] {
        for (int column = 0; column < column_biases_.count; ++column)
          widen(b, column_biases_[column], column_biases_[column], 0, type_);
      });
    }
    const int rows = values.count / column_biases_.count;
    for (int index = 0; index < values.count; ++index)
      b.emit(Op::v_add_f32, {values[index], values[index], column_biases_[index / rows]});
    if (strip.next_column) load_column_biases(*strip.next_column);
  });
}

void ExtendedTerms::store_aux(Reg values, const Strip& strip) {
  when(Feature::aux_output, kStoresAux, [&] {
    b_.comment("Store aux");
    aux_->store(values, strip);
  });
}

void ExtendedTerms::activate(Reg values, const Strip& strip) {
  Builder& b = b_;
  when(Activation::clamp,
       [&] { emit_clamp(b, values, arguments_[&Arguments::clamp_min], arguments_[&Arguments::clamp_max]); });
  when(Activation::dgelu, [&] {
    aux_->load(strip, [&](int index, Reg input) {
      b.emit(Op::v_mul_f32, {values[index], values[index], emit_gelu_slope(b, input)});
    });
  });
  for (const Activation activation : {Activation::swiglu, Activation::clamped_swiglu})
    when(activation, [&] { emit_gated(b, activation, values); });
}

void ExtendedTerms::find_amax(Reg values, const Strip& strip) {
  Builder& b = b_;
  const LaneCells& cells = patch_.cells;
  when(Feature::amax, kHasAmax, [&] {
    b.comment("Find the largest magnitude within the edges, as bits, so that NaN wins");
    const Reg first_column = b(Op::v_add_u32, {strip.first_column, patch_.lane_column});
    const Reg magnitude = b.copy(File::vgpr, 0x7fffffff);
    const Reg columns_left = b(Op::v_sub_u32, {patch_.columns, first_column});
    const Reg rows_left = b(Op::v_sub_u32, {patch_.rows, patch_.lane_row});
    std::vector<Reg> masks;
    masks.reserve(cells.columns);
    for (int column = 0; column < cells.columns; ++column) {
      masks.push_back(
          b(Op::v_cndmask_b32, {0, magnitude, b(Op::v_cmp_lt_i32, {column * cells.column_step, columns_left})}));
    }
    const int rows = cells.runs * cells.rows;
    for (int index = 0; index < rows; ++index) {
      const Reg exists = b(Op::v_cmp_lt_i32, {index / cells.rows * cells.run_step + index % cells.rows, rows_left});
      Reg of_row = largest_;
      for (int column = 0; column < cells.columns; ++column)
        of_row = b(Op::v_max_u32, {of_row, b(Op::v_and_b32, {values[column * rows + index], masks[column]})});
      b.emit(Op::v_cndmask_b32, {largest_, largest_, of_row, exists});
    }
  });
}

void ExtendedTerms::store_gated(Reg values, const Strip& strip, int done) {
  if (!has_gated_terms(features_)) return;
  Builder& b = b_;
  const auto store = [&] {
    const Reg results = b.vgpr(values.count / 2);
    for (int index = 0; index < results.count; ++index) b.move(results[index], values[2 * index]);
    std::vector<Reg> cells = split_into_cells(results, patch_.cells);
    for (Reg& cell : cells) cell = narrow(b, cell, type_);
    gated_d_->store(cells, strip.first_column, false);
  };
  b.rarely(has_bit(item_.flags, kIsGated), store, done);
}

void ExtendedTerms::raise_amax() {
  Builder& b = b_;
  when(Feature::amax, kHasAmax, [&] {
    b.comment("Raise amax to the wave's largest magnitude");
    const Reg amax = b.buffer_descriptor(load_argument(b, &Arguments::amax));
    b.move(amax[2], static_cast<int>(sizeof(float)));
    const Reg lane_bytes = b.evaluate({{{0, log2_of(b.target().wave_size), sizeof(float)}}});
    for (int distance = 1; distance < b.target().wave_size; distance *= 2) {
      const Reg other = b.vgpr();
      b.memory(Op::ds_bpermute_b32, {other, b(Op::v_xor_b32, {4 * distance, lane_bytes}), largest_}, 4);
      b.emit(Op::v_max_u32, {largest_, largest_, other});
    }
    // The range check leaves the first lane alone to do it.
    b.memory(Op::buffer_atomic_umax, {largest_, lane_bytes, amax}, 4).device_scope =
        b.target().device_scope.has_value();
  });
}

void ExtendedTerms::when(Feature feature, Flag flag, const Builder::Body& body) {
  if (features_.has(feature)) b_.when(has_bit(item_.flags, flag), body);
}

void ExtendedTerms::when(Activation activation, const Builder::Body& body) {
  if (!features_.has(feature_of(activation))) return;
  b_.when(equal(arguments_[&Arguments::extended_activation], static_cast<int>(activation)), [&] {
    b_.comment("Apply " + std::string(kActivationNames.at(static_cast<std::size_t>(activation))));
    body();
  });
}

void ExtendedTerms::open_aux() {
  Builder& b = b_;
  arguments_.load(b, &Arguments::aux, &Arguments::ld_aux);
  aux_.emplace(b, patch_,
               MatrixArgument(arguments_, type_, &Arguments::aux, &Arguments::stride_aux, &Arguments::ld_aux),
               item_.batch, load_c_type(b, type_, features_));
  aux_->place_lanes();
  if (!features_.has(feature_of(Activation::dgelu))) return;
  b.optionally(equal(arguments_[&Arguments::extended_activation], static_cast<int>(Activation::dgelu)),
               [&] { aux_->start_loading("aux"); });
}

void ExtendedTerms::open_gated_d() {
  Builder& b = b_;
  arguments_.load(b, &Arguments::d, &Arguments::d);
  arguments_.load(b, &Arguments::stride_d, &Arguments::stride_d);
  arguments_.load(b, &Arguments::ldd, &Arguments::ldd);
  const MatrixArgument d(arguments_, type_, &Arguments::d, &Arguments::stride_d, &Arguments::ldd);
  d.follow_pointer(b, item_.flags, item_.batch);
  const Patch& half = gated_patch_.emplace(patch_.with_half_the_rows(b));
  gated_d_.emplace(b, half, d.element(b, item_.batch, half.corner_row, half.corner_column), d.ld, d.size_shift,
                   half.rows);
  gated_d_->place_lanes();
}

/// As they lie in memory, so that nothing waits for them yet.
void ExtendedTerms::load_column_biases(Operand first_column) {
  Builder& b = b_;
  const Reg address = load_argument(b, &Arguments::column_biases);
  const auto load = [&](int bytes) { patch_.load_columns(b, column_biases_, address, bytes, first_column); };
  if (size_of(type_) == 4) return load(4);
  b.when(has_bit(item_.flags, kBiasHasOutputType), [&] { load(size_of(type_)); }, [&] { load(4); });
}

}  // namespace gemmsmith::amdgpu
