#pragma once

#include <cstdint>
#include <functional>

namespace gemmsmith::verification {

/// Calls `work` for each index below `count`, on all cores. An exception stops the rest and is thrown again.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& work);

}  // namespace gemmsmith::verification
