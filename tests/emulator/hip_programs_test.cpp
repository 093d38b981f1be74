// What programs and libraries that were built for HIP need of the emulator: bundles, their own kernels, and resets.

#include <gmock/gmock.h>
#include <zstd.h>

#include <array>
#include <thread>

#include "emulator/emulator.h"
#include "tests/emulator/harness.hpp"

extern "C" {
const void* __hipRegisterFatBinary(const void* wrapper);                        // NOLINT(bugprone-reserved-identifier)
void __hipUnregisterFatBinary(const void* handle);                              // NOLINT(bugprone-reserved-identifier)
void __hipRegisterFunction(const void*, const void* stub, char*, const char*);  // NOLINT(bugprone-reserved-identifier)
hipError_t hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t,
                                    hipStream_t, void**, void**, hipEvent_t, hipEvent_t, uint32_t);
}

namespace gemmsmith::emu::testing {
namespace {

/// Its kernel adds `step` to each word of `out`, once for each workgroup.
std::string counter(const std::string& target, int step) {
  const std::string body = "v_mov_b32 v2, " + std::to_string(step) + "; global_atomic_add v1, v2, s[6:7]";
  return link(target, assembly_for(target.substr(0, target.find(':')), {{body}}));
}

std::string little_endian(uint64_t value, size_t bytes) { return {reinterpret_cast<const char*>(&value), bytes}; }

/// The entry for gfx90a counts by 2, and the one for gfx942 by 3.
const std::string& bundle() {
  static const std::string file = [] {
    const std::vector<std::pair<std::string, std::string>> entries{
        {"host-x86_64-unknown-linux-gnu-", ""},
        {"hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", "not for a device without xnack"},
        {"hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", counter("gfx90a", 2)},
        {"hipv4-amdgcn-amd-amdhsa--gfx942", counter("gfx942", 3)}};
    constexpr size_t kHeaderBytes = 4096;
    std::string header = "__CLANG_OFFLOAD_BUNDLE__" + little_endian(entries.size(), 8);
    std::string objects;
    for (const auto& [name, object] : entries) {
      header += little_endian(kHeaderBytes + objects.size(), 8) + little_endian(object.size(), 8) +
                little_endian(name.size(), 8) + name;
      objects += object;
    }
    header.resize(kHeaderBytes);
    return header + objects;
  }();
  return file;
}

std::string compressed_bundle(int version) {
  std::string frame(ZSTD_compressBound(bundle().size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), bundle().data(), bundle().size(), 1));
  const size_t width = version == 3 ? 8 : 4;
  return "CCOB" + little_endian(version, 2) + little_endian(1, 2) +
         (version == 1 ? "" : little_endian(16 + 2 * width + frame.size(), width)) +
         little_endian(bundle().size(), width) + little_endian(0, 8) + frame;
}

TEST(HipPrograms, BundlesGiveEachDeviceItsOwnCode) {
  for (const std::string& image : {bundle(), compressed_bundle(1), compressed_bundle(2), compressed_bundle(3)}) {
    EXPECT_EQ(Module("gfx90a", image).run(0).out[0], 2U);
    EXPECT_EQ(Module("gfx942", image).run(0).out[0], 3U);
    ASSERT_EQ(hipSetDevice(gemmsmith_emu_device("gfx950")), hipSuccess);
    hipModule_t module = nullptr;
    EXPECT_EQ(hipModuleLoadData(&module, image.data()), hipErrorNoBinaryForGpu);
  }
}

TEST(HipPrograms, TheExtendedLaunchCountsWorkItemsAndRecordsEvents) {
  const Module module("gfx942", bundle());
  const DeviceArray<uint32_t> sums(Words(64));
  uint64_t address = sums.address();
  std::array<void*, 2> values{&address, &address};
  hipEvent_t start = nullptr, stop = nullptr;
  ASSERT_EQ(hipEventCreate(&start), hipSuccess);
  ASSERT_EQ(hipEventCreate(&stop), hipSuccess);
  const auto launch = [&](uint32_t items) {
    return hipExtModuleLaunchKernel(module.function("k0"), items, 2, 1, 64, 1, 1, 0, nullptr, values.data(), nullptr,
                                    start, stop, 0);
  };
  EXPECT_EQ(launch(5 * 64), hipSuccess);
  EXPECT_EQ(launch(65), hipErrorInvalidValue);
  EXPECT_EQ(sums.read()[0], 3U * 5 * 2);
  float milliseconds = 0;
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, start, stop), hipSuccess);
  EXPECT_EQ(hipEventDestroy(start), hipSuccess);
  EXPECT_EQ(hipEventDestroy(stop), hipSuccess);

  int resident = 0;  // 128 registers allow four waves on each of four SIMDs
  ASSERT_EQ(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&resident, module.function("k0"), 256, 0), hipSuccess);
  EXPECT_EQ(resident, 4);
  ASSERT_EQ(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&resident, module.function("k0"), 256, 28 << 10), 0);
  EXPECT_EQ(resident, 2);
}

