#pragma once

#include <functional>
#include <string>

namespace gemmsmith::test {

/// The one that GEMMSMITH_DEVICE names, or else an emulated one.
std::string device_under_test();

/// A stream of a device's own driver, as a caller of ours would bring.
class DriverStream {
 public:
  explicit DriverStream(const std::string& device = device_under_test());
  DriverStream(const DriverStream&) = delete;
  DriverStream& operator=(const DriverStream&) = delete;
  ~DriverStream();

  void* get() const { return stream_; }
  /// Records what `enqueue` sends to the stream as a graph, and gives a function that launches it there.
  std::function<void()> capture(const std::function<void()>& enqueue) const;

 private:
  /// Does nothing if the device's driver has a null name.
  template <class... Arguments>
  void call_driver(const char* hip_name, const char* cuda_name, Arguments... arguments) const;

  bool is_cuda_;
  void* driver_;
  void* stream_ = nullptr;
};

}  // namespace gemmsmith::test
