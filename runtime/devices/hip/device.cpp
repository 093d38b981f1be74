#include "runtime/devices/hip/device.hpp"

#include <algorithm>
#include <array>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "runtime/devices/hip/api.hpp"

namespace gemmsmith::hip {
namespace {

// These values are the same in HIP 5, 6 and 7.
constexpr int kMultiprocessorCountAttribute = 63;
constexpr int kBufferIdAttribute = 7;
constexpr int kRelaxedCapture = 2;
constexpr int kHostToDevice = 1;
constexpr int kDeviceToHost = 2;
constexpr std::uintptr_t kBufferPointerMarker = 1;
constexpr std::uintptr_t kBufferSizeMarker = 2;
constexpr std::uintptr_t kEndMarker = 3;

constexpr int kDieCountAttribute = 10018;  // from HIP 7 on
/// The oldest that we know to load code objects of version 5.
constexpr int kOldestRelease = 507;

void* as_pointer(std::uint64_t address) { return reinterpret_cast<void*>(address); }

/// Makes a device current for this thread, and puts the caller's back.
class CurrentDevice {
 public:
  CurrentDevice(const Api& api, int ordinal) : api_(api) {
    int current = 0;
    api.check(api.get_device(&current), "find the current device");
    if (current == ordinal) return;
    api.check(api.set_device(ordinal), "select the device");
    to_restore_ = current;
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (to_restore_ >= 0) api_.set_device(to_restore_);
  }

 private:
  const Api& api_;
  int to_restore_ = -1;
};

/// HIP ruins a graph that any thread is capturing if another allocates, unless that one is in relaxed mode.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Api& api) : api_(api) { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() {
    if (api_.exchange_capture_mode != nullptr) api_.exchange_capture_mode(&mode_);
  }

  const Api& api_;
  int mode_ = kRelaxedCapture;
};

using Handle = std::unique_ptr<void, Status (*)(void*)>;

class HipModule final : public Module {
 public:
  HipModule(const Api& api, int ordinal, std::string_view code_object)
      : api_(api), ordinal_(ordinal), image_(code_object), module_(nullptr, api.module_unload) {
    const CurrentDevice current(api_, ordinal_);
    const RelaxedCapture relaxed(api_);
    void* module = nullptr;
    const Status status = api_.module_load_data(&module, image_.data());
    if (const int release = api_.release(); status != 0 && release != 0 && release < kOldestRelease) {
      api_.get_last_error();
      throw Error(ErrorKind::environment, "HIP {}.{} is too old to load our kernels: they need ROCm {}.{} or later",
                  release / 100, release % 100, kOldestRelease / 100, kOldestRelease % 100);
    }
    api_.check(status, "load", "a code object");
    module_.reset(module);
  }

  Function function(const std::string& entry_point) override {
    const CurrentDevice current(api_, ordinal_);
    const RelaxedCapture relaxed(api_);
    Function function = nullptr;
    api_.check(api_.module_get_function(&function, module_.get(), entry_point.c_str()), "find", entry_point);
    return function;
  }

 private:
  const Api& api_;
  int ordinal_;
  std::string image_;  // HIP may read it for as long as the module lives
  Handle module_;
};

class HipDevice final : public Device {
 public:
  HipDevice(const Api& api, int ordinal, DeviceInfo info) : api_(api), ordinal_(ordinal), info_(std::move(info)) {}

  const DeviceInfo& info() const override { return info_; }

  std::size_t free_bytes() const override {
    const CurrentDevice current(api_, ordinal_);
    std::size_t free = 0;
    std::size_t total = 0;
    api_.check(api_.mem_get_info(&free, &total), "query the device's memory");
    return free;
  }

  DeviceAddress allocate(std::size_t bytes) override {
    const CurrentDevice current(api_, ordinal_);
    const RelaxedCapture relaxed(api_);
    void* memory = nullptr;
    if (const Status status = api_.malloc(&memory, bytes)) {
      api_.fail(status, fmt::format("allocate {} bytes on {}", bytes, info_.id), {});
    }
    return reinterpret_cast<DeviceAddress>(memory);
  }

  void release(DeviceAddress address) noexcept override { api_.free(as_pointer(address)); }

