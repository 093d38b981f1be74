#pragma once

#include "tuner/cli/command.hpp"

namespace gemmsmith {

// Each is defined in the file of its name.
Command devices_command();
Command exec_command();
Command export_command();
Command generate_command();
Command import_command();
Command inspect_command();
Command merge_command();
Command compare_command();
Command report_command();
Command run_command();
Command select_command();
Command selftest_command();
Command tune_command();

}  // namespace gemmsmith
