#pragma once

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

#include "runtime/library/library.hpp"

namespace gemmsmith::test {

/// Runs on each emulated family and on a Hopper GPU, with the default library. `--gtest_random_seed` gives other cases.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  /// One of the library's extended kernels without block scales. Each type of A comes equally often.
  const Kernel& draw_kernel();
  /// How many cases to take: the emulator's time is dear.
  int count(int emulated, int on_gpu) const { return is_emulated() ? emulated : on_gpu; }
  bool is_emulated() const { return library_->device().info().emulated; }
  std::size_t workspace_bytes(const Solution& solution, const Problem& problem) const;

  template <class Range>
  const auto& pick(const Range& choices) {
    return *std::next(std::begin(choices), random_() % std::size(choices));
  }

  const Library* library_ = nullptr;
  std::mt19937_64 random_;

 private:
  std::map<DataType, std::vector<const Kernel*>> extended_;
};

/// The parameters of such tests, and their names.
std::vector<std::string> device_ids();
std::string name_of_device(const testing::TestParamInfo<std::string>& id);

}  // namespace gemmsmith::test
