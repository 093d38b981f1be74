#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "logic/types/numeric.hpp"
#include "runtime/devices/device.hpp"

namespace gemmsmith::test {

using Numbers = std::vector<double>;

class DeviceNumbers {
 public:
  DeviceNumbers(Device& device, DataType type, const Numbers& values)
      : device_(device),
        type_(type),
        count_(values.size()),
        buffer_(device, static_cast<std::size_t>(byte_count(type, std::ssize(values)))) {
    std::vector<std::byte> bytes(buffer_.bytes());
    store_numbers(type, values, bytes.data());
    device.upload(address(), bytes.data(), bytes.size());
  }

  DeviceAddress address() const { return buffer_.address(); }

  void expect(const Numbers& wanted, double slack = 1e-6) const {
    std::vector<std::byte> bytes(buffer_.bytes());
    device_.download(bytes.data(), address(), bytes.size());
    Numbers found(count_);
    load_numbers(type_, bytes.data(), found);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const double rounded = round_to(type_, wanted[i]);
      const bool is_near = std::isfinite(rounded) && std::abs(found[i] - rounded) <= 0.01 * std::abs(rounded) + slack;
      ASSERT_TRUE(std::isnan(rounded) ? std::isnan(found[i]) : found[i] == rounded || is_near)
          << "element " << i << " is " << found[i] << ", not " << rounded;
    }
  }

 private:
  Device& device_;
  DataType type_;
  std::size_t count_;
  DeviceBuffer buffer_;
};

}  // namespace gemmsmith::test