  std::uint64_t allocation_id(DeviceAddress address) const override {
    std::uint64_t id = 0;  // HIP fills the low half
    const auto query = api_.pointer_get_attribute;
    return query != nullptr && api_.succeeds(query(&id, kBufferIdAttribute, as_pointer(address))) ? id : 0;
  }

  void upload(DeviceAddress to, const void* from, std::size_t bytes, Stream stream) override {
    copy(as_pointer(to), from, bytes, kHostToDevice, stream);
  }

  void download(void* to, DeviceAddress from, std::size_t bytes, Stream stream) override {
    copy(to, as_pointer(from), bytes, kDeviceToHost, stream);
  }

  std::unique_ptr<Module> load(std::string_view code_object) override {
    return std::make_unique<HipModule>(api_, ordinal_, code_object);
  }

  void launch(Function function, const Launch& launch, Stream stream) override {
    const CurrentDevice current(api_, ordinal_);
    std::size_t size = launch.arguments.size();
    std::array<void*, 5> arguments{as_pointer(kBufferPointerMarker), launch.arguments.data(),
                                   as_pointer(kBufferSizeMarker), &size, as_pointer(kEndMarker)};
    api_.check(api_.module_launch_kernel(function, launch.workgroups, 1, 1, launch.threads, 1, 1,
                                         launch.dynamic_lds_bytes, stream, nullptr, arguments.data()),
               "run", launch.entry_point);
  }

  bool may_be_capturing(Stream stream) const override {
    const CurrentDevice current(api_, ordinal_);
    int capture_status = 0;
    return !api_.succeeds(api_.stream_is_capturing(stream, &capture_status)) || capture_status != 0;
  }

  void record(Event event, Stream stream) override {
    const CurrentDevice current(api_, ordinal_);
    api_.check(api_.event_record(event, stream), "record an event");
  }

  void synchronize(Stream stream) override {
    const CurrentDevice current(api_, ordinal_);
    api_.check(api_.stream_synchronize(stream), "finish the device's work");
  }

  /// Through a graph, since the host takes longer to launch a small kernel than the device does to run it.
  double time(const std::function<void(Stream)>& enqueue) override {
    const CurrentDevice current(api_, ordinal_);
    const Handle stream = create(api_.stream_create, api_.stream_destroy, "create a stream");
    const Handle start = create(api_.event_create, api_.event_destroy, "create an event");
    const Handle stop = create(api_.event_create, api_.event_destroy, "create an event");
    const Handle graph = capture(stream.get(), enqueue);
    const auto instantiate = [&](void** made) {
      return api_.graph_instantiate(made, graph.get(), nullptr, nullptr, 0);
    };
    const Handle executable = create(instantiate, api_.graph_exec_destroy, "instantiate a graph");
    api_.check(api_.event_record(start.get(), stream.get()), "record an event");
    api_.check(api_.graph_launch(executable.get(), stream.get()), "run", "a graph");
    api_.check(api_.event_record(stop.get(), stream.get()), "record an event");
    api_.check(api_.event_synchronize(stop.get()), "finish the timed work");
    float milliseconds = 0;
    api_.check(api_.event_elapsed_time(&milliseconds, start.get(), stop.get()), "read the events");
    return milliseconds * 1e-3;
  }

 private:
  void copy(void* to, const void* from, std::size_t bytes, int direction, Stream stream) {
    if (bytes == 0) return;
    const CurrentDevice current(api_, ordinal_);
    api_.check(api_.memcpy_async(to, from, bytes, direction, stream), "copy between host and device");
    api_.check(api_.stream_synchronize(stream), "finish a copy");
  }

  Handle create(const auto& make, Status (*destroy)(void*), std::string_view action) const {
    void* made = nullptr;
    api_.check(make(&made), action);
    return {made, destroy};
  }

  Handle capture(Stream stream, const std::function<void(Stream)>& enqueue) const {
    const auto end = [&](void** graph) { return api_.stream_end_capture(stream, graph); };
    api_.check(api_.stream_begin_capture(stream, kRelaxedCapture), "begin a graph");
    try {
      enqueue(stream);
    } catch (...) {
      if (void* graph = nullptr; api_.succeeds(end(&graph))) api_.graph_destroy(graph);
      throw;
    }
    return create(end, api_.graph_destroy, "end a graph");
  }

  const Api& api_;
  int ordinal_;
  DeviceInfo info_;
};

