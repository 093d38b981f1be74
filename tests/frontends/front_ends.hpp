#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "tests/frontends/lt_stand_in.hpp"
#include "tests/runtime/gpu.hpp"

// The front ends are in front of stand-ins that are loaded privately, as Python loads its extensions.

namespace gemmsmith::test {

using Floats = std::vector<float>;
using Wide = std::int64_t;

inline constexpr void* kNull = nullptr;

/// Ours if we define it, and else the stand-in's.
void* find_function(const std::string& name, const char* version = nullptr);

/// Integers must have the width that the function takes.
template <class... Arguments>
int call(const std::string& name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(find_function(name))(arguments...);
}

/// The last line of GEMMSMITH_LOG, and whether its solution splits K.
std::string last_served();
bool last_split_k();

inline api::Buffer uploaded(const Floats& values) { return {shared_context(), values}; }

}  // namespace gemmsmith::test