TEST(HipPrograms, AResetFreesMemoryAndModulesButKeepsTheProgramsKernels) {
  ASSERT_EQ(hipSetDevice(gemmsmith_emu_device("gfx90a")), hipSuccess);
  const struct {
    uint32_t magic, version;
    const void* bundle;
  } wrapper{0x48495046, 1, bundle().data()};
  const char stub = 0;
  const void* handle = __hipRegisterFatBinary(&wrapper);
  __hipRegisterFunction(handle, &stub, nullptr, "k0");
  const auto launch = [&](uint64_t address) {
    std::array<void*, 2> values{&address, &address};
    return hipLaunchKernel(&stub, 4, 64, values.data(), 0, nullptr);
  };
  void* memory = nullptr;
  hipModule_t module = nullptr;
  ASSERT_EQ(hipMalloc(&memory, 256), hipSuccess);
  ASSERT_EQ(hipModuleLoadData(&module, bundle().data()), hipSuccess);
  EXPECT_EQ(launch(reinterpret_cast<uint64_t>(memory)), hipSuccess);
  uint32_t before = 0, after = 0;
  EXPECT_EQ(hipPointerGetAttribute(&before, HIP_POINTER_ATTRIBUTE_BUFFER_ID, memory), hipSuccess);

  ASSERT_EQ(hipDeviceReset(), hipSuccess);
  EXPECT_EQ(hipModuleUnload(module), hipErrorInvalidHandle);
  EXPECT_EQ(launch(reinterpret_cast<uint64_t>(memory)), hipErrorIllegalAddress);
  const DeviceArray<uint32_t> sums(Words(64));
  EXPECT_EQ(hipPointerGetAttribute(&after, HIP_POINTER_ATTRIBUTE_BUFFER_ID, sums.data()), hipSuccess);
  EXPECT_NE(after, before);
  EXPECT_EQ(launch(sums.address()), hipSuccess);
  EXPECT_EQ(sums.read()[0], 2U * 4);

  __hipUnregisterFatBinary(handle);
  EXPECT_EQ(launch(sums.address()), hipErrorInvalidDeviceFunction);
}

TEST(HipPrograms, AGlobalCaptureRestrictsOtherThreadsInGlobalMode) {
  const auto end_status = [](hipStreamCaptureMode of_capture, hipStreamCaptureMode of_thread) {
    hipStream_t stream = nullptr;
    hipGraph_t graph = nullptr;
    EXPECT_EQ(hipStreamCreate(&stream), hipSuccess);
    EXPECT_EQ(hipStreamBeginCapture(stream, of_capture), hipSuccess);
    std::jthread([&] {
      EXPECT_EQ(hipThreadExchangeStreamCaptureMode(&of_thread), hipSuccess);
      (void)hipDeviceSynchronize();
    }).join();
    const hipError_t status = hipStreamEndCapture(stream, &graph);
    EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
    return status;
  };
  EXPECT_EQ(end_status(hipStreamCaptureModeGlobal, hipStreamCaptureModeGlobal), hipErrorStreamCaptureInvalidated);
  EXPECT_EQ(end_status(hipStreamCaptureModeGlobal, hipStreamCaptureModeRelaxed), hipSuccess);
  EXPECT_EQ(end_status(hipStreamCaptureModeThreadLocal, hipStreamCaptureModeGlobal), hipSuccess);
}

}  // namespace
}  // namespace gemmsmith::emu::testing
