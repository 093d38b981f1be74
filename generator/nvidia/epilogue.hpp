#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "generator/nvidia/extended_terms.hpp"
#include "logic/gemm/epilogue.hpp"
#include "logic/types/data_type.hpp"

namespace gemmsmith::ptx {

/// The address of one matrix of the batch. `offset` is that of a MatrixArgument in GemmArguments.
Value matrix_address(Writer& w, std::size_t offset, const Value& batch_index);

/// A 32-bit alpha or beta, from the host or the device. `offset` is that of a ScalarArgument.
Value load_scalar(Writer& w, Type type, std::size_t offset);

/// The types of D that one entry point serves for these inputs and their compute type.
std::vector<DataType> output_types(const GemmTypes& types);

/// Those that a reduction serves.
std::vector<DataType> all_output_types(DataType compute);

/// The whole of gemmsmith::Epilogue for accumulators in f32 or i32, decided at run time from GemmArguments.
///
/// `apply_linear` and `apply_nonlinear` state its terms. Kernels differ only in how they fetch the terms' inputs.
class FusedEpilogue {
 public:
  using Values = std::vector<Value>;

  /// A row's scale and bias as they lie in memory. Until they are used, nothing waits for their loads.
  struct RowInputs {
    Value scale, bias_bits;
  };
  /// The factor holds alpha, A's scale, and B's if it has only one.
  struct RowTerms {
    Value factor, bias;
  };

  /// Each fetches one input for every value. It is called within the branch that needs it.
  struct Sources {
    std::function<void(const Sink<Value>&)> column_scales, column_biases;
    std::function<void(const Sink<RowTerms>&)> row_terms;
    std::function<void(const Sink<Value>&)> c;
  };

  /// `outputs` are the values that GemmArguments::output_type may take.
  /// A kernel that takes groups gives the offset of its GroupArguments, and enters a group before it loads any vector.
  FusedEpilogue(Writer& w, std::vector<DataType> outputs, const DeclaredTerms& declared,
                std::optional<std::size_t> groups = {});
  void enter_group(const Value& group) const;

  const TypeArgument& output_type() const { return output_type_; }
  const ExtendedTerms& extended() const { return extended_; }

  /// value = alpha * scale_a * scale_b * value + bias + beta * C, in place.
  void apply_linear(std::span<const Value> values, const Sources& sources) const;
  /// value = scale_d * activation(value), in place. On the way it stores aux and raises amax.
  void apply_nonlinear(std::span<const Value> values, const Places& places) const;
  void scale_output(std::span<const Value> values) const;
  /// Whether `apply_linear` changes anything.
  Value has_linear_terms() const;
  /// Whether this activation is all that `apply_nonlinear` applies.
  Value applies_only(Activation activation) const;
  /// Whether any row or column has something to load.
  Value has_vectors() const;
  Value has_column_scales() const;
  Value reads_c() const;

  /// The loads leave their targets as they are where there is nothing to load.
  RowInputs neutral_row() const { return {w_.variable(type_, constant(1)), w_.variable(Type::u32, 0)}; }
  void load_row(const RowInputs& inputs, const Value& row, const Value& inside) const;
  RowTerms terms_of(const RowInputs& inputs) const;
  void load_column_scale(const Value& scale, const Value& column, const Value& inside) const;
  void load_column_biases(std::span<const Value> biases, const Elements& places) const;
  /// Sources that read global memory element by element, with all the loads in flight together.
  Sources global_sources(const Value& batch_index, const std::function<Elements()>& elements) const;

  /// Stores the elements' accumulators. `type` has those that D may have here.
  void write(const Value& batch_index, const Elements& elements, const TypeArgument& type) const;
  /// Applies every term and writes D. That is a few hundred instructions, so kernels call it from a loop.
  void store(const Value& batch_index, Elements elements, const Places::RowShuffle& from_next_row) const;

 private:
  bool has_fused_terms() const { return type_ == Type::f32; }
  Value address_argument(std::size_t offset) const { return w_.argument(Type::u64, offset); }
  /// The offsets are those of the vector in GemmArguments, and of its stride in GroupArguments.
  Value vector_address(std::size_t offset, std::size_t stride) const;
  void take_single_scale_of_b() const;
  Value has_row_inputs() const;
  Value constant(int number) const;
  TypeArgument bias_type() const;
  void for_bias_type(const std::function<void(DataType)>& body) const;

  Writer& w_;
  TypeArgument output_type_;
  ExtendedTerms extended_;
  Type type_;
  /// alpha, times B's scale if it has only one.
  Value common_factor_;
  std::optional<std::size_t> groups_;
  Value group_;
};

}  // namespace gemmsmith::ptx
