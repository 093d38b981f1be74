#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace gemmsmith {

namespace hopper {
struct TensorMap;
}

/// One kernel launch, over a one-dimensional grid.
struct Launch {
  std::string_view entry_point;
  std::uint32_t workgroups = 0;
  std::uint32_t threads = 0;
  std::span<std::byte> arguments;

  // Hopper only.
  std::uint32_t dynamic_lds_bytes = 0;
  std::uint32_t cluster = 1;
  bool overlaps_previous = false;
  /// The device encodes these into the arguments.
  const hopper::TensorMap* tensor_maps = nullptr;
  int tensor_map_count = 0;
};

/// Receives the launches of one operation, in order. A launch's views last for the call, so that nothing is allocated.
class LaunchSink {
 public:
  virtual void launch(const Launch& launch) = 0;

 protected:
  ~LaunchSink() = default;
};

}  // namespace gemmsmith
