#include "generator/amdgpu/emit/epilogue_terms.hpp"

#include "generator/amdgpu/emit/activation.hpp"
#include "generator/amdgpu/emit/group_scheduler.hpp"
#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Enough for no instruction of an activation to wait on the one before it.
constexpr int kActivatedTogether = 8;

}  // namespace

EpilogueTerms::EpilogueTerms(Builder& b, DataType d, Features features, LoadedArguments arguments, const WorkItem& item,
                             const Patch& patch)
    : b_(b),
      type_(d),
      compute_(compute_type_for(d)),
      patch_(patch),
      flags_(item.flags),
      extended_(b, d, features, arguments, item, patch) {
  b.comment("Load the scalars of the epilogue's terms");
  arguments.load(b, &Arguments::bias, &Arguments::beta);
  alpha_ = ScalarArgument(arguments, compute_, &Arguments::alpha, &Arguments::alpha_address).resolve(b);
  beta_ = ScalarArgument(arguments, compute_, &Arguments::beta, &Arguments::beta_address).resolve(b);
  beta_bits_ = magnitude_bits(b, compute_, beta_);
  b.optionally(reads_c(), [&] {
    const MatrixArgument c(arguments, d, &Arguments::c, &Arguments::stride_c, &Arguments::ldc);
    c.follow_pointer(b, item.flags, item.batch);
    c_.emplace(b, patch, c, item.batch, load_c_type(b, d, features));
  });
  if (!is_fused()) return;

  const auto first_or_one = [&](Reg address) {
    const Reg scale = b.copy(File::sgpr, 1.0F);
    b.rarely(is_set(b, address), [&] { b.memory(Op::s_load, {scale, address}, 4); });
    return scale;
  };
  follow_group_vectors(b, arguments, item);
  bias_ = arguments[&Arguments::bias];
  scale_a_ = arguments[&Arguments::scale_a];
  scale_b_ = arguments[&Arguments::scale_b];
  activation_ = arguments[&Arguments::activation];
  tensor_scale_a_ = first_or_one(scale_a_);
  tensor_scale_b_ = first_or_one(scale_b_);
  scale_d_ = first_or_one(arguments[&Arguments::scale_d]);
  b.emit(Op::await, {tensor_scale_a_, tensor_scale_b_, scale_d_});
}

void EpilogueTerms::place_lanes() {
  Builder& b = b_;
  b.optionally(reads_c(), [&] {
    c_->place_lanes();
    c_->start_loading("C");
  });
  if (!is_fused()) return;
  b.optionally(has_bit(flags_, kScaleBIsVector), [&] {
    column_scales_ = b.named("column scales", b.vgpr(patch_.cells.columns));
    patch_.load_columns(b, column_scales_, scale_b_, sizeof(float), 0);
  });
  extended_.place_lanes();
  load_row_terms();
}

void EpilogueTerms::load_rows(Reg values, Reg vector, DataType type) {
  Builder& b = b_;
  const LaneCells& cells = patch_.cells;
  const int bytes = size_of(type);
  const Reg descriptor = open_vector(b, vector, patch_.corner_row, patch_.rows, bytes);
  const Reg offset = b(Op::v_lshlrev_b32, {log2_of(bytes), patch_.lane_row});
  // The range check is by the dword, so smaller elements come one by one.
  const int together = bytes == 4 ? std::min(cells.rows, 4) : 1;
  for (int index = 0; index < values.count; index += together) {
    const int row = index / cells.rows * cells.run_step + index % cells.rows;
    b.memory(Op::buffer_load, {values.slice(index, together), offset, descriptor}, together * bytes, row * bytes);
  }
  for (int index = 0; index < values.count && bytes < 4; ++index) widen(b, values[index], values[index], 0, type);
}

