#pragma once

#include <optional>
#include <string>
#include <tl/expected.hpp>

#include "logic/gemm/kernel.hpp"

namespace gemmsmith {

/// The operands that the caches are told not to keep, because they are used once.
struct Nontemporal {
  bool a = false, b = false, d = false;
  auto operator<=>(const Nontemporal&) const = default;
};

/// Asks for a kernel. The back end chooses what is left out, and ignores what it has no use for.
struct KernelRequest {
  ProblemType type;
  /// A zero k leaves the depth to the back end.
  std::optional<Tile> tile;
  std::optional<Grid> waves;
  /// LDS buffers on AMDGPU, with 0 for a streaming kernel; the depth of the ring on Hopper.
  std::optional<int> stages;
  std::optional<Grid> cluster;
  /// Whether the kernel may rely on aligned columns. One that may not takes any problem of its type.
  std::optional<bool> aligned;
  /// AMDGPU: the shape of the matrix instruction, such as 16x16x32.
  std::optional<Tile> matrix_instruction;
  /// AMDGPU: how many K steps the global loads run ahead of the matrix instructions.
  std::optional<int> prefetch;
  /// AMDGPU: the waves of a streaming kernel, which share each K step.
  std::optional<int> k_waves;
  /// AMDGPU: the cache policy.
  std::optional<Nontemporal> nontemporal;
  /// Hopper: whether A and B change places in the matrix instruction.
  std::optional<bool> swapped;
  /// AMDGPU: whether a workgroup can take one tile after another.
  std::optional<bool> persistent;
  /// These two each name a whole kernel, so the tuner answers them and no back end sees them: the type's fallback, and
  /// the file of a hand-edited kernel.
  bool fallback = false;
  std::string assembly;
  /// What the kernel must implement beyond `general_features`, such as groups or a gated activation.
  Features features;

  auto operator<=>(const KernelRequest&) const = default;
};

/// A value, or the reason that there is none, for the user to read. Infeasible candidates are everyday results, so they
/// are not exceptions.
template <class T>
using Planned = tl::expected<T, std::string>;
using Rejection = tl::unexpected<std::string>;

}  // namespace gemmsmith
