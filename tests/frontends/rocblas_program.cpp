// A program that knows only HIP and rocBLAS, for exec.sh to run. Its argument names what it does around its GEMMs.

#include <hip/hip_runtime_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#include "tests/runtime/rocblas_stand_in.hpp"

extern "C" {
void rocblas_initialize();
int rocblas_set_start_stop_events(StandInHandle*, hipEvent_t, hipEvent_t);
int rocblas_sgemm(StandInHandle*, int, int, int, int, int, const float*, const void*, int, const void*, int,
                  const float*, void*, int);
}

#define REQUIRE(condition) ((condition) ? void() : (std::fputs("FAILED: " #condition "\n", stderr), std::_Exit(99)))

namespace {

/// A sum that is long enough to be split, and so needs the front end's own memory as well as its kernels.
class LongSum {
 public:
  LongSum() {
    REQUIRE(hipMalloc(&ones_, 4 * kDepth) == hipSuccess && hipMalloc(&sum_, 4) == hipSuccess);
    REQUIRE(hipMemsetD32(ones_, 0x3f800000, kDepth) == hipSuccess);
  }

  int start() {
    const float one = 1, zero = 0;
    return rocblas_sgemm(&handle, 112, 111, 1, 1, kDepth, &one, ones_, kDepth, ones_, kDepth, &zero, sum_, 1);
  }

  void check() const {
    float sum = 0;
    REQUIRE(hipMemcpy(&sum, sum_, 4, hipMemcpyDeviceToHost) == hipSuccess && sum == kDepth);
  }

  /// The status does not matter to the program: the statistics say who gave it.
  void run() {
    if (start() != StandInHandle::kForwarded) check();
  }

  StandInHandle handle;

 private:
  static constexpr int kDepth = 8192;
  void* ones_ = nullptr;
  void* sum_ = nullptr;
};

void multiply() {
  LongSum sum;
  sum.run();
  sum.run();
  sum.handle.is_size_query = true;
  sum.run();
}

void reset() {
  LongSum().run();
  REQUIRE(hipDeviceReset() == hipSuccess);
  LongSum().run();
  REQUIRE(hipGetLastError() == hipSuccess);
}

void fork_before_and_after() {
  const auto in_child = [] {
    if (fork() == 0) std::_Exit((LongSum().run(), 0));
    int status = -1;
    REQUIRE(wait(&status) > 0 && status == 0);
  };
  in_child();
  LongSum().run();
  in_child();
}

void beside_a_capture() {
  LongSum sum;
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  REQUIRE(hipStreamCreate(&stream) == hipSuccess);
  REQUIRE(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal) == hipSuccess);
  std::thread([&] { REQUIRE(sum.start() == 0); }).join();
  REQUIRE(hipStreamEndCapture(stream, &graph) == hipSuccess);
  sum.check();
}

void between_events() {
  rocblas_initialize();
  LongSum sum;
  hipEvent_t start = nullptr, stop = nullptr;
  float milliseconds = 0;
  REQUIRE(hipEventCreate(&start) == hipSuccess && hipEventCreate(&stop) == hipSuccess);
  REQUIRE(rocblas_set_start_stop_events(&sum.handle, start, stop) == 0);
  sum.run();
  REQUIRE(hipEventElapsedTime(&milliseconds, start, stop) == hipSuccess && milliseconds > 0);
}

void get_killed() {
  LongSum().run();
  std::raise(SIGKILL);
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  const std::map<std::string, void (*)()> scenes{{"multiply", multiply},          {"reset", reset},
                                                 {"fork", fork_before_and_after}, {"capture", beside_a_capture},
                                                 {"events", between_events},      {"killed", get_killed}};
  scenes.at(argv[1])();
}
