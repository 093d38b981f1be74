#pragma once

#include <string_view>

// What a library needs that stands in front of another.

namespace gemmsmith::blas {

struct Symbol {
  const char* name;
  /// Set where a process may hold two releases of the library.
  const char* version = nullptr;
};

/// The definition that a call would have reached without us, even in a plug-in's private library. Null if none.
void* find_next_symbol(const Symbol& symbol);
/// The same, in a library that the process need not have loaded.
void* find_installed_symbol(const char* soname, const char* name);

template <class Signature>
Signature* find_next_function(const Symbol& symbol) {
  return reinterpret_cast<Signature*>(find_next_symbol(symbol));
}

/// Calls the definition that our function `kSelf` hides, or gives `if_none`.
template <auto kSelf, class Result, class... Arguments>
Result call_next(const Symbol& symbol, Result if_none, Arguments... arguments) {
  static const auto next = reinterpret_cast<decltype(kSelf)>(find_next_symbol(symbol));
  return next != nullptr ? next(arguments...) : if_none;
}

/// The file name of the loaded library that holds the address. Empty for the program itself.
std::string_view library_holding(const void* address);

/// Tells once why calls are going to the next library, if the environment shows that the user expects them not to.
void report_forwarding(std::string_view cause) noexcept;

}  // namespace gemmsmith::blas
