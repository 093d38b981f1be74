#pragma once

#include <string>

#include "logic/reorder/kernels.hpp"

namespace gemmsmith::ptx {

/// The entry point's PTX, without the module header.
std::string reorder_text(const ReorderKernel& kernel);

}  // namespace gemmsmith::ptx
