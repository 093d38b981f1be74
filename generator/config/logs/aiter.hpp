#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/config/csv.hpp"
#include "generator/config/logs/call.hpp"

/// The shape files of AMD's AITER library. Their rows are linear layers, and the file's name or a kernel's name says
/// how they are quantised.
namespace gemmsmith::config::aiter {

bool is_shape_file(std::string_view file, const csv::Cells& titles);
/// Whether the column is one of AITER's own, which `add_arguments` reads or which records its choice of kernel.
bool is_own_column(std::string_view title);

/// Adds what the row says beyond its sizes, types and bias, and returns notes on what that leaves out. Types come from
/// the file's name only if `has_types` is false.
std::vector<std::string> add_arguments(std::string_view file, const csv::Row& row, bool has_types, Call& call);

}  // namespace gemmsmith::config::aiter
