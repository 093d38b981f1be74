#include "generator/amdgpu/emit/output.hpp"

#include "generator/amdgpu/emit/activation.hpp"
#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {

LaneColumns::LaneColumns(Builder& b, const MatrixArgument& matrix, Reg index, const LaneRows& rows)
    : ld_(matrix.ld()), element_bytes_(matrix.element_bytes()) {
  in_corner_column_ =
      b.vector_multiply_add(rows.row, element_bytes_, matrix.address(b, index, rows.corner_row, rows.corner_column));
}

Reg LaneColumns::address(Builder& b, Reg column) const {
  return b.vector_multiply_add(b(Op::v_lshlrev_b32, {log2_of(element_bytes_), column}), ld_, in_corner_column_);
}

void for_each_piece(Reg tuple, const std::function<void(Reg, int)>& move) {
  for (int first = 0; first < tuple.count; first += 4)
    move(tuple.slice(first, std::min(4, tuple.count - first)), 4 * first);
}

Output::Output(Builder& b, DataType d, const WorkItem& item, const LaneRows& rows)
    : b_(b), type_(d), compute_(info(d).accumulator), lane_rows_(rows_per_lane(d)), item_(item), rows_(rows) {
  const MatrixArgument c(b, d, &Arguments::c, &Arguments::stride_c, &Arguments::ldc);
  const MatrixArgument output(b, d, &Arguments::d, &Arguments::stride_d, &Arguments::ldd);
  const ScalarArgument alpha(b, compute_, &Arguments::alpha, &Arguments::alpha_address);
  const ScalarArgument beta(b, compute_, &Arguments::beta, &Arguments::beta_address);
  const Reg m = load_argument(b, &Arguments::m);
  const Reg n = load_argument(b, &Arguments::n);
  const FusedArguments fused = is_fused() ? load_fused_arguments() : FusedArguments{};

  const Reg wave_rows = b(Op::s_min_i32, {b(Op::s_sub_u32, {m, rows.corner_row}), rows.span});
  rows_present_ = b(Op::v_sub_u32, {wave_rows, rows.row});
  const Reg wave_columns = b(Op::s_max_i32, {b(Op::s_sub_u32, {n, rows.corner_column}), 0});
  columns_present_ = b.select(below(rows.corner_row, m), wave_columns, 0);
  ragged_ = b(Op::s_and_b32, {wave_rows, lane_rows_ - 1});
  alpha_ = alpha.resolve(b);
  beta_ = beta.resolve(b);
  beta_bits_ = magnitude_bits(b, compute_, beta_);
  output.follow_pointer(b, item.flags, item.batch);
  b.when(differs(beta_bits_, 0), [&] { c.follow_pointer(b, item.flags, item.batch); });
  c_ = {b, c, item.batch, rows};
  d_ = {b, output, item.batch, rows};
  if (is_fused()) load_fused_terms(fused);
}

Reg Output::value(Reg values, int row) const {
  return values.slice(row * registers_of(compute_), registers_of(compute_));
}

Reg Output::vector_address(Reg vector, Reg corner, Reg index, int element_bytes) {
  return b_.vector_multiply_add(b_(Op::v_add_u32, {corner, index}), element_bytes, vector);
}

void Output::load_rows(Reg values, Reg from, DataType type) {
  b_.move(values, 0);
  for (int row = 0; row < lane_rows_; ++row) {
    b_.masked(b_(Op::v_cmp_lt_i32, {row, rows_present_}),
              [&] { b_.memory(Op::global_load, {value(values, row), from}, size_of(type), row * size_of(type)); });
  }
  for (int row = 0; row < lane_rows_ && size_of(type) < 4; ++row) widen(b_, values[row], values[row], 0, type);
}

Output::FusedArguments Output::load_fused_arguments() {
  column_scales_ = load_argument(b_, &Arguments::scale_b);
  activation_ = load_argument(b_, &Arguments::activation);
  return {load_argument(b_, &Arguments::bias), load_argument(b_, &Arguments::scale_a),
          load_argument(b_, &Arguments::scale_d)};
}

void Output::load_fused_terms(const FusedArguments& arguments) {
  Builder& b = b_;
  b.comment("Scales and bias");
  const auto& [bias, scale_a, scale_d] = arguments;
  const auto first_or_one = [&](Reg address) {
    const Reg scale = b.copy(File::sgpr, 1.0F);
    b.when(is_set(b, address), [&] { b.memory(Op::s_load, {scale, address}, 4); });
    return scale;
  };
  const auto tensor_scale = [&](Reg address, Flag is_vector) {
    const Reg loaded = first_or_one(address);
    return b.select(has_bit(item_.flags, is_vector), 1.0F, loaded);
  };
  scale_d_ = first_or_one(scale_d);
  const Reg common = b(Op::v_mul_f32, {alpha_, tensor_scale(scale_a, kScaleAIsVector)});
  b.emit(Op::v_mul_f32, {common, tensor_scale(column_scales_, kScaleBIsVector), common});

  const auto load_vector = [&](Reg values, Reg vector, DataType type) {
    load_rows(values, vector_address(vector, rows_.corner_row, rows_.row, size_of(type)), type);
  };
  row_scales_ = b.vgpr(lane_rows_);
  b.move(row_scales_, 1.0F);
  b.when(has_bit(item_.flags, kScaleAIsVector), [&] { load_vector(row_scales_, scale_a, DataType::f32); });
  for (int row = 0; row < lane_rows_; ++row) b.emit(Op::v_mul_f32, {row_scales_[row], row_scales_[row], common});

  biases_ = b.vgpr(lane_rows_);
  b.move(biases_, 0);
  b.when(is_set(b, bias), [&] {
    if (type_ == DataType::f32) return load_vector(biases_, bias, type_);
    b.when(
        has_bit(item_.flags, kBiasHasOutputType), [&] { load_vector(biases_, bias, type_); },
        [&] { load_vector(biases_, bias, DataType::f32); });
  });
  b.emit(Op::await, {biases_});
}

