#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <vector>

#include "emulator/hip/overlap.hpp"

// From HIP 6 on, the header renames this to the function with the new layout. Both are exported below.
#undef hipGetDeviceProperties

namespace gemmsmith::emu::hip {
namespace {

constexpr int kVersion = 60300000;  // 6.3.0

thread_local int selected_device = 0;

/// The processors that GEMMSMITH_EMU_DEVICES lists, or else all. A list with a mistake gives no devices.
std::vector<const Processor*> read_devices() {
  std::vector<const Processor*> chosen;
  const char* list = std::getenv("GEMMSMITH_EMU_DEVICES");
  std::istringstream names(list != nullptr ? list : "");
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    if (chosen.emplace_back(find_processor(name)) != nullptr) continue;
    fmt::print(stderr, "gemmsmith: GEMMSMITH_EMU_DEVICES names '{}', which the emulator does not run\n", name);
    return {};
  }
  if (!chosen.empty()) return chosen;
  for (const Processor& processor : processors()) chosen.push_back(&processor);
  return chosen;
}

/// By ordinal. Never destroyed: other libraries call HIP from their exit handlers.
const std::vector<const Processor*>& devices() {
  static const auto& all = *new std::vector(read_devices());
  return all;
}

/// Where one version of hipDeviceProp_t has the fields that the emulator fills. The rest are zero.
struct PropertyLayout {
  size_t size, memory, lds, wave_size, max_workgroup, clock, major, multiprocessors, l2, max_threads, arch_name;
};

constexpr PropertyLayout kHip5Layout{792, 256, 264, 276, 280, 308, 328, 336, 340, 344, 396};
constexpr PropertyLayout kHip6Layout{1472, 288, 296, 308, 320, 348, 360, 388, 616, 624, 1160};

int attribute(const Processor& processor, hipDeviceAttribute_t which) {
  const std::string_view number = processor.name.substr(3);
  switch (which) {
    case hipDeviceAttributePhysicalMultiProcessorCount:
    case hipDeviceAttributeMultiprocessorCount: return processor.multiprocessors;
    case hipDeviceAttributeWarpSize: return processor.wave_size();
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
    case hipDeviceAttributeMaxSharedMemoryPerMultiprocessor: return static_cast<int>(processor.lds_bytes);
    case hipDeviceAttributeL2CacheSize: return processor.l2_kib * 1024;
    case hipDeviceAttributeClockRate: return processor.clock_mhz * 1000;
    case hipDeviceAttributeMaxThreadsPerBlock:
    case hipDeviceAttributeMaxBlockDimX:
    case hipDeviceAttributeMaxBlockDimY:
    case hipDeviceAttributeMaxBlockDimZ: return 1024;
    case hipDeviceAttributeMaxGridDimX: return 0x7fffffff;
    case hipDeviceAttributeMaxGridDimY:
    case hipDeviceAttributeMaxGridDimZ: return 65536;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: return 2048;
    case hipDeviceAttributeComputeCapabilityMajor: return std::stoi(std::string(number.substr(0, number.size() - 2)));
    case hipDeviceAttributeComputeCapabilityMinor: return number[number.size() - 2] - '0';
    case hipDeviceAttributeMemoryPoolsSupported:
    case hipDeviceAttributeManagedMemory:
    case hipDeviceAttributeCanMapHostMemory: return 1;
    default: return 0;
  }
}

std::string device_name(const Processor& processor) { return fmt::format("Gemmsmith emulator of {}", processor.name); }

void describe(void* properties, int device, const PropertyLayout& layout) {
  const Processor& processor = processor_of(device);
  char* bytes = &out(static_cast<char*>(properties));
  std::memset(bytes, 0, layout.size);
  const auto put_size = [&](size_t offset, size_t value) { std::memcpy(bytes + offset, &value, sizeof value); };
  const auto put = [&](size_t offset, std::initializer_list<hipDeviceAttribute_t> consecutive) {
    for (const hipDeviceAttribute_t which : consecutive) {
      const int value = attribute(processor, which);
      std::memcpy(bytes + offset, &value, sizeof value);
      offset += sizeof value;
    }
  };
  device_name(processor).copy(bytes, 255);
  fmt::format("{}{}", processor.name, processor.features()).copy(bytes + layout.arch_name, 255);
  put_size(layout.memory, processor.memory_bytes());
  put_size(layout.lds, processor.lds_bytes);
  put(layout.wave_size, {hipDeviceAttributeWarpSize});
  put(layout.max_workgroup,
      {hipDeviceAttributeMaxThreadsPerBlock, hipDeviceAttributeMaxBlockDimX, hipDeviceAttributeMaxBlockDimY,
       hipDeviceAttributeMaxBlockDimZ, hipDeviceAttributeMaxGridDimX, hipDeviceAttributeMaxGridDimY,
       hipDeviceAttributeMaxGridDimZ});
  put(layout.clock, {hipDeviceAttributeClockRate});
  put(layout.major, {hipDeviceAttributeComputeCapabilityMajor, hipDeviceAttributeComputeCapabilityMinor});
  put(layout.multiprocessors, {hipDeviceAttributeMultiprocessorCount});
  put(layout.l2, {hipDeviceAttributeL2CacheSize});
  put(layout.max_threads, {hipDeviceAttributeMaxThreadsPerMultiProcessor});
}

}  // namespace

