#include "runtime/devices/cuda/device.hpp"

#include <bit>
#include <cstring>
#include <optional>
#include <span>

#include "logic/base/error.hpp"
#include "logic/nvidia/tensor_map.hpp"
#include "runtime/devices/cuda/driver.hpp"

namespace gemmsmith::cuda {
namespace {

int attribute(DeviceAttribute which, int device) {
  int value = 0;
  driver().device_attribute(&value, which, device);
  return value;
}

int device_count() {
  int count = 0;
  driver().device_count(&count);
  return count;
}

int device_at(int ordinal) {
  int device = 0;
  driver().device(&device, ordinal);
  return device;
}

std::string board_name(int device) {
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, device);
  return name.data();
}

/// Nothing unless the GPU is a Hopper.
std::optional<DeviceInfo> describe_device(int ordinal) {
  using enum DeviceAttribute;
  const int device = device_at(ordinal);
  if (attribute(capability_major, device) != 9 || attribute(capability_minor, device) != 0) return std::nullopt;
  Hardware hardware = hardware_for("sm_90a");
  hardware.compute_units = attribute(multiprocessors, device);
  hardware.l2_bytes = attribute(l2_bytes, device);
  hardware.memory_bytes_per_second = 2e3 * attribute(memory_clock_khz, device) * attribute(memory_bus_bits, device) / 8;
  return DeviceInfo{fmt::format("cuda:{}", ordinal), board_name(device), hardware};
}

/// A GPU's primary context, kept alive by the device and its modules, or a context of the caller's.
class Context {
 public:
  Context(int device, Handle borrowed) : device_(device), handle_(borrowed), is_borrowed_(borrowed != nullptr) {
    if (!is_borrowed_) driver().retain_context(&handle_, device);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {
    if (!is_borrowed_) driver().release_context.unchecked(device_);
  }

  int device() const { return device_; }
  Handle handle() const { return handle_; }

 private:
  int device_;
  Handle handle_;
  bool is_borrowed_;
};

/// Makes a context current for a scope. If that fails, the calls within the scope say so.
class Current {
 public:
  explicit Current(const Context& context) : pushed_(driver().push_context.unchecked(context.handle()) == 0) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    Handle popped = nullptr;
    if (pushed_) driver().pop_context.unchecked(&popped);
  }

 private:
  bool pushed_;
};

constexpr int kRelaxedCapture = 2;

/// The driver ruins a graph that any thread is capturing if another allocates, unless that one is in relaxed mode.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().exchange_capture_mode.unchecked(&mode_); }

 private:
  int mode_ = kRelaxedCapture;
};

/// A stream, event or graph.
class Owned {
 public:
  explicit Owned(const Call<Handle>& destroy) : destroy_(destroy) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr) destroy_.unchecked(handle_);
  }

  Handle get() const { return handle_; }
  Handle* receive() { return &handle_; }

 private:
  const Call<Handle>& destroy_;
  Handle handle_ = nullptr;
};

class CudaModule final : public Module {
 public:
  CudaModule(std::shared_ptr<Context> context, std::string_view code_object) : context_(std::move(context)) {
    const Current current(*context_);
    const RelaxedCapture relaxed;
    driver().load_module(&handle_, code_object.data());
  }
  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;
  ~CudaModule() override {
    const Current current(*context_);
    driver().unload_module.unchecked(handle_);
  }

  Function function(const std::string& entry_point) override {
    const Current current(*context_);
    const RelaxedCapture relaxed;
    Handle function = nullptr;
    driver().function(&function, handle_, entry_point.c_str());
    int static_bytes = 0;
    driver().function_attribute(&static_bytes, FunctionAttribute::static_shared_bytes, function);
    driver().set_function_attribute(function, FunctionAttribute::most_dynamic_shared_bytes,
                                    attribute(DeviceAttribute::most_shared_bytes, context_->device()) - static_bytes);
    return function;
  }

 private:
  std::shared_ptr<Context> context_;
  Handle handle_ = nullptr;
};

void encode(const hopper::TensorMap& map, std::span<std::byte> arguments) {
  const std::array extents{map.rows, map.columns, map.matrices};
  const std::array strides{map.ld_bytes, map.stride_bytes};
  const std::array box{map.box_rows, map.box_columns, 1U};
  const std::array steps{1U, 1U, 1U};
  // The driver numbers these by their logarithms: unsigned types from 1 byte, and swizzles from 16.
  const auto element_bytes = static_cast<unsigned>(map.element_bytes);
  constexpr int kTf32 = 11;
  const int element_type = element_bytes == 4 ? kTf32 : std::countr_zero(element_bytes);
  const int swizzle = std::countr_zero(map.box_rows * element_bytes / 16);
  constexpr int kFetch128Bytes = 2;
  hopper::EncodedTensorMap encoded;
  driver().encode_tensor_map(&encoded, element_type, extents.size(), map.address, extents.data(), strides.data(),
                             box.data(), steps.data(), 0, swizzle, kFetch128Bytes, 0);
  std::memcpy(&arguments[map.argument_offset], &encoded, sizeof encoded);
}

class CudaDevice final : public Device {
 public:
  CudaDevice(int device, DeviceInfo info, Handle context)
      : context_(std::make_shared<Context>(device, context)), info_(std::move(info)) {}

  const DeviceInfo& info() const override { return info_; }