Reg Output::active_lanes(Reg column) {
  return b_(Op::s_and, {b_(Op::v_cmp_lt_i32, {0, rows_present_}), b_(Op::v_cmp_lt_i32, {column, columns_present_})});
}

void Output::prefetch(Reg column, int step, int count) {
  Builder& b = b_;
  queue_.resize(count);
  for (Prefetched& entry : queue_) {
    entry = {b.vgpr(lane_rows_ * size_of(type_) / 4), b.vgpr()};
    b.emit(Op::declare, {entry.c});
    b.emit(Op::declare, {entry.column_scale});
  }
  // The wait falls here. In the caller's loop it would also wait for the stores of the round before.
  const auto load_all = [&](Reg Prefetched::* member, const std::function<Reg(Reg)>& address_of) {
    for (int index = 0; index < count; ++index) {
      const Reg own = b(Op::v_add_u32, {index * step, column});
      const Reg address = address_of(own);
      const Reg to = queue_[index].*member;
      b.masked(active_lanes(own), [&] { b.memory(Op::global_load, {to, address}, 4 * to.count); });
    }
    b.emit(Op::await, {queue_.back().*member});
  };
  b.when(differs(b.select(equal(ragged_, 0), beta_bits_, 0), 0),
         [&] { load_all(&Prefetched::c, [&](Reg own) { return c_.address(b, own); }); });
  if (!is_fused()) return;
  b.when(has_bit(item_.flags, kScaleBIsVector), [&] {
    load_all(&Prefetched::column_scale,
             [&](Reg own) { return vector_address(column_scales_, rows_.corner_column, own, 4); });
  });
}

void Output::add_c(Reg accumulators, Reg column) {
  const Reg old = b_.vgpr(accumulators.count);
  const auto from_queue = [&] {
    for (int row = 0; row < lane_rows_; ++row) widen(b_, value(old, row), queue_[0].c, row, type_);
    for (std::size_t index = 1; index < queue_.size(); ++index) b_.move(queue_[index - 1].c, queue_[index].c);
  };
  if (lane_rows_ == 1) {
    from_queue();
  } else {
    b_.when(equal(ragged_, 0), from_queue, [&] {
      load_rows(old, c_.address(b_, column), type_);
      b_.emit(Op::await, {old});
    });
  }
  for (int row = 0; row < lane_rows_; ++row)
    multiply_add(b_, compute_, value(accumulators, row), beta_, value(old, row));
}

void Output::store(Reg accumulators, Reg column) {
  Builder& b = b_;
  const Reg packed = narrow(b, accumulators, type_);
  const Reg to = d_.address(b, column);
  const auto whole = [&] { b.memory(Op::global_store, {to, packed}, 4 * packed.count); };
  if (lane_rows_ == 1) return whole();
  b.when(equal(ragged_, 0), whole, [&] {
    b.masked(b(Op::v_cmp_lt_i32, {lane_rows_ - 1, rows_present_}), whole);
    // The lanes on the edge all have the same few rows.
    b.masked(b(Op::v_cmp_lt_i32, {rows_present_, lane_rows_}), [&] {
      const int done = b.new_label();
      for (int row = 0; row + 1 < lane_rows_; ++row) {
        const int offset = row * size_of(type_);
        const Reg word = packed.slice(offset / 4, registers_of(type_));
        const Reg element = offset % 4 == 0 ? word : b(Op::v_lshrrev_b32, {offset % 4 * 8, word});
        b.memory(Op::global_store, {to, element}, size_of(type_), offset);
        b.test(equal(ragged_, row + 1));
        b.branch(Op::s_cbranch_scc1, done);
      }
      b.place(done);
    });
  });
}

void Output::finish(Reg accumulators, Reg column) {
  Builder& b = b_;
  const auto scale = [&](Reg factor) {
    for (int row = 0; row < lane_rows_; ++row)
      multiply(b, compute_, value(accumulators, row), factor, value(accumulators, row));
  };
  if (is_fused()) {
    b.when(has_bit(item_.flags, kScaleBIsVector), [&] {
      scale(queue_[0].column_scale);
      for (std::size_t index = 1; index < queue_.size(); ++index)
        b.move(queue_[index - 1].column_scale, queue_[index].column_scale);
    });
    for (int row = 0; row < lane_rows_; ++row)
      b.emit(Op::v_fma_f32, {accumulators[row], accumulators[row], row_scales_[row], biases_[row]});
  } else {
    scale(alpha_);
  }
  b.when(differs(beta_bits_, 0), [&] { add_c(accumulators, column); });
  if (is_fused()) {
    emit_activation(b, activation_, accumulators);
    b.when(differs(scale_d_, 1.0F), [&] { scale(scale_d_); });
  }
  store(accumulators, column);
}

}  // namespace gemmsmith::amdgpu
