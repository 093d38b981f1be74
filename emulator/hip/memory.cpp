#include <fmt/core.h>

#include <cstring>

#include "emulator/hip/runtime.hpp"

namespace gemmsmith::emu::hip {
namespace {

using Kind = Allocation::Kind;

uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

void allocate(void** pointer, size_t bytes, Kind kind, int device) {
  out(pointer) = nullptr;
  if (bytes == 0) return;
  const size_t capacity = processor_of(device).memory_bytes();
  require(kind != Kind::device || (bytes <= capacity && device_memory().bytes_in_use(device) <= capacity - bytes),
          hipErrorOutOfMemory);
  *pointer = device_memory().allocate(bytes, kind, device);
}

hipError_t allocate_now(void** pointer, size_t bytes, Kind kind) {
  return guarded([&] {
    forbid_during_capture();
    allocate(pointer, bytes, kind, current_device());
  });
}

void release(void* pointer) { require(pointer == nullptr || device_memory().release(pointer)); }

hipError_t release_now(void* pointer) {
  return guarded([&] {
    forbid_during_capture();
    release(pointer);
  });
}

bool is_capturing(hipStream_t stream) {
  hipStreamCaptureStatus status{};
  return hipStreamIsCapturing(stream, &status) == hipSuccess && status != hipStreamCaptureStatusNone;
}

/// Rows of `width` bytes, `pitch` apart.
struct Shape {
  size_t width;
  size_t height;

  bool is_empty() const { return width == 0 || height == 0; }
};

void check_range(const void* start, size_t pitch, Shape shape, bool must_be_on_device) {
  require(start != nullptr);
  require(pitch >= shape.width, hipErrorInvalidPitchValue);
  size_t bytes = 0;
  require(!__builtin_mul_overflow(pitch, shape.height - 1, &bytes) &&
          !__builtin_add_overflow(bytes, shape.width, &bytes));
  const std::shared_ptr<Allocation> allocation = device_memory().find(address_of(start));
  if (allocation == nullptr ? !must_be_on_device : allocation->contains(address_of(start), bytes)) return;
  throw Refusal{hipErrorInvalidValue, fmt::format("the {} bytes at {} are not within one allocation", bytes, start)};
}

void copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, Shape shape, hipMemcpyKind kind,
          hipStream_t stream) {
  if (shape.is_empty()) return;
  submit(stream, [=] {
    check_range(to, to_pitch, shape, kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice);
    check_range(from, from_pitch, shape, kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice);
    for (size_t row = 0; row < shape.height; ++row) {
      std::memmove(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch,
                   shape.width);
    }
  });
}

template <typename T>
hipError_t fill(void* start, size_t pitch, T value, Shape shape, hipStream_t stream) {
  return guarded([&] {
    if (shape.is_empty()) return;
    submit(stream, [=] {
      check_range(start, pitch, shape, true);
      for (size_t row = 0; row < shape.height; ++row) {
        std::fill_n(reinterpret_cast<T*>(static_cast<char*>(start) + row * pitch), shape.width / sizeof value, value);
      }
    });
  });
}

/// hipPointerAttribute_t, with the memory types of HIP 6, which is the version that the emulator reports.
struct PointerAttributes {
  enum Type : int { unregistered, host, device, managed };
  Type type;
  int ordinal;
  const void* device_pointer;
  const void* host_pointer;
  int is_managed;
  unsigned flags;
};
static_assert(sizeof(PointerAttributes) == sizeof(hipPointerAttribute_t));

PointerAttributes attributes_of(const void* pointer) {
  const std::shared_ptr<Allocation> allocation = device_memory().find(address_of(pointer));
  if (allocation == nullptr) return {PointerAttributes::unregistered, -2};
  if (allocation->kind() == Kind::device) return {PointerAttributes::device, allocation->device(), pointer};
  const bool is_managed = allocation->kind() == Kind::managed;
  return {is_managed ? PointerAttributes::managed : PointerAttributes::host, allocation->device(), pointer, pointer,
          is_managed};
}

}  // namespace

DeviceMemory& device_memory() {
  static DeviceMemory& memory = *new DeviceMemory;  // Never destroyed: other libraries free from their exit handlers.
  return memory;
}

}  // namespace gemmsmith::emu::hip

