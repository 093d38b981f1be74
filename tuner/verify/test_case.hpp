#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "logic/gemm/features.hpp"
#include "logic/gemm/problem.hpp"
#include "tuner/verify/group_sizes.hpp"

namespace gemmsmith {

enum class DataKind : std::uint8_t {
  random,    // uniform from -1 to 1, or over all of i8
  integers,  // from -3 to 3, whose sums are exact in any order
};

/// One execution of a problem, with everything that decides its result.
struct TestCase {
  Problem problem;
  /// Their addresses are ignored, and their values are rounded to the compute type.
  Scalar alpha{1};
  Scalar beta{0};
  DataKind data = DataKind::random;
  std::uint64_t seed = 1;
  bool device_scalars = false;
  /// C is D, which needs equal layouts.
  bool in_place = false;
  GroupSpread spread = GroupSpread::routed;
  /// Whether groups all read one bias and one set of scales.
  bool groups_share_vectors = false;
  float clamp_min = -0.75F, clamp_max = 1.5F;
};

/// Every detail, on one line.
std::string to_string(const TestCase& test);

/// What `random_test_case` may choose.
struct CaseLimits {
  std::int64_t max_m = 300, max_n = 300, max_k = 300, max_batch = 3;
  /// Columns start on multiples of these bytes, and stored rows are a multiple of these, as kernels' predicates ask.
  int alignment_a = 1, alignment_b = 1, alignment_d = 1;
  int rows_multiple_a = 1, rows_multiple_b = 1;
  int start_alignment = 1;
  /// Cases need no others than these, and none that their types lack.
  Features features = general_features(DataType::f32);
  bool device_scalars = true;
  /// Cases with many groups have smaller matrices, so that they take little longer.
  std::int64_t max_groups = 40;
  bool needs_block_scales = false;
};

struct Kernel;
/// Cases that the kernel accepts, of up to two tiles and a part in m and n, and up to five K steps.
CaseLimits limits_for(const Kernel& kernel);

/// Sizes from 0, padding, misalignment, batches, scalars and features: the same for a seed on every machine.
TestCase random_test_case(std::uint64_t seed, const ProblemType& type, const CaseLimits& limits = {});
/// Also chooses the types and transposes.
TestCase random_test_case(std::uint64_t seed, std::span<const GemmTypes> types, const CaseLimits& limits = {});

}  // namespace gemmsmith
