#pragma once

#include <vector>

#include "logic/gemm/problem.hpp"

namespace gemmsmith::bench {

/// Layers of language models in bf16, whole or cut for tensor parallelism, with 1 to 8,192 tokens. A longer list starts
/// with a shorter one.
std::vector<Problem> layer_problems(std::size_t count);

/// Other types, transposes, odd sizes and batches, so that the cost model does not know layers alone.
std::vector<Problem> other_problems(std::size_t count);

}  // namespace gemmsmith::bench
