#pragma once

#include <optional>

#include "generator/amdgpu/emit/epilogue_terms.hpp"

namespace gemmsmith::amdgpu {

/// The workspace, as a batch of slots. A cell of partial sums that takes two stores lies in two halves of its column,
/// so that each store writes whole cache lines. Such elements count as half their size.
MatrixArgument workspace_of(Builder& b, const LoadedArguments& arguments, DataType d, int cell_rows);

struct OutputOptions {
  /// Whether a launch may ask for partial sums in the workspace, instead of D.
  bool may_split = false;
  bool nontemporal = false;
  Features features;
};

/// Turns a patch's values into D, strip by strip. GEMM kernels and split-K reductions share it. The usual launch, which
/// has no terms, falls straight through its branches.
class Output {
 public:
  /// Uses the scalar unit alone, so it can run while the first loads are in flight.
  Output(Builder& b, DataType d, const LoadedArguments& arguments, const WorkItem& item, const Patch& patch,
         OutputOptions options);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  const Patch& patch() const { return patch_; }
  /// Sets the VGPRs, before the first strip.
  void place_lanes();
  /// Overwrites the values, which run through the rows of each cell, and the cells of each column.
  void finish(Reg values, const Strip& strip = {});
  /// Follows the last strip.
  void close();

 private:
  Condition has_terms() const { return has_bit(flags_, kHasTerms); }

  Builder& b_;
  DataType type_;
  OutputOptions options_;
  Reg flags_;
  Patch patch_;
  PatchWindow destination_;
  std::optional<EpilogueTerms> terms_;
};

}  // namespace gemmsmith::amdgpu
