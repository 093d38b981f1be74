#include "logic/base/archive.hpp"

#include <xxhash.h>

#include <algorithm>
#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

using msgpack::object;
namespace kind = msgpack::type;

/// A map, a section, its rows, a row and a list in it, with room for later releases.
constexpr std::size_t kMaxDepth = 8;

class Packer {
 public:
  explicit Packer(std::string& bytes) : bytes_(bytes) {}

  void write(const char* data, std::size_t size) { bytes_.append(data, size); }

  void map(std::size_t entries) { packer_.pack_map(static_cast<std::uint32_t>(entries)); }
  void array(std::size_t items) { packer_.pack_array(static_cast<std::uint32_t>(items)); }
  void binary(std::string_view bytes) {
    packer_.pack_bin(static_cast<std::uint32_t>(bytes.size()));
    packer_.pack_bin_body(bytes.data(), static_cast<std::uint32_t>(bytes.size()));
  }
  void value(std::string_view text) {
    packer_.pack_str(static_cast<std::uint32_t>(text.size()));
    packer_.pack_str_body(text.data(), static_cast<std::uint32_t>(text.size()));
  }
  void value(std::int64_t number) { packer_.pack_int64(number); }
  void value(std::uint64_t number) { packer_.pack_uint64(number); }
  void value(double number) { packer_.pack_double(number); }
  template <class Item>
  void value(const std::vector<Item>& items) {
    array(items.size());
    for (const Item& item : items) value(item);
  }

  void operator()(const IntegerVariable& variable) { value(variable.get(variable.address)); }
  void operator()(const auto* variable) { value(*variable); }

 private:
  std::string& bytes_;
  msgpack::packer<Packer> packer_{*this};
};

// Each `unpack_value` is false if the value has another type, or does not fit.

bool unpack_value(const object& from, std::uint64_t& to) {
  if (from.type != kind::POSITIVE_INTEGER) return false;
  to = from.via.u64;
  return true;
}

bool unpack_value(const object& from, std::int64_t& to) {
  if (from.type != kind::POSITIVE_INTEGER && from.type != kind::NEGATIVE_INTEGER) return false;
  to = from.via.i64;
  return (to < 0) == (from.type == kind::NEGATIVE_INTEGER);
}

bool unpack_value(const object& from, double& to) {
  // msgpack writes a whole number as an integer.
  switch (from.type) {
    case kind::FLOAT32:
    case kind::FLOAT64: to = from.via.f64; return true;
    case kind::POSITIVE_INTEGER: to = static_cast<double>(from.via.u64); return true;
    case kind::NEGATIVE_INTEGER: to = static_cast<double>(from.via.i64); return true;
    default: return false;
  }
}

bool unpack_value(const object& from, std::string& to) {
  if (from.type != kind::STR) return false;
  to.assign(from.via.str.ptr, from.via.str.size);
  return true;
}

std::span<const object> items_of(const object& array) { return {array.via.array.ptr, array.via.array.size}; }

template <class Item>
bool unpack_value(const object& from, std::vector<Item>& to) {
  if (from.type != kind::ARRAY) return false;
  to.clear();
  return std::ranges::all_of(items_of(from), [&](const object& item) { return unpack_value(item, to.emplace_back()); });
}

struct Unpacker {
  const object& from;

  bool operator()(const IntegerVariable& variable) const {
    std::int64_t value = 0;
    if (!unpack_value(from, value)) return false;
    variable.set(variable.address, value);
    return variable.get(variable.address) == value;
  }
  bool operator()(auto* variable) const { return unpack_value(from, *variable); }
};

bool is_text(const object& value, std::string_view text) {
  return value.type == kind::STR && std::string_view(value.via.str.ptr, value.via.str.size) == text;
}

/// Null unless `map` is a map with such a value under that key.
const object* member_of(const object& map, std::string_view key, kind::object_type type) {
  if (map.type != kind::MAP) return nullptr;
  for (const msgpack::object_kv& entry : std::span(map.via.map.ptr, map.via.map.size)) {
    if (is_text(entry.key, key)) return entry.val.type == type ? &entry.val : nullptr;
  }
  return nullptr;
}

/// Strings stay in `bytes`. The limits keep a forged count from reserving more than the input could hold.
msgpack::object_handle parse_msgpack(std::string_view bytes, std::size_t max_items, const ArchiveFormat& format) {
  const msgpack::unpack_limit limit(max_items, max_items, bytes.size(), bytes.size(), 0, kMaxDepth);
  const auto refer = [](kind::object_type, std::size_t, void*) { return true; };
  try {
    std::size_t used = 0;
    msgpack::object_handle parsed = msgpack::unpack(bytes.data(), bytes.size(), used, refer, nullptr, limit);
    if (used == bytes.size()) return parsed;
  } catch (const msgpack::insufficient_bytes&) {
    throw Error(ErrorKind::bad_library, "it is truncated");
  } catch (const msgpack::unpack_error&) {
    throw Error(ErrorKind::bad_library, "it is truncated, damaged or not a {}", format.name);
  }
  throw Error(ErrorKind::bad_library, "it is damaged or not a {}", format.name);
}

