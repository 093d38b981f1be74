#pragma once

#include <string_view>

// What a library needs that stands in front of another.

namespace gemmsmith::blas {

/// The definition that a call would have reached without us, even in a plug-in's private library. Null if none.
void* find_next_symbol(const char* name);
/// The same, in a library that the process need not have loaded.
void* find_installed_symbol(const char* soname, const char* name);

/// Tells once why calls are going to the next library, if the environment shows that the user expects them not to.
void report_forwarding(std::string_view cause) noexcept;

}  // namespace gemmsmith::blas
