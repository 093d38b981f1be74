#include "tuner/search/proof.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/launch_plan.hpp"
#include "logic/gemm/predicates.hpp"
#include "tuner/verify/matrix.hpp"

namespace gemmsmith {
namespace {

/// Enough for a pipelined loop to fill, repeat and drain.
constexpr std::int64_t kProofSteps = 5;

/// At most `pieces` pieces, of which the last is as full as before.
std::int64_t shortened(std::int64_t size, std::int64_t piece, std::int64_t pieces) {
  return size - piece * std::max<std::int64_t>(ceil_div(size, piece) - pieces, 0);
}

Problem small_twin(const Solution& solution, const Problem& problem, const Hardware& hardware) {
  const Tile& tile = solution.kernel->tile;
  const int split = solution.options.split_k;
  Problem twin = problem;
  twin.m = shortened(problem.m, tile.m, 2);
  twin.n = shortened(problem.n, tile.n, 2);
  twin.batch = std::min<std::int64_t>(problem.batch, 2);
  // A split leaves no range empty, which not every number of steps allows.
  for (std::int64_t steps = split * ceil_div(kProofSteps, split); steps * tile.k < problem.k; steps += split) {
    twin.k = shortened(problem.k, tile.k, steps);
    if (accepts(*solution.kernel, twin) && launch_planner(hardware).allows(solution, twin)) return twin;
  }
  twin.k = problem.k;
  return accepts(*solution.kernel, twin) && launch_planner(hardware).allows(solution, twin) ? twin : problem;
}

}  // namespace

TestCase proof_for(const Solution& solution, const Problem& problem, const DeviceInfo& device) {
  const DataType compute = problem.type.types.compute();
  TestCase test{device.emulated ? small_twin(solution, problem, device.hardware) : problem};
  test.alpha = is_integer(compute) ? Scalar{3} : Scalar{1.3, is_complex(compute) ? -0.6 : 0};
  // An entry serves every beta that its kernel takes, whichever it was tuned with.
  Problem with_c = test.problem;
  with_c.reads_c = true;
  if (conflict_in_settings(with_c).empty() && accepts(*solution.kernel, with_c) &&
      launch_planner(device.hardware).allows(solution, with_c)) {
    test.problem = with_c;
    test.beta = is_integer(compute) ? Scalar{-2} : Scalar{-0.7, is_complex(compute) ? 0.4 : 0};
  }
  test.spread = GroupSpread::uneven;
  // Logs can hold batches whose outputs overlap, and those have no one right result.
  const verification::MatrixShape d = verification::shapes_of(test.problem).d;
  if (d.is_broadcast() || d.may_overlap()) test.problem.d.stride = test.problem.d.ld * test.problem.n;
  return test;
}

}  // namespace gemmsmith
