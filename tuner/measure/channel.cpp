#include "tuner/measure/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace gemmsmith {

Channel::~Channel() { close(descriptor_); }

void Channel::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) throw Closed{};
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::string Channel::read_exactly(std::size_t count) const {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t received = recv(descriptor_, &bytes[done], count - done, 0);
    if (received == 0 || (received < 0 && errno != EINTR)) throw Closed{};
    if (received > 0) done += static_cast<std::size_t>(received);
  }
  return bytes;
}

void Channel::send(const Message& message) const {
  std::string bytes = pack(message.size());
  for (const std::string& part : message) bytes += pack(part.size()) + part;
  write_all(bytes);
}

Message Channel::receive(std::optional<double> timeout_seconds) const {
  if (timeout_seconds) {
    pollfd readable{.fd = descriptor_, .events = POLLIN};
    const auto milliseconds = static_cast<int>(std::clamp<double>(*timeout_seconds * 1e3, 0, INT_MAX));
    if (TEMP_FAILURE_RETRY(poll(&readable, 1, milliseconds)) == 0) throw TimedOut{};
  }
  const auto read_size = [&] { return unpack<std::size_t>(read_exactly(sizeof(std::size_t))); };
  Message message(read_size());
  for (std::string& part : message) part = read_exactly(read_size());
  return message;
}

}  // namespace gemmsmith
