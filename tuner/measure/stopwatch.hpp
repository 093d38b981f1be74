#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/library/library.hpp"
#include "tuner/measure/foreign_kernel.hpp"

namespace gemmsmith {

/// How many launches of about `seconds_each` make a sample of `sample_seconds`: at least one.
int launches_to_fill(double sample_seconds, double seconds_each);

/// Times solutions on random operands. Each launch takes the next part of a large ring of memory, so that it finds
/// nothing of an earlier launch in the caches. The rings are filled once and serve every problem of their type.
class Stopwatch {
 public:
  explicit Stopwatch(Device& device) : device_(device), foreign_(device) {}

  /// Allocates what `time` needs. Throws if the device lacks the memory.
  void prepare(const Problem& problem, std::size_t workspace_bytes);
  /// The device's seconds for each of these launches, with a foreign kernel between them whose own time is taken off.
  /// Unless it is given, beta is 1 if the problem reads C, and otherwise 0. Groups get routed sizes.
  double time(const Library& library, const Solution& solution, const Problem& problem, int launches,
              const Scalar& alpha = {1}, std::optional<Scalar> beta = {});
  /// Gives the memory back.
  void release();

 private:
  struct Ring {
    /// Aligned to kBestAlignment.
    DeviceAddress take(std::size_t bytes);

    DeviceBuffer memory;
    DataType type = DataType::f32;
    std::size_t position = 0;
  };

  void reserve(Ring& ring, DataType type, std::size_t bytes_per_launch, std::size_t preferred_bytes);
  std::vector<Operands> next_operands(const Problem& problem, int launches, std::vector<DeviceBuffer>& pointer_arrays);

  Device& device_;
  ForeignKernel foreign_;
  Ring inputs_, outputs_, scales_;
  Ring vectors_;     // the bias and scales, which stay in place as a program's do
  Ring reductions_;  // amax, and then the bias gradient
  DeviceBuffer groups_, workspace_;
};

}  // namespace gemmsmith
