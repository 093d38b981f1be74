#pragma once

#include <gemmsmith/gemmsmith.hpp>

#include <filesystem>
#include <functional>

#include "tests/support/driver_stream.hpp"

// These tests run on the emulator, or on the GPU that GEMMSMITH_DEVICE names.

namespace gemmsmith::test {

/// Found from the loaded library, so that the tests can be copied to a machine with a GPU.
std::filesystem::path lib_dir();
const api::Context& shared_context();

void in_eight_threads(const std::function<void(int)>& work);

/// The calls of `operator new` that this thread makes in `action`, other than the emulator's own.
int count_allocations(const std::function<void()>& action);

}  // namespace gemmsmith::test