int count_devices(const Api* api) {
  int count = 0;
  return api != nullptr && api->succeeds(api->get_device_count(&count)) ? count : 0;
}

struct BoardNames {
  std::string board;
  std::string processor;
};

BoardNames query_names(const Api& api, int ordinal) {
  // A hipDeviceProp_t, which starts with the board's name. It has 1472 bytes in HIP 6.
  alignas(std::max_align_t) std::array<char, 8192> properties{};
  api.check(api.get_device_properties(properties.data(), ordinal), "query the device");
  const std::string_view arch = properties.data() + api.arch_name_offset;
  return {properties.data(), std::string(arch.substr(0, arch.find(':')))};
}

bool is_known_processor(std::string_view processor) {
  return std::ranges::find(known_hardware(), processor, &Hardware::arch) != known_hardware().end();
}

int count_dies(const Api& api, int ordinal, const Hardware& typical, int units) {
  int dies = 0;
  if (typical.dies > 1 && api.release() >= 700 &&
      api.succeeds(api.device_get_attribute(&dies, kDieCountAttribute, ordinal)) && dies > 0) {
    return dies;
  }
  return likely_dies(typical, units);
}

DeviceInfo describe_board(const Api& api, int ordinal, const BoardNames& names) {
  const Hardware& typical = hardware_for(names.processor);
  DeviceInfo info{fmt::format("hip:{}", ordinal), names.board, typical, api.emulated_device != nullptr};
  int units = 0;
  api.check(api.device_get_attribute(&units, kMultiprocessorCountAttribute, ordinal), "query the device");
  if (units > 0) {
    info.hardware.compute_units = units;
    info.hardware.dies = count_dies(api, ordinal, typical, units);
  }
  return info;
}

DeviceInfo describe_emulated(const Hardware& hardware) {
  return {fmt::format("emu:{}", hardware.arch), fmt::format("emulated {}", hardware.arch), hardware, true};
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  const Api* api = system_api();
  std::vector<DeviceInfo> devices;
  for (int ordinal = 0, count = count_devices(api); ordinal < count; ++ordinal) {
    const BoardNames names = query_names(*api, ordinal);
    if (is_known_processor(names.processor)) devices.push_back(describe_board(*api, ordinal, names));
  }
  return devices;
}

std::shared_ptr<Device> open_device(int ordinal) {
  const Api* api = system_api();
  if (api == nullptr) throw Error(ErrorKind::environment, "there is no hip:{}: HIP is not installed", ordinal);
  if (const int count = count_devices(api); ordinal >= count) {
    throw Error(ErrorKind::environment, "there is no hip:{}: HIP finds {} GPUs", ordinal, count);
  }
  const BoardNames names = query_names(*api, ordinal);
  if (!is_known_processor(names.processor)) {
    throw Error(ErrorKind::unsupported, "hip:{} is a {}, which is not a supported target", ordinal, names.processor);
  }
  return std::make_shared<HipDevice>(*api, ordinal, describe_board(*api, ordinal, names));
}

int current_ordinal() {
  const Api* api = system_api();
  if (api == nullptr) throw Error(ErrorKind::environment, "HIP is not installed");
  int ordinal = 0;
  api->check(api->get_device(&ordinal), "find the current device");
  return ordinal;
}

int likely_dies(const Hardware& typical, int compute_units) {
  int dies = ceil_div(typical.dies * compute_units, typical.compute_units);
  while (dies < typical.dies && compute_units % dies != 0) ++dies;
  return std::min(dies, typical.dies);
}

std::vector<DeviceInfo> list_emulated_devices() {
  std::vector<DeviceInfo> devices;
  if (!has_emulator()) return devices;
  for (const Hardware& hardware : known_hardware()) {
    if (hardware.vendor() == Vendor::amd) devices.push_back(describe_emulated(hardware));
  }
  return devices;
}

std::shared_ptr<Device> open_emulated_device(std::string_view arch) {
  const Hardware& hardware = hardware_for(arch);
  const int ordinal =
      hardware.vendor() == Vendor::amd ? emulator_api().emulated_device(std::string(hardware.arch).c_str()) : -1;
  if (ordinal < 0) throw Error(ErrorKind::unsupported, "the emulator does not run {}", hardware.arch);
  return std::make_shared<HipDevice>(emulator_api(), ordinal, describe_emulated(hardware));
}

}  // namespace gemmsmith::hip
