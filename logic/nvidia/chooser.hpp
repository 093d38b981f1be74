#pragma once

#include "logic/gemm/chooser.hpp"

namespace gemmsmith::hopper {

/// A Hopper library has hundreds of kernels for one type. This one prices only those with the best rough estimates,
/// which take a fiftieth of the cost model's time. Null where there are few kernels.
std::unique_ptr<const Chooser> make_chooser(std::span<const Kernel* const> kernels, const Hardware& hardware);

}  // namespace gemmsmith::hopper
