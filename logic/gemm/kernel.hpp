#pragma once

#include <compare>
#include <string>
#include <variant>
#include <vector>

#include "logic/amdgpu/traits.hpp"
#include "logic/gemm/features.hpp"
#include "logic/gemm/problem.hpp"
#include "logic/nvidia/traits.hpp"

namespace gemmsmith {

/// The part of D that one workgroup computes, and the depth of one K step.
struct Tile {
  int m = 0, n = 0, k = 0;
  auto operator<=>(const Tile&) const = default;
};

/// An arrangement along m and n: of waves in a workgroup, or of workgroups in a cluster.
struct Grid {
  int m = 1, n = 1;
  int count() const { return m * n; }
  auto operator<=>(const Grid&) const = default;
};

/// What a kernel asks of a problem, beyond its type and features. The defaults accept everything.
struct Predicates {
  /// Bytes that each column must start on a multiple of. D's holds for C and aux too.
  int alignment_a = 1, alignment_b = 1, alignment_d = 1;
  /// The stored rows of the matrix must be a multiple of this.
  int rows_multiple_a = 1, rows_multiple_b = 1;
  /// Bounds on the leading dimensions of A and B. Offsets within a tile may be only 32 bits wide.
  std::int64_t min_ld = 0;
  std::int64_t max_ld = kMaxExtent;
  /// Bytes that the first elements of A and B must lie on a multiple of, however their other columns are aligned.
  int start_alignment = 1;

  bool operator==(const Predicates&) const = default;
};

/// A GEMM kernel as tables, selection and launches know it. With its architecture, it determines the generated code.
struct Kernel {
  std::string name;
  ProblemType type;
  Tile tile;
  Grid waves;
  int threads = 0;
  int lds_bytes = 0;
  int workgroups_per_unit = 1;  // resident on one of Hardware::compute_units
  Predicates predicates;
  /// The entry points that its launches may use beside its own, such as a split-K reduction.
  std::vector<std::string> helpers;
  /// Traits list their members in `fields`, and tables store them by name, so that members can be added.
  std::variant<amdgpu::Traits, hopper::Traits> traits;
  /// Set where one piece of code serves several kernels, such as those that differ only in D's type.
  std::string shared_entry_point;
  Declaration declares;

  const std::string& entry_point() const { return shared_entry_point.empty() ? name : shared_entry_point; }
  /// The helper whose name begins with `stem`. Throws if it has none.
  const std::string& helper(std::string_view stem) const;
  bool operator==(const Kernel&) const = default;
};

/// Such as `gemm_f16_f32_TN_256x224x64_1a2b3c4d`. `parameters` is whatever else tells the kernel from its siblings.
std::string kernel_name(const ProblemType& type, const Tile& tile, const Declaration& declares,
                        std::string_view parameters);

/// Such as `reduce_to_f16_1a2b3c4d`. A merged library may hold the helpers of several releases side by side.
std::string helper_name(std::string_view stem, const Declaration& declares);

/// How a kernel is launched. These are arguments, not kernel variants.
struct LaunchOptions {
  int split_k = 1;
  /// Tiles along n that run together for the L2 cache's sake; 0 lets the launch plan choose.
  int tile_group = 0;

  auto operator<=>(const LaunchOptions&) const = default;
};

/// One way to run a problem.
struct Solution {
  const Kernel* kernel = nullptr;
  LaunchOptions options;
};

}  // namespace gemmsmith