struct Unsealed {
  int version;
  std::string_view body;
};

Unsealed unseal(std::string_view bytes, const ArchiveFormat& format) {
  constexpr std::size_t kMaxEnvelopeItems = 64;
  const msgpack::object_handle envelope = parse_msgpack(bytes, kMaxEnvelopeItems, format);
  const object* name = member_of(*envelope, "format", kind::STR);
  const object* version = member_of(*envelope, "version", kind::POSITIVE_INTEGER);
  if (name == nullptr || !is_text(*name, format.name) || version == nullptr || version->via.u64 == 0) {
    throw Error(ErrorKind::bad_library, "it is damaged or not a {}", format.name);
  }
  if (version->via.u64 > static_cast<std::uint64_t>(format.version)) {
    throw Error(ErrorKind::bad_library, "it has format version {}, and this release reads up to version {}",
                version->via.u64, format.version);
  }
  const object* expected = member_of(*envelope, "checksum", kind::POSITIVE_INTEGER);
  const object* body = member_of(*envelope, "body", kind::BIN);
  if (expected == nullptr || body == nullptr ||
      checksum({body->via.bin.ptr, body->via.bin.size}) != expected->via.u64) {
    throw Error(ErrorKind::bad_library, "it is damaged: its checksum does not match");
  }
  return {static_cast<int>(version->via.u64), {body->via.bin.ptr, body->via.bin.size}};
}

}  // namespace

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

void ArchiveWriter::write_rows(std::string_view section, const Fields& fields, std::size_t rows,
                               const std::function<void(std::size_t)>& fill) {
  ++section_count_;
  Packer packer(sections_);
  packer.value(section);
  packer.map(2);
  packer.value("fields");
  packer.array(fields.all().size());
  for (const Fields::Field& field : fields.all()) packer.value(field.name);
  packer.value("rows");
  packer.array(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    fill(row);
    packer.array(fields.all().size());
    for (const Fields::Field& field : fields.all()) std::visit(packer, field.variable);
  }
}

std::string ArchiveWriter::seal(const ArchiveFormat& format) const {
  std::string body;
  Packer(body).map(section_count_);
  body += sections_;

  std::string bytes;
  Packer packer(bytes);
  packer.map(4);
  packer.value("format");
  packer.value(format.name);
  packer.value("version");
  packer.value(std::int64_t{format.version});
  packer.value("checksum");
  packer.value(checksum(body));
  packer.value("body");
  packer.binary(body);
  return bytes;
}

struct ArchiveReader::Body {
  msgpack::object_handle sections;
};

ArchiveReader::ArchiveReader(std::string_view bytes, const ArchiveFormat& format) {
  const auto [version, body] = unseal(bytes, format);
  version_ = version;
  body_ = std::make_unique<Body>(Body{parse_msgpack(body, body.size(), format)});
}

ArchiveReader::~ArchiveReader() = default;

void ArchiveReader::read_rows(std::string_view section, const Fields& fields,
                              const std::function<void(std::size_t)>& take) const {
  const object* contents = member_of(*body_->sections, section, kind::MAP);
  if (contents == nullptr) return;
  const object* names = member_of(*contents, "fields", kind::ARRAY);
  const object* rows = member_of(*contents, "rows", kind::ARRAY);
  const auto is_row = [&](const object& row) {
    return row.type == kind::ARRAY && row.via.array.size == names->via.array.size;
  };
  if (names == nullptr || rows == nullptr || !std::ranges::all_of(items_of(*rows), is_row)) {
    throw Error(ErrorKind::bad_library, "its '{}' section is malformed", section);
  }

  struct Column {
    const Fields::Field* field;
    std::ptrdiff_t position;
  };
  std::vector<Column> columns;
  const std::span<const object> stored = items_of(*names);
  for (const Fields::Field& field : fields.all()) {
    const auto found = std::ranges::find_if(stored, [&](const object& name) { return is_text(name, field.name); });
    if (found != stored.end()) {
      columns.push_back({&field, found - stored.begin()});
    } else if (&field < fields.all().data() + fields.required()) {
      throw Error(ErrorKind::bad_library, "its '{}' section lacks the field '{}'", section, field.name);
    }
  }

  for (const object& row : items_of(*rows)) {
    for (const auto& [field, position] : columns) {
      if (std::visit(Unpacker{row.via.array.ptr[position]}, field->variable)) continue;
      throw Error(ErrorKind::bad_library, "its '{}' section has a bad value for '{}'", section, field->name);
    }
    take(rows->via.array.size);
  }
}

}  // namespace gemmsmith
