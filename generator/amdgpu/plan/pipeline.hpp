#pragma once

#include <array>
#include <string>
#include <vector>

#include "generator/amdgpu/plan/operand_plan.hpp"

namespace gemmsmith::amdgpu {

enum Side : int { kA, kB };
/// Such as "A's fragment".
inline std::string of_side(Side side, std::string_view what) {
  return (side == kA ? "A's " : "B's ") + std::string(what);
}
inline constexpr std::array kSides{kA, kB};

/// How tiles get into LDS.
struct Refill {
  /// With none, operands go straight into the registers of the matrix instruction.
  int buffers = 1;
  /// Straight from memory, with no staging registers. The tile in flight then takes a buffer instead.
  bool direct = false;
  /// The K steps that global loads run ahead of the multiplication.
  int prefetch = 2;

  /// Whether a step refills the buffer that it reads, which saves LDS and costs a second barrier.
  bool in_place() const { return buffers == (direct ? prefetch : 1); }
  bool operator==(const Refill&) const = default;
};

/// One multiplication of a K step.
struct Product {
  std::array<int, 2> instruction;  // by Side
  int lane_k;
  std::array<int, 2> part;  // real or imaginary, by Side
};

/// The LDS reads of one fragment.
struct FragmentRead {
  Side side;
  int instruction, lane_k;  // the first that it serves
  int first_use, last_use;
  /// Issued during the step before its own.
  bool ahead = false;
  double time = 0;
};

/// One K step, as actions with a look-ahead, timed in multiplications. Global loads run `prefetch` tiles ahead, LDS
/// writes one tile, and the earliest LDS reads a fraction of one. The warm-up and the loop are both derived from this.
struct Pipeline {
  std::vector<Product> products;
  /// How many products issue as one.
  int issue_width = 1;
  std::vector<FragmentRead> reads;
  /// For each product, the read that brings its A, and its B.
  std::vector<std::array<int, 2>> sources;

  /// When all reads of the current tile are done, if a barrier must say so.
  std::optional<double> drained;
  double refill_from = 0, refill_to = 0;
  /// When the last global load should have issued.
  double loads_to = 0;
  /// The time from a global load to its LDS write, less the load's latency.
  double load_slack = 0;
  /// The barrier after which the next tile may be read.
  double published = 0;

  /// The most that fragments occupy at once.
  int fragment_registers = 0;
};

/// `chain_k` is how many of a lane's values of k are multiplied into one accumulator before the next has its turn.
Pipeline plan_pipeline(const Target& target, const MatrixInstruction& matrix_instruction,
                       const std::array<OperandPlan, 2>& operands, int parts, int chain_k, Refill refill);

/// The multiplications of a streaming kernel's step.
std::vector<Product> streamed_products(const std::array<OperandPlan, 2>& operands, int chain_k);

}  // namespace gemmsmith::amdgpu
