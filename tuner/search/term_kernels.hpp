#pragma once

#include <set>
#include <vector>

#include "generator/backend.hpp"

namespace gemmsmith {

/// A search's kernels for problems that need these sets of extended terms, of which one may be empty. Each kernel that
/// has no such term is planned again with each set, and with no other terms, so that its code stays short.
std::vector<Kernel> with_terms(const Backend& backend, const std::vector<Kernel>& kernels,
                               const std::set<Features>& needs);

}  // namespace gemmsmith
