#pragma once

#include <gemmsmith/gemmsmith.hpp>

#include <filesystem>
#include <functional>
#include <string>

// These tests run on the emulator, or on the GPU that GEMMSMITH_DEVICE names.

namespace gemmsmith::test {

std::string device_under_test();
/// Found from the loaded library, so that the tests can be copied to a machine with a GPU.
std::filesystem::path lib_dir();
const api::Context& shared_context();

/// A stream of that device's own driver, as a caller of ours would bring.
class DriverStream {
 public:
  DriverStream();
  DriverStream(const DriverStream&) = delete;
  DriverStream& operator=(const DriverStream&) = delete;
  ~DriverStream();

  void* get() const { return stream_; }
  /// Records what `enqueue` sends to the stream as a graph, and gives a function that launches it there.
  std::function<void()> capture(const std::function<void()>& enqueue) const;

 private:
  void* stream_ = nullptr;
};

void in_eight_threads(const std::function<void(int)>& work);

/// The calls of `operator new` that this thread makes in `action`, other than the emulator's own.
int count_allocations(const std::function<void()>& action);

}  // namespace gemmsmith::test
