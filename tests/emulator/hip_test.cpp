// The emulator as a HIP library: devices, memory, modules, launches, capture and recording.

#include <gmock/gmock.h>

#include <cfenv>
#include <cstring>
#include <random>
#include <thread>

#include "emulator/emulator.h"
#include "emulator/fault.hpp"
#include "emulator/launch.hpp"
#include "tests/emulator/harness.hpp"
#include "tests/support/files.hpp"

extern "C" hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t* properties, int device);

namespace gemmsmith::emu::testing {
namespace {

using ::testing::HasSubstr;

enum Index : size_t { kIncrement, kCountWorkgroups, kFailFromTheNinth, kSpin, kPreloaded };

const std::string& code_object() {
  static const std::string file = link(
      "gfx942",
      assembly_for(
          "gfx942",
          {{"global_load_dword v2, v1, s[4:5]; drain; v_add_u32 v2, 1, v2; global_store_dword v1, v2, s[6:7]"},
           {"v_mov_b32 v2, s2; global_atomic_add v1, v2, s[6:7]"},
           {"s_cmp_lt_u32 s2, 8; s_cbranch_scc1 1f; global_store_dword v1, v9, s[6:7]; 1:"},
           {"1: s_branch 1b"},
           {.body = "s_mov_b64 s[2:3], s[4:5]; .p2align 8; s_load_dwordx2 s[6:7], s[0:1], 8; v_lshlrev_b32 v1, 2, v0;"
                    "drain; global_load_dword v2, v1, s[2:3]; drain; global_store_dword v1, v2, s[6:7]",
            .directives = ".amdhsa_user_sgpr_kernarg_preload_length 2"}}));
  return file;
}

class Hip : public ::testing::Test {
 protected:
  std::string launch(Index index, dim3 grid = 1, dim3 block = 64, hipStream_t stream = nullptr) {
    return module_.launch("k" + std::to_string(index), grid, block, {addresses_[0], addresses_[1]}, stream);
  }

  Module module_{"gfx942", code_object()};
  DeviceArray<uint32_t> in_{counting(128)};
  DeviceArray<uint32_t> out_{Words(128)};
  std::array<uint64_t, 2> addresses_{in_.address(), out_.address()};
};

TEST(Devices, DescribeThemselvesInBothLayouts) {
  EXPECT_EQ(gemmsmith_emu_device("gfx942"), 0);
  EXPECT_EQ(gemmsmith_emu_device("gfx803"), -1);
  EXPECT_EQ(hipSetDevice(1000), hipErrorInvalidDevice);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidDevice);
  EXPECT_EQ(hipGetLastError(), hipSuccess);

  hipDeviceProp_t properties;
  ASSERT_EQ(hipGetDeviceProperties(&properties, gemmsmith_emu_device("gfx1100")), hipSuccess);
  EXPECT_STREQ(properties.gcnArchName, "gfx1100");
  EXPECT_EQ(std::tuple(properties.multiProcessorCount, properties.warpSize, properties.major, properties.l2CacheSize),
            std::tuple(48, 32, 11, 6 << 20));
  EXPECT_EQ(properties.sharedMemPerBlock, 65536U);

