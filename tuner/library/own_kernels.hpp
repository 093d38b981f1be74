#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "generator/backend.hpp"
#include "generator/config/config.hpp"

/// Kernels that a user has edited by hand, which a config names with `assembly`.
namespace gemmsmith {

/// By file: a library of that one kernel with its code, or the reason that it cannot be used.
using OwnKernels = std::map<std::string, Planned<Table>>;

/// Takes a library of one kernel, and returns what is wrong with it, or nothing.
using KernelCheck = std::function<std::string(const Table&)>;

/// Assembles and checks every file that the config names. Throws if one cannot be read.
OwnKernels assemble_own_kernels(const Backend& backend, const Config& config, const KernelCheck& check);

bool is_own_kernel(const Kernel& kernel);
/// The text that an own kernel was assembled from, which its code object carries. The table must hold its code.
std::optional<std::string_view> source_of(const Table& table, const Kernel& kernel);

}  // namespace gemmsmith
