#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/text_reader.hpp"
#include "generator/config/words.hpp"

/// A read-only YAML tree. Unlike yaml-cpp's own it keeps repeated keys, bounds aliases, and takes a tenth of the
/// memory.
namespace gemmsmith::config::yaml {

struct Node;

struct Entry {
  std::string_view key;
  const Node* value;
  Location location;  // of the key
};

struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  Location location;
  std::string_view scalar;
  /// A map's alternate between key and value.
  std::span<const Node* const> children;

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }

  // These throw, naming `what` and the line, if the node is of another kind. Null is an empty list or map.
  std::string_view text(std::string_view what) const;
  std::int64_t integer(std::string_view what, std::int64_t least, std::int64_t most) const;
  bool boolean(std::string_view what) const;
  std::span<const Node* const> items(std::string_view what) const;
  /// In the order written, with repeated keys, and with `<<` merged in.
  std::vector<Entry> entries(std::string_view what) const;

  /// The items of a list, or else the node itself.
  std::vector<const Node*> one_or_many() const;
  /// The value of a key in any letter case: the last, if it repeats. Nothing for other keys, and for other nodes.
  const Node* find(std::string_view key) const;
};

/// Owns the nodes of a file. They refer to the reader's name.
class Stream {
 public:
  explicit Stream(TextReader& reader);

  /// Those that are not empty.
  std::span<const Node* const> documents() const { return documents_; }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<const Node*> documents_;
};

}  // namespace gemmsmith::config::yaml
