#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gemmsmith {

using Message = std::vector<std::string>;

/// One end of a socket between two processes of the same program. It owns the descriptor.
class Channel {
 public:
  struct Closed {};
  struct TimedOut {};

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Throws Closed.
  void send(const Message& message) const;
  /// Throws Closed, or TimedOut if no message has begun by then.
  Message receive(std::optional<double> timeout_seconds = std::nullopt) const;

 private:
  void write_all(std::string_view bytes) const;
  std::string read_exactly(std::size_t count) const;

  int descriptor_;
};

/// Both ends are one binary, so a plain value travels as its bytes.
template <class T>
  requires std::is_trivially_copyable_v<T>
std::string pack(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
  requires std::is_trivially_copyable_v<T>
T unpack(const std::string& bytes) {
  if (bytes.size() != sizeof(T)) throw Channel::Closed{};
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace gemmsmith