int current_device() { return selected_device; }

const Processor& processor_of(int device) {
  require(device >= 0 && device < std::ssize(devices()), hipErrorInvalidDevice);
  return *devices()[static_cast<size_t>(device)];
}

}  // namespace gemmsmith::emu::hip

using namespace gemmsmith::emu;
using namespace gemmsmith::emu::hip;

GEMMSMITH_EMU_EXPORT int gemmsmith_emu_device(const char* arch) {
  const auto found = std::ranges::find(devices(), arch == nullptr ? nullptr : find_processor(arch));
  return found == devices().end() ? -1 : static_cast<int>(found - devices().begin());
}

hipError_t hipInit(unsigned flags) {
  return guarded([&] { require(flags == 0); });
}

hipError_t hipRuntimeGetVersion(int* version) {
  return guarded([&] { out(version) = kVersion; });
}

hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }

hipError_t hipGetDeviceCount(int* count) {
  return guarded([&] { out(count) = static_cast<int>(devices().size()); });
}

hipError_t hipGetDevice(int* device) {
  return guarded([&] { out(device) = selected_device; });
}

hipError_t hipSetDevice(int device) {
  return guarded([&] {
    processor_of(device);
    selected_device = device;
  });
}

hipError_t hipDeviceGet(hipDevice_t* handle, int device) {
  return guarded([&] {
    processor_of(device);
    out(handle) = device;
  });
}

hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  return guarded([&] {
    require(name != nullptr && length > 0);
    name[device_name(processor_of(device)).copy(name, static_cast<size_t>(length - 1))] = '\0';
  });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t which, int device) {
  return guarded([&] { out(value) = attribute(processor_of(device), which); });
}

GEMMSMITH_EMU_EXPORT hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return guarded([&] { describe(properties, device, kHip5Layout); });
}

GEMMSMITH_EMU_EXPORT hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t* properties, int device) {
  return guarded([&] { describe(properties, device, kHip6Layout); });
}

hipError_t hipMemGetInfo(size_t* available, size_t* total) {
  return guarded([&] {
    out(total) = processor_of(selected_device).memory_bytes();
    out(available) = *total - std::min(*total, device_memory().bytes_in_use(selected_device));
  });
}

hipError_t hipDeviceSynchronize() { return guarded(forbid_during_capture); }

hipError_t hipDeviceReset() {
  return guarded([] {
    finish_held_launches();
    forget_fat_binaries(selected_device);
    unload_modules(selected_device);
    destroy_streams(selected_device);
    device_memory().release_all(selected_device);
  });
}
