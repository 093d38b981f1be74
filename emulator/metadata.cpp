#include "emulator/metadata.hpp"

#include <msgpack.h>

#include <algorithm>
#include <memory>

#include "emulator/rules.hpp"

namespace gemmsmith::emu {
namespace {

[[noreturn]] void malformed(std::string_view key) {
  fail<Fault::Kind::bad_code_object>("the metadata's '{}' is missing or malformed", key);
}

/// A MessagePack map, with typed access to its values.
class Fields {
 public:
  explicit Fields(const msgpack_object& object) : object_(object) {}

  bool has(std::string_view key) const { return find(key) != nullptr; }

  uint32_t number(std::string_view key) const { return to_number(get(key, MSGPACK_OBJECT_POSITIVE_INTEGER), key); }
  std::string text(std::string_view key) const { return std::string(to_text(get(key, MSGPACK_OBJECT_STR))); }

  /// Empty if absent.
  std::span<const msgpack_object> list(std::string_view key) const {
    if (!has(key)) return {};
    const msgpack_object_array& array = get(key, MSGPACK_OBJECT_ARRAY).via.array;
    return {array.ptr, array.size};
  }

  static uint32_t to_number(const msgpack_object& value, std::string_view key) {
    if (value.type != MSGPACK_OBJECT_POSITIVE_INTEGER || value.via.u64 > 1U << 24) malformed(key);
    return static_cast<uint32_t>(value.via.u64);
  }

 private:
  static std::string_view to_text(const msgpack_object& value) { return {value.via.str.ptr, value.via.str.size}; }

  const msgpack_object* find(std::string_view key) const {
    if (object_.type != MSGPACK_OBJECT_MAP) return nullptr;
    for (const msgpack_object_kv& entry : std::span(object_.via.map.ptr, object_.via.map.size)) {
      if (entry.key.type == MSGPACK_OBJECT_STR && to_text(entry.key) == key) return &entry.val;
    }
    return nullptr;
  }

  const msgpack_object& get(std::string_view key, msgpack_object_type type) const {
    const msgpack_object* value = find(key);
    if (value == nullptr || value->type != type) malformed(key);
    return *value;
  }

  const msgpack_object& object_;
};

KernelNote read_kernel(const Fields& kernel) {
  Metadata metadata{.kernarg_bytes = kernel.number(".kernarg_segment_size"),
                    .lds_bytes = kernel.number(".group_segment_fixed_size"),
                    .wave_size = kernel.number(".wavefront_size"),
                    .vgprs = kernel.number(".vgpr_count"),
                    .agprs = kernel.has(".agpr_count") ? kernel.number(".agpr_count") : 0,
                    .sgprs = kernel.number(".sgpr_count"),
                    .max_workgroup_size = kernel.number(".max_flat_workgroup_size"),
                    .has_language = kernel.has(".language")};
  for (const msgpack_object& entry : kernel.list(".args")) {
    const Fields argument(entry);
    metadata.arguments.push_back({argument.has(".name") ? argument.text(".name") : "", argument.text(".value_kind"),
                                  argument.number(".offset"), argument.number(".size")});
  }
  constexpr std::string_view kRequired = ".reqd_workgroup_size";
  if (const auto sizes = kernel.list(kRequired); !sizes.empty()) {
    if (sizes.size() != 3) malformed(kRequired);
    metadata.required_workgroup_size = {Fields::to_number(sizes[0], kRequired), Fields::to_number(sizes[1], kRequired),
                                        Fields::to_number(sizes[2], kRequired)};
  }
  return {kernel.text(".name"), kernel.text(".symbol"), std::move(metadata)};
}

void check_version(const Fields& note, int code_object_version) {
  constexpr std::string_view kKey = "amdhsa.version";
  const std::span<const msgpack_object> version = note.list(kKey);
  if (version.size() != 2) malformed(kKey);
  const uint32_t minor = code_object_version == 4 ? 1 : 2;
  if (Fields::to_number(version[0], kKey) != 1 || Fields::to_number(version[1], kKey) != minor) {
    fail<Fault::Kind::bad_code_object>("code object version {} needs metadata version 1.{}", code_object_version,
                                       minor);
  }
}

}  // namespace

std::vector<KernelNote> read_metadata(std::span<const std::byte> note, int code_object_version) {
  msgpack_unpacked document;
  msgpack_unpacked_init(&document);
  const std::unique_ptr<msgpack_unpacked, void (*)(msgpack_unpacked*)> owner(&document, msgpack_unpacked_destroy);
  if (msgpack_unpack_next(&document, reinterpret_cast<const char*>(note.data()), note.size(), nullptr) <= 0) {
    fail<Fault::Kind::bad_code_object>("the metadata note is not MessagePack");
  }
  const Fields fields(document.data);
  std::vector<KernelNote> kernels;
  for (const msgpack_object& kernel : fields.list("amdhsa.kernels")) {
    kernels.push_back(read_kernel(Fields(kernel)));
  }
  // HIP reads any minor version, and AITER's files all say 1.0.
  const auto is_held_to_rules = [](const KernelNote& kernel) {
    return Enforcement::policy_for(kernel.name, kernel.metadata) == Enforcement::Policy::stop;
  };
  if (std::ranges::all_of(kernels, is_held_to_rules)) check_version(fields, code_object_version);
  return kernels;
}

}  // namespace gemmsmith::emu
