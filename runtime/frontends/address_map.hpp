#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

namespace gemmsmith::blas {

/// What we know about a vendor's handles or descriptors, by their addresses. All of it is thread-safe.
template <class Value>
class AddressMap {
 public:
  void set(const void* address, const Value& value) {
    const std::scoped_lock lock(mutex_);
    values_.insert_or_assign(address, value);
  }

  /// Does nothing for an address that was never set.
  template <class Change>
  void update(const void* address, Change change) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = values_.find(address); found != values_.end()) change(found->second);
  }

  std::optional<Value> find(const void* address) const {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(address);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

  void erase(const void* address) {
    const std::scoped_lock lock(mutex_);
    values_.erase(address);
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<const void*, Value> values_;
};

}  // namespace gemmsmith::blas