void EpilogueTerms::load_row_terms() {
  Builder& b = b_;
  b.comment("Load the rows' scales and biases");
  const int rows = patch_.cells.runs * patch_.cells.rows;
  row_scales_ = b.named("row scales", b.vgpr(rows));
  biases_ = b.named("biases", b.vgpr(rows));
  b.move(row_scales_, 1.0F);
  b.move(biases_, 0);
  b.rarely(has_bit(flags_, kScaleAIsVector), [&] { load_rows(row_scales_, scale_a_, DataType::f32); });
  b.when(is_set(b, bias_), [&] {
    if (type_ == DataType::f32) return load_rows(biases_, bias_, type_);
    b.when(
        has_bit(flags_, kBiasHasOutputType), [&] { load_rows(biases_, bias_, type_); },
        [&] { load_rows(biases_, bias_, DataType::f32); });
  });
  const Reg common = b(Op::v_mul_f32, {alpha_, b.select(has_bit(flags_, kScaleAIsVector), 1.0F, tensor_scale_a_)});
  b.emit(Op::v_mul_f32, {common, b.select(has_bit(flags_, kScaleBIsVector), 1.0F, tensor_scale_b_), common});
  scale(row_scales_, common);
  // The wait falls here. In the caller's loop it would also wait for the stores of the strip before.
  b.emit(Op::await, {biases_});
}

void EpilogueTerms::apply(Reg values, const Strip& strip) {
  Builder& b = b_;
  if (is_fused()) {
    b.rarely(has_bit(flags_, kScaleBIsVector), [&] { scale_columns(values, strip); });
    scale_rows_and_add_bias(values);
    extended_.add_column_biases(values, strip);
  } else {
    scale(values, alpha_);
  }
  b.when(reads_c(), [&] { add_c(values, strip); });
  if (!is_fused()) return;
  extended_.store_aux(values, strip);
  b.rarely(differs(activation_, static_cast<int>(Activation::none)), [&] { activate(values); });
  extended_.activate(values, strip);
  extended_.find_amax(values, strip);
  b.rarely(differs(scale_d_, 1.0F), [&] { scale(values, scale_d_); });
}

void EpilogueTerms::scale(Reg values, Reg factor) {
  for (int first = 0; first < values.count; first += factor.count)
    multiply(b_, compute_, values.slice(first, factor.count), factor, values.slice(first, factor.count));
}

void EpilogueTerms::scale_columns(Reg values, const Strip& strip) {
  const int rows = values.count / column_scales_.count;
  for (int column = 0; column < column_scales_.count; ++column)
    scale(values.slice(column * rows, rows), column_scales_[column]);
  if (strip.next_column) patch_.load_columns(b_, column_scales_, scale_b_, sizeof(float), *strip.next_column);
}

void EpilogueTerms::scale_rows_and_add_bias(Reg values) {
  b_.comment("Scale the rows and add the bias");
  for (int index = 0; index < values.count; ++index) {
    const int row = index % biases_.count;
    b_.emit(Op::v_fma_f32, {values[index], values[index], row_scales_[row], biases_[row]});
  }
}

void EpilogueTerms::add_c(Reg values, const Strip& strip) {
  const int size = registers_of(compute_);
  b_.comment("Add beta times C");
  c_->load(strip,
           [&](int index, Reg old) { multiply_add(b_, compute_, values.slice(index * size, size), beta_, old); });
}

/// A loop that rotates the values, since the code of all the activations for a whole strip would be a third of a
/// kernel.
void EpilogueTerms::activate(Reg values) {
  Builder& b = b_;
  b.comment("Apply the activation");
  const int together = std::min(lowest_bit(values.count), kActivatedTogether);
  if (values.count <= kActivatedTogether) return emit_activation(b, activation_, values);
  const int rest = values.count - together;
  const Reg left = b.copy(File::sgpr, values.count);
  b.repeat([&] {
    const Reg first = b.copy(File::vgpr, values.slice(0, together));
    emit_activation(b, activation_, first);
    b.move(values.slice(0, rest), values.slice(together, rest));
    b.move(values.slice(rest, together), first);
    b.emit(Op::s_sub_u32, {left, left, together});
    return above(left, 0);
  });
}

}  // namespace gemmsmith::amdgpu
