#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "runtime/devices/device.hpp"
#include "tuner/verify/test_case.hpp"

namespace gemmsmith {

struct Verdict {
  /// Names the first wrong element, or the first byte that should not have changed. Empty if all is right.
  std::string failure;
  /// No element was allowed any error.
  bool exact = true;
  /// A hash of the bits of everything that the problem writes.
  std::uint64_t digest = 0;

  bool passed() const { return failure.empty(); }
};

/// A test case's operands on a device, and the result that they must give. Every element is checked.
///
/// Base addresses have exactly the problem's alignment, and on the emulator each tensor ends where its allocation does.
/// Whatever must not be read is NaN (padding, C when beta is 0, what lies in no group, the workspace) or null (A
/// and B when alpha is 0).
class Trial {
 public:
  /// `groups` stands in for the contents of Operands::groups that the test case would draw.
  Trial(Device& device, const TestCase& test, std::span<const std::int32_t> groups = {});
  ~Trial();

  /// Without a workspace.
  const Operands& operands() const;
  /// Changes the contents of Operands::groups. No address changes, so a captured graph may be replayed.
  void regroup(std::span<const std::int32_t> groups);
  /// Resets the outputs and a workspace, calls `launch`, waits for the device and checks. It may be called for many
  /// kernels. With `runs` above 1, the results must also repeat bit for bit. Device failures throw.
  Verdict run(std::size_t workspace_bytes, const std::function<void(const Operands&)>& launch, int runs = 1);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline Verdict verify(Device& device, const TestCase& test, std::size_t workspace_bytes,
                      const std::function<void(const Operands&)>& launch, int runs = 1) {
  return Trial(device, test).run(workspace_bytes, launch, runs);
}

}  // namespace gemmsmith
