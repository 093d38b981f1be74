#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gemmsmith {

/// The first of the programs that exists. A bare name is looked up on the PATH.
std::optional<std::filesystem::path> find_program(const std::vector<std::string>& candidates);

/// Runs the program in `directory`, with no shell, and returns what it printed. Throws with that text if it fails.
std::string run_program(const std::filesystem::path& program, std::vector<std::string> arguments,
                        const std::filesystem::path& directory = ".");

}  // namespace gemmsmith
