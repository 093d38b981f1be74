#pragma once

#include <functional>
#include <map>

#include "logic/amdgpu/arguments.hpp"
#include "logic/gemm/launch_plan.hpp"
#include "tests/amdgpu/bench.hpp"
#include "tests/amdgpu/two_streams.hpp"

namespace gemmsmith::test {

/// Runs a library's kernels as if the chip had only a few units, so that small problems take several rounds.
class Launcher final : LaunchSink {
 public:
  /// Sees each launch before it is sent, and may change it.
  using Hook = std::function<void(Launch&, amdgpu::Arguments&)>;

  /// The library must hold the bytes of its code objects.
  Launcher(const Library& library, int units, int dies = 1);

  const Hardware& chip() const { return chip_; }
  std::size_t workspace_bytes(const Solution& solution, const Problem& problem) const;
  void run(const Solution& solution, const Problem& problem, const Operands& operands, Stream stream = nullptr,
           const Hook& hook = nullptr);
  /// The emulator's report counts as a failure.
  Verdict verify(const Solution& solution, const TestCase& test, int runs = 1, const Hook& hook = nullptr);
  StreamJob job(const Solution& solution, const TestCase& test);

 private:
  void launch(const Launch& launch) override;

  const Library& library_;
  Hardware chip_;
  std::map<std::string, std::shared_ptr<Module>> modules_;  // by entry point
  Stream stream_ = nullptr;
  Hook hook_;
};

}  // namespace gemmsmith::test
