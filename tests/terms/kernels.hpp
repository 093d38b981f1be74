#pragma once

#include <gtest/gtest.h>

#include <string>

#include "runtime/library/library.hpp"

namespace gemmsmith::test {

/// Runs on each emulated family and on a Hopper GPU, with extended kernels of every design.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  const std::vector<Kernel>& kernels() const { return library_->table().kernels; }
  bool is_emulated() const { return library_->device().info().emulated; }
  std::size_t workspace_bytes(const Solution& solution, const Problem& problem) const;

  const Library* library_ = nullptr;
};

/// The parameters of such tests, and their names.
std::vector<std::string> device_ids();
std::string name_of_device(const testing::TestParamInfo<std::string>& id);

}  // namespace gemmsmith::test
