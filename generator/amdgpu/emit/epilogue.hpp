#pragma once

#include "generator/amdgpu/emit/accumulators.hpp"
#include "generator/amdgpu/emit/output.hpp"

namespace gemmsmith::amdgpu {

/// Stores the accumulators, as D or as partial sums, in one loop over strips of columns. Registers cannot be indexed,
/// so the loop branches to a few instructions that fetch each strip, and all the rest is shared.
class Epilogue {
 public:
  /// Uses hardly any VGPR, so it can run while the first loads are in flight.
  Epilogue(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item);

  /// Sets the VGPRs, before or after the main loop.
  void place_lanes();
  void store(const Accumulators& accumulators);

 private:
  /// The B instruction that a strip starts with, and which fraction of its columns it is.
  struct StripSource {
    int instruction, fraction;
  };

  StripSource source_of(int strip) const;
  Reg first_column_of(Reg strip);
  Reg fetch_from_registers(const Accumulators& accumulators, Reg strip);
  Reg fetch_through_lds(const Accumulators& accumulators, Reg strip);
  void write_to_lds(const Accumulators& accumulators, Reg strip);
  void combine_complex(Reg values, Reg products);

  Builder& b_;
  const KernelPlan& kernel_;
  const OutputPlan& plan_;
  Reg flags_;
  Output output_;
  Reg write_address_, read_address_;
};

}  // namespace gemmsmith::amdgpu
