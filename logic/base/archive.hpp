#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

// The container that tables and plan blobs share: a versioned, checksummed msgpack map of sections. A section is a
// list of records whose fields are named once, so a reader skips fields that it does not know and leaves absent ones
// at their defaults.

namespace gemmsmith {

struct ArchiveFormat {
  std::string_view name;
  int version;  // that is written, and the newest that is read
};

/// A variable of any integer, bool or enum type.
struct IntegerVariable {
  template <class T>
  explicit IntegerVariable(T& variable)
      : address(&variable),
        get([](const void* from) { return static_cast<std::int64_t>(*static_cast<const T*>(from)); }),
        set([](void* to, std::int64_t value) { *static_cast<T*>(to) = static_cast<T>(value); }) {}

  void* address;
  std::int64_t (*get)(const void*);
  void (*set)(void*, std::int64_t);
};

/// Names the members of one record, through which each row of a section passes.
class Fields {
 public:
  struct Field {
    std::string name;
    std::variant<IntegerVariable, std::uint64_t*, double*, std::string*, std::vector<std::string>*,
                 std::vector<std::int64_t>*>
        variable;
  };

  template <class T>
  void operator()(std::string_view name, T& member) {
    if constexpr (requires { member.m + member.n; }) {
      (*this)(std::string(name) + "_m", member.m);
      (*this)(std::string(name) + "_n", member.n);
    } else if constexpr (std::is_enum_v<T> || (std::integral<T> && !std::same_as<T, std::uint64_t>)) {
      fields_.push_back({std::string(name), IntegerVariable(member)});
    } else {
      fields_.push_back({std::string(name), &member});
    }
  }

  /// A section must have the fields that have been listed up to here: those that every release has written. That keeps
  /// a byte of a forged file from standing for a whole record of defaults.
  void require_those_so_far() { required_ = fields_.size(); }

  std::span<const Field> all() const { return fields_; }
  std::size_t required() const { return required_; }

 private:
  std::vector<Field> fields_;
  std::size_t required_ = 0;
};

class ArchiveWriter {
 public:
  /// `describe` lists the members of a record. `row` is the one that each record is copied into.
  template <class Record>
  void write(std::string_view section, std::span<const Record> records, Fields (*describe)(Record&), Record row = {}) {
    write_rows(section, describe(row), records.size(), [&](std::size_t index) { row = records[index]; });
  }
  std::string seal(const ArchiveFormat& format) const;

 private:
  void write_rows(std::string_view section, const Fields& fields, std::size_t rows,
                  const std::function<void(std::size_t)>& fill);

  std::string sections_;
  std::uint32_t section_count_ = 0;
};

/// Reads bytes that outlive it. Whatever is wrong with them is an ErrorKind::bad_library.
class ArchiveReader {
 public:
  ArchiveReader(std::string_view bytes, const ArchiveFormat& format);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader();

  /// The format version that the bytes were written in.
  int version() const { return version_; }

  /// Fields that the section lacks keep their values from `blank`. An absent section has no records.
  template <class Record>
  std::vector<Record> read(std::string_view section, Fields (*describe)(Record&), const Record& blank = {}) const {
    std::vector<Record> records;
    Record row = blank;
    read_rows(section, describe(row), [&](std::size_t rows) {
      records.reserve(rows);
      records.push_back(std::move(row));
      row = blank;
    });
    return records;
  }

 private:
  /// Calls `take`, with the number of rows, each time that it has filled the fields.
  void read_rows(std::string_view section, const Fields& fields, const std::function<void(std::size_t)>& take) const;

  struct Body;
  std::unique_ptr<Body> body_;
  int version_;
};

/// XXH3, 64 bits.
std::uint64_t checksum(std::string_view bytes);

}  // namespace gemmsmith
