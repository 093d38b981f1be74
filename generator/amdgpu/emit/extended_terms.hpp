#pragma once

#include <optional>

#include "generator/amdgpu/emit/tile_scheduler.hpp"
#include "generator/amdgpu/emit/typed_window.hpp"
#include "logic/gemm/extended_terms.hpp"

namespace gemmsmith::amdgpu {

/// The types that a kernel with these features takes for C and aux. It loads the launch's choice.
TypeChoice load_c_type(Builder& b, DataType d, Features features);

/// Those of kExtendedTerms that a kernel declares, but for C's type. For the others it writes no code. To spare SGPRs
/// in the main loop, nothing is loaded before `place_lanes`.
class ExtendedTerms {
 public:
  ExtendedTerms(Builder& b, DataType d, Features features, LoadedArguments arguments, const WorkItem& item,
                const Patch& patch);
  ExtendedTerms(const ExtendedTerms&) = delete;
  ExtendedTerms& operator=(const ExtendedTerms&) = delete;

  /// Loads the arguments, and starts on what the first strip needs. It follows Patch::place_lanes.
  void place_lanes();

  // These work on a strip's values, in this order.
  void add_column_biases(Reg values, const Strip& strip);
  void store_aux(Reg values, const Strip& strip);
  /// A gated activation leaves its result in both rows of a pair, so that the terms after it need not know.
  void activate(Reg values, const Strip& strip);
  void find_amax(Reg values, const Strip& strip);
  /// If the launch is gated, this stores D and goes on at the label.
  void store_gated(Reg values, const Strip& strip, int done);

  /// Follows the last strip.
  void raise_amax();

 private:
  /// Runs the body if the kernel declares the feature and the launch has the flag.
  void when(Feature feature, Flag flag, const Builder::Body& body);
  void when(Activation activation, const Builder::Body& body);
  void open_aux();
  void open_gated_d();
  void load_column_biases(Operand first_column);

  Builder& b_;
  DataType type_;
  Features features_;
  LoadedArguments arguments_;
  WorkItem item_;
  const Patch& patch_;
  std::optional<TypedWindow> aux_;
  std::optional<Patch> gated_patch_;
  std::optional<PatchWindow> gated_d_;
  Reg column_biases_, largest_;  // VGPRs
};

}  // namespace gemmsmith::amdgpu
