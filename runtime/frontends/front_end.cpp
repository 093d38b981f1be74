#include "runtime/frontends/front_end.hpp"

#include <pthread.h>

#include <atomic>

#include "runtime/devices/cuda/device.hpp"
#include "runtime/devices/hip/device.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/frontends/statistics.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::blas {
namespace {

/// How a vendor's driver says where the calling thread's work goes.
struct DriverInfo {
  std::string_view id_prefix;
  /// Tells the current device or context from the others.
  std::uintptr_t (*current)();
  std::shared_ptr<Device> (*open_current)();
};

constexpr DriverInfo kHip{"hip:", [] { return static_cast<std::uintptr_t>(hip::current_ordinal()); },
                          [] { return hip::open_device(hip::current_ordinal()); }};
constexpr DriverInfo kCuda{"cuda:", [] { return reinterpret_cast<std::uintptr_t>(cuda::current_context()); },
                           cuda::open_current_context};

/// A GPU does not survive a fork.
std::atomic<bool> is_forked_child = false;

OrReason<Gpu*> open_gpu(const DriverInfo* driver, const std::string& named) try {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  const std::shared_ptr<Device> device = driver != nullptr ? driver->open_current() : open_device(named);
  if (driver != nullptr && !named.empty() && device->info().id != named) {
    return Decline("GEMMSMITH_DEVICE names another GPU");
  }
  // Never destroyed: after a reset or at exit, its handles may be stale or somebody else's.
  static auto& opened = *new std::vector<std::unique_ptr<Gpu>>;
  return opened.emplace_back(std::make_unique<Gpu>(device)).get();
} catch (const std::exception& error) {
  return Decline(reason_for(error));
}

Statistics* statistics() {
  static Statistics* const shared = []() -> Statistics* {
    const std::optional<std::string> file = environment_variable(Statistics::kVariable);
    // The file is gone if this process has outlived `gemmsmith exec`.
    return file && std::filesystem::exists(*file) ? new Statistics(*file) : nullptr;
  }();
  return shared;
}

}  // namespace

OrReason<Gpu*> FrontEnd::gpu() const {
  if (is_forked_child) return Decline("the process was forked after it used the GPU");
  static const std::string& named = *new std::string(environment_variable("GEMMSMITH_DEVICE").value_or(""));
  const DriverInfo* driver = vendor == Vendor::amd ? &kHip : &kCuda;
  if (!named.empty() && !named.starts_with(driver->id_prefix)) driver = nullptr;
  const std::uintptr_t place = driver != nullptr ? driver->current() : 0;
  if (driver == &kCuda && place == 0) return Decline("the thread has no CUDA context yet");

  static std::mutex mutex;
  static auto& gpus = *new std::map<std::uintptr_t, OrReason<Gpu*>>;
  const std::scoped_lock lock(mutex);
  const auto found = gpus.find(place);
  if (found != gpus.end() && !(found->second && (*found->second)->was_reset())) return found->second;
  return gpus[place] = open_gpu(driver, named);
}

Outcome FrontEnd::run(const OrReason<Gemm>& gemm) const {
  if (!gemm) return {Verdict::declined, gemm.error()};
  const OrReason<Gpu*> current = gpu();
  return current ? (*current)->run(*gemm) : Outcome{Verdict::declined, current.error()};
}

void FrontEnd::count(const Outcome& outcome) const noexcept try {
  if (Statistics* counts = statistics()) counts->count(name, outcome.verdict, outcome.reason);
} catch (const std::exception& error) {
  report_forwarding(error.what());
}

}  // namespace gemmsmith::blas
