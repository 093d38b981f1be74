#pragma once

// What the emulator's HIP functions share. All work is done before its call returns, unless a stream is capturing or
// overlap.hpp holds a launch back.

#include <hip/hip_runtime_api.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "emulator/device_memory.hpp"
#include "emulator/processor.hpp"

/// For functions that the installed HIP headers may not declare.
#define GEMMSMITH_EMU_EXPORT extern "C" __attribute__((visibility("default")))

namespace gemmsmith::emu::hip {

/// Ends a HIP call with a status, and a report for gemmsmith_emu_last_fault if there is more to say.
struct Refusal {
  hipError_t status;
  std::string report;
};

inline void require(bool condition, hipError_t status = hipErrorInvalidValue) {
  if (!condition) throw Refusal{status};
}

/// The object behind an output parameter.
template <typename T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Turns the exception being handled into the calling thread's last error.
hipError_t record_failure() noexcept;

template <typename Body>
hipError_t guarded(Body body) noexcept {
  try {
    body();
    return hipSuccess;
  } catch (...) {
    return record_failure();
  }
}

int current_device();
const Processor& processor_of(int device);
DeviceMemory& device_memory();

/// Starts the work now, or adds it to the graph that the stream is capturing. It is told the stream that it runs on.
void start(hipStream_t stream, std::function<void(hipStream_t)> work);
/// The same, for work that follows all earlier launches.
void submit(hipStream_t stream, std::function<void()> work);
/// Null, hipStreamLegacy or hipStreamPerThread.
inline bool is_default(hipStream_t stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }
int device_of(hipStream_t stream);

hipModule_t load_module(const void* image);
hipFunction_t find_function(hipModule_t module, const char* name);

/// The parts of a device's reset.
void unload_modules(int device);
void forget_fat_binaries(int device);
void destroy_streams(int device);

/// For calls that HIP forbids during a capture, such as allocation and synchronisation. They invalidate it, and
/// follow all earlier launches.
void forbid_during_capture();

/// The live objects of one kind, so that a stale handle is an error and not a crash.
template <typename T>
class Handles {
 public:
  static T* add(std::shared_ptr<T> object) {
    const std::scoped_lock lock(instance().mutex_);
    T* handle = object.get();
    instance().live_[handle] = std::move(object);
    return handle;
  }

  /// Null if it is not live.
  static std::shared_ptr<T> find(const T* handle) {
    const std::scoped_lock lock(instance().mutex_);
    const auto found = instance().live_.find(handle);
    return found == instance().live_.end() ? nullptr : std::static_pointer_cast<T>(found->second);
  }

  static std::shared_ptr<T> get(const T* handle) {
    std::shared_ptr<T> object = find(handle);
    require(object != nullptr, hipErrorInvalidHandle);
    return object;
  }

  static void remove(const T* handle) {
    const std::scoped_lock lock(instance().mutex_);
    require(instance().live_.erase(handle) != 0, hipErrorInvalidHandle);
  }

  static void remove_those_of(int device) {
    const std::scoped_lock lock(instance().mutex_);
    std::erase_if(instance().live_,
                  [&](const auto& entry) { return static_cast<const T*>(entry.first)->device == device; });
  }

 private:
  static Handles& instance() {
    static Handles& handles = *new Handles;  // Never destroyed: other libraries call HIP from their exit handlers.
    return handles;
  }

  std::mutex mutex_;
  std::unordered_map<const void*, std::shared_ptr<void>> live_;
};

}  // namespace gemmsmith::emu::hip
