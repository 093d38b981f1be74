#include "tuner/measure/foreign_kernel.hpp"

#include <vector>

#include "tuner/measure/median.hpp"

namespace gemmsmith {
namespace {

/// The driver compiles this itself, so timing needs no CUDA toolkit.
constexpr char kEmptyKernel[] = R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry foreign(.param .u32 unused) { ret; }
)";

}  // namespace

ForeignKernel::ForeignKernel(Device& device) : device_(device) {
  if (device.info().hardware.vendor() != Vendor::nvidia) return;
  module_ = device.load({kEmptyKernel, sizeof kEmptyKernel});
  function_ = module_->function("foreign");
  constexpr int kLaunches = 200;
  const auto enqueue = [&](Stream stream) {
    for (int count = 0; count < kLaunches; ++count) launch(stream);
  };
  std::vector<double> samples(5);
  for (double& sample : samples) sample = device.time(enqueue) / kLaunches;
  seconds_ = median(samples);
}

void ForeignKernel::launch(Stream stream) const {
  if (function_ == nullptr) return;
  std::array<std::byte, 4> unused{};
  device_.launch(function_, {.entry_point = "foreign", .workgroups = 1, .threads = 32, .arguments = unused}, stream);
}

}  // namespace gemmsmith