  std::array<int, 1472 / 4> newer;
  ASSERT_EQ(hipGetDevicePropertiesR0600(reinterpret_cast<hipDeviceProp_t*>(newer.data()), 0), hipSuccess);
  EXPECT_STREQ(reinterpret_cast<const char*>(&newer[1160 / 4]), "gfx942:sramecc+:xnack-");
  EXPECT_EQ(newer[388 / 4], 304);
}

TEST_F(Hip, CopiesStayWithinAllocations) {
  Words host(200);
  EXPECT_EQ(hipMemcpy(host.data(), in_.data(), 513, hipMemcpyDeviceToHost), hipErrorInvalidValue);
  EXPECT_EQ(hipMemcpy(host.data(), in_.data(), 4, hipMemcpyHostToDevice), hipErrorInvalidValue);
  EXPECT_EQ(hipMemset(in_.data() + 1, 0, 512), hipErrorInvalidValue);
  EXPECT_EQ(hipFree(in_.data() + 1), hipErrorInvalidValue);
  ASSERT_EQ(hipMemcpy2D(host.data(), 8, in_.data(), 40, 4, 3, hipMemcpyDeviceToHost), hipSuccess);
  EXPECT_EQ(Words(host.begin(), host.begin() + 5), (Words{0, 0, 10, 0, 20}));
}

TEST_F(Hip, KernelsReachNeitherHostMemoryNorFreedMemory) {
  Words host(64);
  addresses_[1] = reinterpret_cast<uint64_t>(host.data());
  EXPECT_THAT(launch(kIncrement), HasSubstr("hipErrorIllegalAddress"));
  ASSERT_EQ(hipHostRegister(host.data(), 256, 0), hipSuccess);
  EXPECT_EQ(launch(kIncrement), "");
  EXPECT_EQ(host[63], 64U);
  ASSERT_EQ(hipHostUnregister(host.data()), hipSuccess);
  EXPECT_THAT(launch(kIncrement), HasSubstr("hipErrorIllegalAddress"));
}

TEST_F(Hip, HugeAllocationsAreLazyAndCounted) {
  constexpr size_t kBytes = size_t{100} << 30;
  void* huge = nullptr;
  void* another = nullptr;
  ASSERT_EQ(hipMalloc(&huge, kBytes), hipSuccess);
  EXPECT_EQ(hipMalloc(&another, kBytes), hipErrorOutOfMemory);
  addresses_[1] = reinterpret_cast<uint64_t>(huge) + kBytes - 256;
  EXPECT_EQ(launch(kIncrement), "");
  EXPECT_EQ(static_cast<uint32_t*>(huge)[kBytes / 4 - 1], 64U);
  EXPECT_THAT(launch(kIncrement, 1, 65), HasSubstr("outside every allocation"));
  EXPECT_EQ(hipFree(huge), hipSuccess);
}

TEST_F(Hip, GridsHaveHipsLimits) {
  for (const dim3 grid : {dim3(0), dim3(1, 65537), dim3(1, 1, 65537), dim3(1U << 26)})
    EXPECT_THAT(launch(kIncrement, grid), HasSubstr("grid limits"));
  EXPECT_THAT(launch(kIncrement, 1, 257), HasSubstr("the metadata allows"));
}

TEST_F(Hip, EveryWorkgroupOfALargeGridRunsOnce) {
  constexpr uint32_t kCount = 50'000;
  ASSERT_EQ(launch(kCountWorkgroups, kCount, 1), "");
  EXPECT_EQ(out_.read()[0], kCount / 2 * (kCount - 1));
}

TEST_F(Hip, TheFirstFaultIsReportedAndLaterLaunchesWork) {
  EXPECT_THAT(launch(kFailFromTheNinth, 100'000), HasSubstr("workgroup 8,"));
  std::thread([] { EXPECT_STREQ(gemmsmith_emu_last_fault(), ""); }).join();
  EXPECT_EQ(launch(kIncrement), "");
}

TEST_F(Hip, ArgumentsMayComeAsOneBufferIfItIsLongEnough) {
  size_t size = sizeof addresses_;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, addresses_.data(), HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  const auto launch_with = [&](void** values) {
    return hipModuleLaunchKernel(module_.function("k0"), 1, 1, 1, 64, 1, 1, 0, nullptr, values, extra);
  };
  EXPECT_EQ(launch_with(nullptr), hipSuccess);
  EXPECT_EQ(out_.read()[5], 6U);
  EXPECT_EQ(launch_with(extra), hipErrorInvalidValue);
  size = 12;
  EXPECT_EQ(launch_with(nullptr), hipErrorInvalidValue);
  EXPECT_THAT(gemmsmith_emu_last_fault(), HasSubstr("argument 'out'"));
}

TEST_F(Hip, PreloadedArgumentsWorkWithOldAndNewFirmware) {
  EXPECT_EQ(launch(kPreloaded, 2), "");
  EXPECT_EQ(out_.read()[9], 9U);
}

TEST_F(Hip, ModulesBelongToOneDevice) {
  hipModule_t other = nullptr;
  const hipFunction_t function = module_.function("k0");
  ASSERT_EQ(hipSetDevice(gemmsmith_emu_device("gfx90a")), hipSuccess);
  EXPECT_EQ(hipModuleLoadData(&other, code_object().data()), hipErrorNoBinaryForGpu);
  EXPECT_EQ(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr), hipErrorInvalidDevice);
  EXPECT_EQ(hipModuleLoadData(&other, "not a code object"), hipErrorInvalidImage);
}

TEST_F(Hip, TheCallersFloatingPointStateIsKept) {
  std::fesetround(FE_UPWARD);
  const Module rounding("gfx942",
                        std::vector<Snippet>{{"v_cvt_f32_u32 v2, 0x1000001; global_store_dword v1, v2, s[6:7]"}});
  std::feclearexcept(FE_ALL_EXCEPT);
  const uint32_t result = rounding.run(0).out[0];
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(result, 0x4b800000U);
}

TEST_F(Hip, ACapturedGraphRunsOnlyWhenLaunched) {
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  ASSERT_EQ(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), hipSuccess);
  EXPECT_EQ(launch(kIncrement, 1, 64, stream), "");
  EXPECT_EQ(hipMemcpyAsync(in_.data(), out_.data(), 256, hipMemcpyDeviceToDevice, stream), hipSuccess);
  ASSERT_EQ(hipStreamEndCapture(stream, &graph), hipSuccess);
  EXPECT_EQ(out_.read()[1], 0U);
  ASSERT_EQ(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0), hipSuccess);
  EXPECT_EQ(hipGraphDestroy(graph), hipSuccess);
  for (int round = 0; round < 3; ++round) EXPECT_EQ(hipGraphLaunch(executable, stream), hipSuccess);
  EXPECT_EQ(out_.read()[1], 4U);
  EXPECT_EQ(hipGraphExecDestroy(executable), hipSuccess);

