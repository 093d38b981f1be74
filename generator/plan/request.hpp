#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "logic/gemm/kernel.hpp"

namespace gemmsmith {

/// Asks for a kernel. The back end chooses what is left out, and ignores what it has no use for.
struct KernelRequest {
  ProblemType type;
  /// A zero k leaves the depth to the back end.
  std::optional<Tile> tile;
  std::optional<Grid> waves;
  /// LDS buffers on AMDGPU; the depth of the TMA ring on Hopper.
  std::optional<int> stages;
  std::optional<Grid> cluster;
  /// Whether the kernel may rely on aligned columns. One that may not takes any problem of its type.
  std::optional<bool> aligned;

  auto operator<=>(const KernelRequest&) const = default;
};

/// Why a kernel cannot be made, for the user to read.
struct Rejection {
  std::string reason;
};

/// A value, or the reason that there is none. Infeasible candidates are everyday results, not errors.
template <class T>
class Planned {
 public:
  Planned(T value) : result_(std::move(value)) {}
  Planned(Rejection rejection) : result_(std::move(rejection)) {}

  explicit operator bool() const { return result_.index() == 0; }
  T& operator*() { return std::get<0>(result_); }
  const T& operator*() const { return std::get<0>(result_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Rejection& rejection() const { return std::get<1>(result_); }

 private:
  std::variant<T, Rejection> result_;
};

}  // namespace gemmsmith
