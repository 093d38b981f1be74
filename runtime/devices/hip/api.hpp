#pragma once

#include <cstddef>
#include <string_view>

namespace gemmsmith::hip {

/// A hipError_t.
using Status = int;

/// The part of HIP that we call, found with `dlopen`. It is declared here, in plain types, because one binary serves
/// HIP 5, 6 and 7, whose headers disagree on names and layouts.
struct Api {
  Status (*get_device_count)(int*);
  Status (*get_device)(int*);
  Status (*set_device)(int);
  Status (*get_device_properties)(void*, int);
  Status (*device_get_attribute)(int*, int, int);
  Status (*mem_get_info)(std::size_t*, std::size_t*);
  Status (*malloc)(void**, std::size_t);
  Status (*free)(void*);
  Status (*memcpy_async)(void*, const void*, std::size_t, int, void*);
  Status (*stream_synchronize)(void*);
  Status (*stream_is_capturing)(void*, int*);
  Status (*stream_create)(void**);
  Status (*stream_destroy)(void*);
  Status (*stream_begin_capture)(void*, int);
  Status (*stream_end_capture)(void*, void**);
  Status (*graph_instantiate)(void**, void*, void**, char*, std::size_t);
  Status (*graph_launch)(void*, void*);
  Status (*graph_destroy)(void*);
  Status (*graph_exec_destroy)(void*);
  Status (*module_load_data)(void**, const void*);
  Status (*module_unload)(void*);
  Status (*module_get_function)(void**, void*, const char*);
  Status (*module_launch_kernel)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                                 void**, void**);
  Status (*event_create)(void**);
  Status (*event_destroy)(void*);
  Status (*event_record)(void*, void*);
  Status (*event_synchronize)(void*);
  Status (*event_elapsed_time)(float*, void*, void*);
  Status (*get_last_error)();
  const char* (*get_error_string)(Status);

  // Null if the library lacks them.
  Status (*runtime_get_version)(int*);
  Status (*pointer_get_attribute)(void*, int, void*);
  Status (*exchange_capture_mode)(int*);

  /// Where `get_device_properties` puts `gcnArchName`.
  std::size_t arch_name_offset;

  // Null unless this is the emulator.
  int (*emulated_device)(const char*);
  const char* (*last_fault)();

  /// Such as 604 for HIP 6.4, or 0 if it does not say.
  int release() const;
  /// Clears a failure that we expected, which HIP 7 would keep for the caller's next check.
  bool succeeds(Status status) const {
    if (status != 0) get_last_error();
    return status == 0;
  }

  /// Throws an ErrorKind::device that says what could not be done, and why.
  void check(Status status, std::string_view action, std::string_view subject = {}) const {
    if (status != 0) fail(status, action, subject);
  }
  [[noreturn]] void fail(Status status, std::string_view action, std::string_view subject) const;
};

/// The HIP library that the process calls or has loaded, else the newest installed. Null if there is none.
const Api* system_api();
/// Throws if the emulator is not installed.
const Api& emulator_api();
bool has_emulator();

}  // namespace gemmsmith::hip
