#pragma once

#include <array>
#include <functional>
#include <string>

#include "tuner/verify/verify.hpp"

namespace gemmsmith::test {

struct StreamJob {
  TestCase test;
  std::size_t workspace_bytes = 0;
  std::function<void(const Operands&, Stream)> run;
};

enum class Workspaces : std::uint8_t { separate, shared };

/// Runs the jobs on two streams of the emulator, whose workgroups take turns. Empty if both results are right.
/// Their kernels must be loaded already, since loading waits for all streams.
std::string failure_on_two_streams(Device& device, const std::array<StreamJob, 2>& jobs,
                                   Workspaces workspaces = Workspaces::separate);

}  // namespace gemmsmith::test
