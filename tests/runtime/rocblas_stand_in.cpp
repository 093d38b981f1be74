// Stands in for rocBLAS where it is not installed: a handle, its getters, and a GEMM that only notes that it was
// called.

#include "tests/runtime/rocblas_stand_in.hpp"

#include <cstdlib>

#pragma GCC visibility push(default)
extern "C" {

int rocblas_get_stream(StandInHandle* handle, void** stream) {
  *stream = handle->stream;
  return 0;
}

int rocblas_get_pointer_mode(StandInHandle* handle, int* mode) {
  *mode = handle->pointer_mode;
  return 0;
}

int rocblas_get_math_mode(StandInHandle* handle, int* mode) {
  *mode = handle->math_mode;
  return 0;
}

bool rocblas_is_device_memory_size_query(StandInHandle* handle) { return handle->is_size_query; }

int rocblas_set_start_stop_events(StandInHandle*, void*, void*) { return 0; }

/// As rocBLAS does on a GPU that it has no kernels for.
void rocblas_initialize() { std::abort(); }

int rocblas_sgemm() { return StandInHandle::kForwarded; }

int rocblas_gemm_ex(StandInHandle* handle, int, int, int, int, int, const void*, const void*, int, int, const void*,
                    int, int, const void*, const void*, int, int, void*, int, int, int, int, int, unsigned flags) {
  handle->forwarded_flags = flags;
  return StandInHandle::kForwarded;
}
}
#pragma GCC visibility pop
