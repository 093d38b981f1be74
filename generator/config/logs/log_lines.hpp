#pragma once

#include "generator/config/logs/call.hpp"

namespace gemmsmith::config {

/// The call on a line of rocblas-bench, hipblaslt-bench or our own commands, of a profile, or of a TunableOp file.
/// Nothing for any other line. The line may have a prefix, such as a time or a rank.
std::optional<Call> parse_log_line(std::string_view line);

}  // namespace gemmsmith::config
