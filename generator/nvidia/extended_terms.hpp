#pragma once

#include "generator/nvidia/elements.hpp"
#include "logic/gemm/extended_terms.hpp"

namespace gemmsmith::ptx {

/// What a kernel declares, and where its argument block has its hopper::TermArguments.
struct DeclaredTerms {
  Features features;
  std::size_t offset;
};

/// Where a thread's values lie in the product.
struct Places {
  /// Gives a thread with an even row the value of the next row, which another lane holds.
  using RowShuffle = std::function<Value(const Value&)>;

  Value matrix;
  /// Each term works them out anew, within its own branch.
  std::function<Elements()> elements;
  RowShuffle from_next_row;
};

/// Those of kExtendedTerms that a kernel declares. For the others it writes no code.
class ExtendedTerms {
 public:
  ExtendedTerms(Writer& w, const DeclaredTerms& declared, const TypeArgument& output_type);

  bool any() const { return is_extended(features_); }
  bool has(Feature feature) const { return features_.has(feature); }
  bool has(Activation activation) const { return has(feature_of(activation)); }
  /// Of C and of aux.
  const TypeArgument& c_type() const { return c_type_; }

  /// Whether the launch has the term. They are constants where the kernel has not.
  Value has_column_biases() const;
  Value stores_aux() const;
  Value has_amax() const;
  Value is_gated() const;
  Value column_biases() const;

  /// These run their bodies if the launch has the term, and write no code if the kernel has not.
  void when_stores_aux(const Writer::Block& body) const;
  void when_has_amax(const Writer::Block& body) const;
  void when_activation(Activation activation, const Writer::Block& body) const;

  void clamp(std::span<const Value> values) const;
  /// Raises amax to the largest of the warp's values, which are not negative.
  void raise_amax(const Value& magnitude) const;

  // The terms for any values, element by element, in this order.
  void store_aux(const Places& places) const;
  /// A gated activation leaves its results in the even rows.
  void activate(std::span<const Value> values, const Places& places) const;
  void find_amax(const Places& places) const;
  /// From places in the product to places in D.
  Elements in_d(Elements elements) const;

 private:
  Value argument(Type type, std::size_t member) const { return w_.argument(type, offset_ + member); }
  Value is_set(Feature feature, Type type, std::size_t member) const;
  GlobalMatrix aux(const Value& matrix) const;

  Writer& w_;
  Features features_;
  std::size_t offset_;
  TypeArgument c_type_;
};

/// largest = max(largest, |value|) where the predicate holds. NaN wins.
void raise_magnitude(const Value& largest, const Value& value, const Value& predicate);

}  // namespace gemmsmith::ptx
