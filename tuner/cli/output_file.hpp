#pragma once

#include <filesystem>
#include <string_view>

namespace gemmsmith {

/// Replaces a file in one step, so that a failure leaves the old one. A pipe or a terminal is simply written to.
void write_output_file(const std::filesystem::path& file, std::string_view contents);

}  // namespace gemmsmith
