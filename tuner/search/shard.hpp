#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace gemmsmith {

/// One of the parts that a tuning is dealt into.
struct Shard {
  std::size_t index = 0;  // below the count
  std::size_t count = 1;

  bool operator==(const Shard&) const = default;
};

/// Reads `I/N`. Shard N is shard 0, so that users may count from 0 or from 1.
Shard parse_shard(std::string_view text);
/// This task's place in a Slurm job array, if it is in one.
std::optional<Shard> shard_from_slurm();

}  // namespace gemmsmith
