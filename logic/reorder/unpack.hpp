#pragma once

#include "logic/operation/operation.hpp"

// Reorders from the words in which checkpoints hold 4-bit weights and their zero points. They run on the host, once.

namespace gemmsmith {

/// Throws unless a checked reorder that has a packing has the tensors for it.
void check_unpacking(const Operation& operation);

/// `data` has element 0 of each of the operation's tensors, in host memory. Throws for an order of k that is none.
void unpack(const Operation& operation, const ByRole<std::byte*>& data);

}  // namespace gemmsmith