using namespace gemmsmith::emu;
using namespace gemmsmith::emu::hip;

hipError_t hipMalloc(void** pointer, size_t bytes) { return allocate_now(pointer, bytes, Kind::device); }
hipError_t hipMallocManaged(void** pointer, size_t bytes, unsigned /*flags*/) {
  return allocate_now(pointer, bytes, Kind::managed);
}
hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return allocate_now(pointer, bytes, Kind::pinned_host);
}
hipError_t hipFree(void* pointer) { return release_now(pointer); }
hipError_t hipHostFree(void* pointer) { return release_now(pointer); }
hipError_t hipHostUnregister(void* pointer) { return release_now(pointer); }

hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t stream) {
  return guarded([&] {
    allocate(pointer, bytes, Kind::device, device_of(stream));
    // A graph brings its allocations back to life each time that it runs.
    const std::shared_ptr<Allocation> allocation = device_memory().find(address_of(*pointer));
    if (allocation == nullptr || !is_capturing(stream)) return;
    release(*pointer);
    submit(stream, [allocation] { device_memory().adopt(allocation); });
  });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return guarded([&] { submit(stream, [=] { release(pointer); }); });
}

/// A device's pool keeps no memory, so its handle need only differ from null and from the others.
hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* pool, int device) {
  return guarded([&] { out(pool) = reinterpret_cast<hipMemPool_t>(address_of(&processor_of(device))); });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t /*bytes_to_keep*/) {
  return guarded([&] { require(pool != nullptr); });
}

hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  return guarded([&] {
    require(pointer != nullptr && bytes > 0 && device_memory().find(address_of(pointer)) == nullptr);
    device_memory().adopt(std::make_shared<Allocation>(pointer, bytes, current_device()));
  });
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned /*flags*/) {
  return guarded([&] {
    require(attributes_of(host_pointer).host_pointer != nullptr);
    out(device_pointer) = host_pointer;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return guarded([&] {
    const PointerAttributes found = attributes_of(pointer);
    std::memcpy(&out(attributes), &found, sizeof found);
  });
}

hipError_t hipPointerGetAttribute(void* value, hipPointer_attribute attribute, hipDeviceptr_t pointer) {
  return guarded([&] {
    require(attribute == HIP_POINTER_ATTRIBUTE_BUFFER_ID, hipErrorNotSupported);
    const std::shared_ptr<Allocation> allocation = device_memory().find(address_of(pointer));
    require(allocation != nullptr);
    out(static_cast<uint32_t*>(value)) = allocation->id();
  });
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
  return guarded([&] { copy(to, to_pitch, from, from_pitch, {width, height}, kind, stream); });
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                       hipMemcpyKind kind) {
  return guarded([&] {
    forbid_during_capture();
    copy(to, to_pitch, from, from_pitch, {width, height}, kind, nullptr);
  });
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return hipMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  const hipError_t status = hipStreamSynchronize(stream);
  return status != hipSuccess ? status : hipMemcpyAsync(to, from, bytes, kind, stream);
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void* from, size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyHostToDevice);
}
hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost);
}
hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyDeviceToDevice);
}

hipError_t hipMemset2DAsync(void* start, size_t pitch, int value, size_t width, size_t height, hipStream_t stream) {
  return fill(start, pitch, static_cast<char>(value), {width, height}, stream);
}

hipError_t hipMemset2D(void* start, size_t pitch, int value, size_t width, size_t height) {
  return hipMemset2DAsync(start, pitch, value, width, height, nullptr);
}

hipError_t hipMemsetAsync(void* start, int value, size_t bytes, hipStream_t stream) {
  return hipMemset2DAsync(start, bytes, value, bytes, 1, stream);
}

hipError_t hipMemset(void* start, int value, size_t bytes) { return hipMemsetAsync(start, value, bytes, nullptr); }

hipError_t hipMemsetD32Async(hipDeviceptr_t start, int value, size_t count, hipStream_t stream) {
  return fill(start, count * sizeof value, value, {count * sizeof value, 1}, stream);
}

hipError_t hipMemsetD32(hipDeviceptr_t start, int value, size_t count) {
  return hipMemsetD32Async(start, value, count, nullptr);
}
