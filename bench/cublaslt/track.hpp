#pragma once

#include <optional>

#include "bench/cublaslt/contenders.hpp"
#include "bench/cublaslt/workload.hpp"
#include "tuner/measure/foreign_kernel.hpp"

namespace gemmsmith::bench {

struct Conditions {
  /// What each side may use. This is what PyTorch gives cuBLAS on Hopper.
  std::size_t workspace_bytes = std::size_t{32} << 20;
  /// Otherwise a foreign kernel runs between the calls, as in a program, and its own time is taken off.
  bool back_to_back = false;
};

/// Times contenders by graph replay. Every call takes the next operands from rings of memory many times the size of
/// the L2 cache, and the inputs are uniformly random: the chip's clock depends on the data.
class Track {
 public:
  /// The rows have the same element types.
  Track(Device& device, const std::vector<WorkloadRow>& rows, const Conditions& conditions);

  /// The device's seconds for each of these calls, with every kernel that they launch.
  double seconds_per_call(const Contender& contender, const Problem& problem, int calls);
  /// Runs the contender, which loads its code, and gives the calls that make a sample of useful length.
  int warm_up(const Contender& contender, const Problem& problem);

 private:
  struct Ring {
    DeviceAddress take(std::size_t bytes);

    DeviceBuffer memory;
    std::size_t position = 0;
  };

  Operands next_operands(const Problem& problem);

  Device& device_;
  Ring inputs_, outputs_;
  /// The vectors serve as the bias and the scales, and their second half takes amax or a bias gradient.
  DeviceBuffer workspace_, vectors_;
  std::optional<ForeignKernel> foreign_;
};

}  // namespace gemmsmith::bench