  std::size_t free_bytes() const override {
    const Current current(*context_);
    std::size_t available = 0;
    std::size_t total = 0;
    driver().memory_info(&available, &total);
    return available;
  }

  DeviceAddress allocate(std::size_t bytes) override {
    const Current current(*context_);
    const RelaxedCapture relaxed;
    DeviceAddress address = 0;
    driver().allocate(&address, bytes);
    return address;
  }

  void release(DeviceAddress address) noexcept override {
    const Current current(*context_);
    driver_.release.unchecked(address);
  }

  std::uint64_t allocation_id(DeviceAddress address) const override {
    constexpr int kBufferId = 7;
    std::uint64_t id = 0;
    return driver_.pointer_attribute.unchecked(&id, kBufferId, address) == 0 ? id : 0;
  }

  void upload(DeviceAddress to, const void* from, std::size_t bytes, Stream stream) override {
    const Current current(*context_);
    driver().upload(to, from, bytes, stream);
    driver().synchronize_stream(stream);
  }

  void download(void* to, DeviceAddress from, std::size_t bytes, Stream stream) override {
    const Current current(*context_);
    driver().download(to, from, bytes, stream);
    driver().synchronize_stream(stream);
  }

  std::unique_ptr<Module> load(std::string_view code_object) override {
    return std::make_unique<CudaModule>(context_, code_object);
  }

  void launch(Function function, const Launch& launch, Stream stream) override {
    const Current current(*context_);
    for (int i = 0; i < launch.tensor_map_count; ++i) encode(launch.tensor_maps[i], launch.arguments);
    using enum LaunchAttribute::Id;
    std::array<LaunchAttribute, 2> attributes{};
    unsigned count = 0;
    if (launch.cluster > 1) attributes[count++] = {cluster_dimension, {launch.cluster, 1, 1}};
    if (launch.overlaps_previous) attributes[count++] = {programmatic_stream_serialization, {1}};
    const LaunchConfig config{
        {launch.workgroups, 1, 1}, {launch.threads, 1, 1}, launch.dynamic_lds_bytes, stream, attributes.data(), count};
    void* block = launch.arguments.data();
    driver().launch(&config, function, &block, nullptr);
  }

  bool may_be_capturing(Stream stream) const override {
    const Current current(*context_);
    int status = 0;
    return driver_.capture_status.unchecked(stream, &status) != 0 || status != 0;
  }

  void record(Event event, Stream stream) override {
    const Current current(*context_);
    driver().record_event(event, stream, 0);
  }

  void synchronize(Stream stream) override {
    const Current current(*context_);
    driver().synchronize_stream(stream);
  }

  /// The launches and both events make one graph, so the host's speed does not count.
  double time(const std::function<void(Stream)>& enqueue) override {
    constexpr unsigned kRecordInGraph = 1;
    const Current current(*context_);
    const Driver& cu = driver();
    Owned stream(cu.destroy_stream);
    Owned start(cu.destroy_event);
    Owned stop(cu.destroy_event);
    Owned graph(cu.destroy_graph);
    Owned executable(cu.destroy_executable_graph);
    cu.create_stream(stream.receive(), 0);
    cu.create_event(start.receive(), 0);
    cu.create_event(stop.receive(), 0);

    cu.begin_capture(stream.get(), kRelaxedCapture);
    try {
      cu.record_event(start.get(), stream.get(), kRecordInGraph);
      enqueue(stream.get());
      cu.record_event(stop.get(), stream.get(), kRecordInGraph);
    } catch (...) {
      cu.end_capture.unchecked(stream.get(), graph.receive());
      throw;
    }
    cu.end_capture(stream.get(), graph.receive());
    cu.instantiate_graph(executable.receive(), graph.get(), 0);
    cu.upload_graph(executable.get(), stream.get());
    cu.launch_graph(executable.get(), stream.get());
    cu.synchronize_stream(stream.get());
    float milliseconds = 0;
    cu.elapsed_milliseconds(&milliseconds, start.get(), stop.get());
    return milliseconds * 1e-3;
  }

 private:
  const Driver& driver_ = driver();
  std::shared_ptr<Context> context_;
  DeviceInfo info_;
};

/// A null context is the primary one.
std::shared_ptr<Device> open_in_context(int ordinal, Handle context) {
  const int device = device_at(ordinal);
  std::optional<DeviceInfo> info = describe_device(ordinal);
  if (!info) throw Error(ErrorKind::unsupported, "cuda:{} ({}) is not a Hopper GPU", ordinal, board_name(device));
  return std::make_shared<CudaDevice>(device, std::move(*info), context);
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  try {
    for (int ordinal = 0; ordinal < device_count(); ++ordinal) {
      if (auto info = describe_device(ordinal)) devices.push_back(std::move(*info));
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::environment) throw;
  }
  return devices;
}

std::shared_ptr<Device> open_device(int ordinal) {
  if (const int count = device_count(); ordinal < 0 || ordinal >= count) {
    throw Error(ErrorKind::environment, "there is no device cuda:{}: this machine has {} NVIDIA GPUs", ordinal, count);
  }
  return open_in_context(ordinal, nullptr);
}

void* current_context() {
  Handle context = nullptr;
  driver().current_context(&context);
  return context;
}

std::shared_ptr<Device> open_current_context() {
  int ordinal = 0;
  driver().current_device(&ordinal);
  return open_in_context(ordinal, current_context());
}

}  // namespace gemmsmith::cuda
