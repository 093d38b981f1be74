#include "runtime/api/handles.hpp"
#include "runtime/library/installation.hpp"

using namespace gemmsmith;

namespace {

Device& device_of(const gemmsmith_context* context) { return required(context, "the context").catalog->device(); }

void require_ends(const void* to, const void* from, size_t bytes) {
  if (bytes != 0 && (to == nullptr || from == nullptr)) refuse_null("an end of the copy");
}

}  // namespace

const char* gemmsmith_version() { return GEMMSMITH_VERSION; }

gemmsmith_status gemmsmith_context_create(gemmsmith_context** context, const char* device, const char* library) {
  return create_handle(context, [&] {
    const std::string id = device != nullptr ? device : default_device_id();
    if (device == nullptr && id.empty()) {
      throw Error(ErrorKind::environment,
                  "there is no supported GPU; for the emulator, set GEMMSMITH_DEVICE=emu:gfx942");
    }
    return std::make_shared<const Catalog>(open_device(id), library != nullptr ? library : default_library_folder());
  });
}

void gemmsmith_context_destroy(gemmsmith_context* context) { delete context; }

const char* gemmsmith_context_architecture(const gemmsmith_context* context) {
  return context == nullptr ? "" : context->catalog->preferred().table().arch.c_str();
}

gemmsmith_status gemmsmith_context_counter(const gemmsmith_context* context, gemmsmith_counter counter,
                                           uint64_t* value) {
  return guarded([&] {
    const CacheStatistics plans = required(context, "the context").plans.statistics();
    const std::array<std::uint64_t, 4> values{plans.hits, plans.misses, plans.entries, plans.capacity};
    required(value, "value") = values[from_c(counter, values.size() - 1, "a gemmsmith_counter")];
  });
}

gemmsmith_status gemmsmith_allocate(gemmsmith_context* context, size_t bytes, void** pointer) {
  return guarded([&] {
    required(pointer, "pointer") = nullptr;
    Device& device = device_of(context);
    if (bytes != 0) *pointer = reinterpret_cast<void*>(device.allocate(bytes));
  });
}

void gemmsmith_free(gemmsmith_context* context, void* pointer) {
  if (context != nullptr && pointer != nullptr) device_of(context).release(reinterpret_cast<DeviceAddress>(pointer));
}

gemmsmith_status gemmsmith_upload(gemmsmith_context* context, void* to, const void* from, size_t bytes, void* stream) {
  return guarded([&] {
    require_ends(to, from, bytes);
    device_of(context).upload(reinterpret_cast<DeviceAddress>(to), from, bytes, stream);
  });
}

gemmsmith_status gemmsmith_download(gemmsmith_context* context, void* to, const void* from, size_t bytes,
                                    void* stream) {
  return guarded([&] {
    require_ends(to, from, bytes);
    device_of(context).download(to, reinterpret_cast<DeviceAddress>(from), bytes, stream);
  });
}
