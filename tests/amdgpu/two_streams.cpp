#include "tests/amdgpu/two_streams.hpp"

#include <cstdlib>

#include "logic/base/error.hpp"
#include "runtime/devices/hip/api.hpp"

namespace gemmsmith::test {
namespace {

struct OverlappingLaunches {
  static constexpr const char* kSwitch = "GEMMSMITH_EMU_OVERLAP";

  OverlappingLaunches() { setenv(kSwitch, "1", 1); }
  ~OverlappingLaunches() { unsetenv(kSwitch); }
};

std::shared_ptr<void> new_stream(const Device& device) {
  const hip::Api& api = hip::emulator_api();
  void* stream = nullptr;
  api.check(api.set_device(api.emulated_device(std::string(device.info().hardware.arch).c_str())), "select the device");
  api.check(api.stream_create(&stream), "create a stream");
  return {stream, api.stream_destroy};
}

}  // namespace

std::string failure_on_two_streams(Device& device, const std::array<StreamJob, 2>& jobs, Workspaces workspaces) {
  const OverlappingLaunches overlapping;
  const std::array streams{new_stream(device), new_stream(device)};
  Verdict inner;
  const auto run_both = [&](const Operands& first) {
    inner = verify(device, jobs[1].test, jobs[1].workspace_bytes, [&](Operands second) {
      if (workspaces == Workspaces::shared) second.workspace = first.workspace;
      jobs[0].run(first, streams[0].get());
      jobs[1].run(second, streams[1].get());
    });
  };
  try {
    const Verdict outer = verify(device, jobs[0].test, jobs[0].workspace_bytes, run_both);
    return outer.failure + inner.failure;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace gemmsmith::test
