#pragma once

#include <string_view>

/// Each takes any bytes. Refusing them with an Error is fine; anything else that escapes is a fault.
namespace gemmsmith::fuzz {

/// Any format, recognised by content. What is read must also be written and read back unchanged.
void any_config(std::string_view bytes);
/// As a log, and as a CSV.
void any_log(std::string_view bytes);
/// As it is, and with its checksum put right. A table that is accepted must then select and launch.
void any_table(std::string_view bytes);

}  // namespace gemmsmith::fuzz
