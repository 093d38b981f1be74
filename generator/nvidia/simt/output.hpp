#pragma once

#include <span>
#include <string>

#include "generator/nvidia/simt/design.hpp"
#include "generator/nvidia/simt/number.hpp"
#include "generator/nvidia/tile_scheduler.hpp"
#include "generator/nvidia/writer.hpp"

namespace gemmsmith::ptx::simt {

/// One accumulator and its place in D. Nothing is read or written for it unless `inside` holds.
struct OutputElement {
  Number accumulator;
  Value row, column, inside;
};
using OutputElements = std::span<const OutputElement>;
using ElementWriter = std::function<void(OutputElements)>;
/// Passes all of a thread's elements to a writer, so many at a time.
using ElementSource = std::function<void(int, const ElementWriter&)>;

/// Sends a block's elements to D through the epilogue, or to the workspace when K is split. `outputs` are the types
/// that D may have. Neighbouring lanes must have neighbouring rows.
void write_elements(Writer& w, DataType compute, const std::vector<DataType>& outputs, Features features,
                    const BlockWork& work, const ElementSource& source);

/// The same for accumulators that lie in shared memory. A loop over them keeps the code short, and its stores are
/// coalesced whatever the alignment.
void write_tile(Writer& w, const Design& design, const BlockWork& work);

/// The kernel that adds a split's partial sums in order, and applies the epilogue.
std::string reduction_name(DataType accumulator, Features of_kernel);
std::string reduction_text(const std::string& entry_point, DataType compute, Features features);

}  // namespace gemmsmith::ptx::simt
