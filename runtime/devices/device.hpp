#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "logic/gemm/launch.hpp"
#include "logic/gemm/problem.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {

/// A hipStream_t or CUstream. Null is the default stream.
using Stream = void*;
/// A hipEvent_t or CUevent.
using Event = void*;
/// A hipFunction_t or CUfunction, valid while its module lives.
using Function = void*;

/// A loaded code object.
class Module {
 public:
  virtual ~Module() = default;
  virtual Function function(const std::string& entry_point) = 0;
};

struct DeviceInfo {
  std::string id;    // `hip:0`, `cuda:0` or `emu:gfx942`
  std::string name;  // the board
  Hardware hardware;
  bool emulated = false;
};

/// One GPU. Any thread may call any member, whichever device is current for it. Failures throw.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual std::size_t free_bytes() const = 0;

  /// Like `load`, it leaves alone a graph that any thread is capturing.
  virtual DeviceAddress allocate(std::size_t bytes) = 0;
  virtual void release(DeviceAddress address) noexcept = 0;
  /// A number that the driver gives each allocation once, or 0 if there is none at the address.
  virtual std::uint64_t allocation_id(DeviceAddress /*address*/) const { return 0; }
  /// Copies are ordered after the stream's earlier work, and done on return.
  virtual void upload(DeviceAddress to, const void* from, std::size_t bytes, Stream stream = nullptr) = 0;
  virtual void download(void* to, DeviceAddress from, std::size_t bytes, Stream stream = nullptr) = 0;

  virtual std::unique_ptr<Module> load(std::string_view code_object) = 0;
  virtual void launch(Function function, const Launch& launch, Stream stream) = 0;
  /// False only if the stream is known not to be recording a graph.
  virtual bool may_be_capturing(Stream /*stream*/) const { return true; }
  virtual void record(Event event, Stream stream) = 0;
  virtual void synchronize(Stream stream = nullptr) = 0;
  /// The device's seconds, by events, for the launches that `enqueue` makes on the stream that it is given.
  virtual double time(const std::function<void(Stream)>& enqueue) = 0;
};

/// The real GPUs, then the emulated ones.
std::vector<DeviceInfo> list_devices();
/// Takes a DeviceInfo::id. Opening one twice gives the same device.
std::shared_ptr<Device> open_device(std::string_view id);
/// GEMMSMITH_DEVICE, else the first real GPU. Empty if there is neither.
std::string default_device_id();

/// An allocation on a device that outlives it.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(Device& device, std::size_t bytes) : memory_(bytes == 0 ? nullptr : &device), bytes_(bytes) {
    if (memory_) memory_.get_deleter().address = device.allocate(bytes);
  }

  DeviceAddress address() const { return memory_ ? memory_.get_deleter().address : 0; }
  std::size_t bytes() const { return memory_ ? bytes_ : 0; }

 private:
  struct Release {
    DeviceAddress address;
    void operator()(Device* device) const {
      if (address != 0) device->release(address);
    }
  };
  std::unique_ptr<Device, Release> memory_{nullptr, Release{0}};
  std::size_t bytes_ = 0;
};

/// Notices a reset of a device, or the end of its context, by the loss of a small allocation. The drivers announce
/// neither.
class ResetWatch {
 public:
  explicit ResetWatch(Device& device) : device_(device), marker_(device, 1), id_(current_id()) {}

  bool was_reset() const { return current_id() != id_; }

 private:
  std::uint64_t current_id() const { return device_.allocation_id(marker_.address()); }

  const Device& device_;
  DeviceBuffer marker_;
  std::uint64_t id_;
};

}  // namespace gemmsmith
