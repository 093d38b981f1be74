#pragma once

#include "tuner/cli/command.hpp"

namespace gemmsmith {

// Each is defined in the file of its name.
Command devices_command();
Command import_command();

}  // namespace gemmsmith
