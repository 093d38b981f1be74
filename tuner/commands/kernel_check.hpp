#pragma once

#include "tuner/library/own_kernels.hpp"

namespace gemmsmith {

/// Runs a hand-edited kernel on random problems: on the emulator if it knows the architecture, since the emulator also
/// finds missing waits, hazards and races; else on a GPU of that architecture. With neither, it warns.
std::string check_own_kernel(const Table& library);

}  // namespace gemmsmith
