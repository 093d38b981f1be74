#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "generator/nvidia/writer.hpp"
#include "logic/types/data_type.hpp"

namespace gemmsmith::ptx {

/// The address of one matrix of the batch. `offset` is that of a MatrixArgument in GemmArguments.
Value matrix_address(Writer& w, std::size_t offset, const Value& batch_index);

/// A 32-bit alpha or beta, from the host or the device. `offset` is that of a ScalarArgument.
Value load_scalar(Writer& w, Type type, std::size_t offset);

/// Rounds two f32 values to a 16-bit type and packs them into one register.
Value pack_pair(DataType type, const Value& low, const Value& high);

/// The whole of gemmsmith::Epilogue for accumulators in f32 or i32, decided at run time from GemmArguments. It is a few
/// hundred instructions long, so kernels call `store` from a loop and do not unroll it.
class FusedEpilogue {
 public:
  /// One accumulator and its place in D. Nothing is read or written for it unless `inside` holds.
  struct Element {
    Value accumulator, row, column, inside;
  };

  /// `outputs` are the values that GemmArguments::output_type may take.
  FusedEpilogue(Writer& w, std::vector<DataType> outputs, const Value& batch_index);

  using Values = std::vector<Value>;

  /// The elements' loads are in flight together.
  void store(std::span<const Element> elements) const { write(elements, apply(elements), outputs_); }
  /// The two halves of `store`. `types` are those that D may have here.
  Values apply(std::span<const Element> elements) const;
  void write(std::span<const Element> elements, const Values& values, const std::vector<DataType>& types) const;

  /// Where `is_affine` holds, an element of D is factor * accumulator + bias, with the terms of its row.
  struct RowTerms {
    Value factor, bias;
  };
  Value is_affine() const;
  std::vector<RowTerms> row_terms(std::span<const Value> rows) const;
  /// A shorter `apply` for f32 accumulators, given the terms of each. It asks for `elements` only where it needs their
  /// places.
  void apply_in_place(const Values& accumulators, std::span<const RowTerms> terms,
                      const std::function<std::vector<Element>()>& elements) const;

  const Value& d_address() const { return d_; }

 private:
  void for_type(const Value& selector, const std::vector<DataType>& types,
                const std::function<void(DataType)>& body) const;
  void scale(std::size_t address_offset, std::size_t step_offset, Value Element::* index,
             std::span<const Element> elements, const Values& values) const;
  void add_c(std::span<const Element> elements, const Values& values) const;
  void add_bias(std::span<const Element> elements, const Values& values) const;
  void scale_output(const Values& values) const;

  Writer& w_;
  std::vector<DataType> outputs_;
  Type accumulator_type_;
  Value output_type_, alpha_, beta_, reads_c_, c_, d_;
};

}  // namespace gemmsmith::ptx