  void* memory = nullptr;
  ASSERT_EQ(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), hipSuccess);
  EXPECT_EQ(hipMalloc(&memory, 4), hipErrorStreamCaptureUnsupported);
  EXPECT_EQ(hipStreamEndCapture(stream, &graph), hipErrorStreamCaptureInvalidated);
  EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
  EXPECT_EQ(hipStreamSynchronize(stream), hipErrorInvalidHandle);
}

TEST_F(Hip, LaunchesAreRecordedForReplay) {
  const test::ScratchDir folder;
  setenv("GEMMSMITH_EMU_RECORD", (folder / "new").c_str(), 1);
  addresses_[1] += 12;
  EXPECT_EQ(launch(kIncrement) + launch(kIncrement), "");
  unsetenv("GEMMSMITH_EMU_RECORD");

  const auto file = [&](const char* name) { return test::read_text(folder / "new" / name); };
  const auto bytes_of = [](const auto& values) {
    return std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
  };
  EXPECT_EQ(file("000000/launch.json"),
            R"({"arch": "gfx942", "kernel": "k0", "grid": [1, 1, 1], "block": [64, 1, 1], "buffers": [
  {"offset": 0, "before": "buffer0.before.bin", "after": "buffer0.after.bin"},
  {"offset": 8, "before": "buffer1.before.bin", "after": "buffer1.after.bin"}]}
)");
  EXPECT_EQ(file("000000/code.hsaco"), code_object());
  EXPECT_EQ(file("000000/kernarg.bin"), bytes_of(std::array<uint64_t, 2>{0, 12}));
  EXPECT_EQ(file("000000/buffer1.before.bin"), std::string(512, '\0'));
  EXPECT_EQ(file("000000/buffer1.after.bin"), bytes_of(out_.read()));
  EXPECT_EQ(file("000001/buffer1.before.bin"), bytes_of(out_.read()));
}

TEST(Core, StopsAKernelThatHangs) {
  const CodeObject object = CodeObject::read(std::as_bytes(std::span(code_object())));
  const Program program(object, object.kernels[kSpin]);
  const std::array<std::byte, 16> arguments{};
  EXPECT_THAT([&] { run(program, {.arguments = arguments}, DeviceMemory(), {.instruction_limit = 1000}); },
              ::testing::ThrowsMessage<Fault>(HasSubstr("hangs")));
}

TEST(Core, DamagedCodeObjectsAreRefusedOrRunSafely) {
  std::mt19937 random(4);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string file = code_object();
    for (int slips = 0; slips < 8; ++slips) file[random() % file.size()] ^= static_cast<char>(1 << random() % 8);
    if (round % 10 == 0) file.resize(random() % file.size());
    try {
      const CodeObject object = CodeObject::read(std::as_bytes(std::span(file)));
      DeviceMemory memory;
      const std::array<void*, 2> pointers{memory.allocate(256), memory.allocate(256)};
      if (object.kernels.empty()) continue;
      run(Program(object, object.kernels[0]), {.block = {64, 1, 1}, .arguments = std::as_bytes(std::span(pointers))},
          memory, {.instruction_limit = 1000});
    } catch (const Fault&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace gemmsmith::emu::testing
