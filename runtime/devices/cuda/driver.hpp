#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

/// The part of CUDA's driver interface that we call, declared here so that building needs no toolkit.
namespace gemmsmith::cuda {

using Result = int;
using Handle = void*;  // a context, module, function, stream, event or graph

struct LaunchAttribute {
  enum class Id : int { ignore = 0, cluster_dimension = 4, programmatic_stream_serialization = 6 };
  Id id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

enum class DeviceAttribute : int {
  multiprocessors = 16,
  memory_clock_khz = 36,
  memory_bus_bits = 37,
  l2_bytes = 38,
  capability_major = 75,
  capability_minor = 76,
  most_shared_bytes = 97,
};

enum class FunctionAttribute : int { static_shared_bytes = 1, most_dynamic_shared_bytes = 8 };

/// Throws unless the result is success.
void check(Result result, std::string_view call);

/// One function of the driver. Calling it throws on failure.
template <class... Args>
class Call {
 public:
  explicit Call(const char* symbol);
  void operator()(Args... args) const { check(function_(args...), symbol_); }
  /// For clean-up, where a failure changes nothing.
  Result unchecked(Args... args) const noexcept { return function_(args...); }

 private:
  const char* symbol_;
  Result (*function_)(Args...);
};

/// Throws if the driver or the symbol is missing.
void* driver_symbol(const char* name);

template <class... Args>
Call<Args...>::Call(const char* symbol)
    : symbol_(symbol), function_(reinterpret_cast<Result (*)(Args...)>(driver_symbol(symbol))) {}

struct Driver {
  Call<unsigned> init{"cuInit"};
  Call<int*> device_count{"cuDeviceGetCount"};
  Call<int*, int> device{"cuDeviceGet"};
  Call<char*, int, int> device_name{"cuDeviceGetName"};
  Call<int*, DeviceAttribute, int> device_attribute{"cuDeviceGetAttribute"};

  Call<Handle*, int> retain_context{"cuDevicePrimaryCtxRetain"};
  Call<int> release_context{"cuDevicePrimaryCtxRelease_v2"};
  Call<Handle> push_context{"cuCtxPushCurrent_v2"};
  Call<Handle*> pop_context{"cuCtxPopCurrent_v2"};
  Call<Handle*> current_context{"cuCtxGetCurrent"};
  Call<int*> current_device{"cuCtxGetDevice"};

  Call<std::size_t*, std::size_t*> memory_info{"cuMemGetInfo_v2"};
  Call<std::uint64_t*, std::size_t> allocate{"cuMemAlloc_v2"};
  Call<std::uint64_t> release{"cuMemFree_v2"};
  Call<void*, int, std::uint64_t> pointer_attribute{"cuPointerGetAttribute"};
  Call<std::uint64_t, const void*, std::size_t, Handle> upload{"cuMemcpyHtoDAsync_v2"};
  Call<void*, std::uint64_t, std::size_t, Handle> download{"cuMemcpyDtoHAsync_v2"};

  Call<Handle*, const void*> load_module{"cuModuleLoadData"};
  Call<Handle> unload_module{"cuModuleUnload"};
  Call<Handle*, Handle, const char*> function{"cuModuleGetFunction"};
  Call<int*, FunctionAttribute, Handle> function_attribute{"cuFuncGetAttribute"};
  Call<Handle, FunctionAttribute, int> set_function_attribute{"cuFuncSetAttribute"};
  Call<const LaunchConfig*, Handle, void**, void**> launch{"cuLaunchKernelEx"};
  /// Map, element type, rank, address, extents, strides, box, steps, interleave, swizzle, L2 promotion, fill.
  Call<void*, int, unsigned, std::uint64_t, const std::uint64_t*, const std::uint64_t*, const std::uint32_t*,
       const std::uint32_t*, int, int, int, int>
      encode_tensor_map{"cuTensorMapEncodeTiled"};

  Call<Handle*, unsigned> create_stream{"cuStreamCreate"};
  Call<Handle> destroy_stream{"cuStreamDestroy_v2"};
  Call<Handle> synchronize_stream{"cuStreamSynchronize"};
  Call<Handle*, unsigned> create_event{"cuEventCreate"};
  Call<Handle> destroy_event{"cuEventDestroy_v2"};
  Call<Handle, Handle, unsigned> record_event{"cuEventRecordWithFlags"};
  Call<float*, Handle, Handle> elapsed_milliseconds{"cuEventElapsedTime"};

  Call<int*> exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"};
  Call<Handle, int*> capture_status{"cuStreamIsCapturing"};
  Call<Handle, int> begin_capture{"cuStreamBeginCapture_v2"};
  Call<Handle, Handle*> end_capture{"cuStreamEndCapture"};
  Call<Handle> destroy_graph{"cuGraphDestroy"};
  Call<Handle*, Handle, unsigned long long> instantiate_graph{"cuGraphInstantiateWithFlags"};
  Call<Handle> destroy_executable_graph{"cuGraphExecDestroy"};
  Call<Handle, Handle> upload_graph{"cuGraphUpload"};
  Call<Handle, Handle> launch_graph{"cuGraphLaunch"};
};

/// Loads and starts the driver on first use. Throws if there is none, or no GPU.
const Driver& driver();

}  // namespace gemmsmith::cuda
