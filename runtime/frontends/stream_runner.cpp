#include "runtime/frontends/stream_runner.hpp"

#include "logic/base/error.hpp"
#include "runtime/devices/hip/device.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::blas {
namespace {

constexpr std::size_t kScratchBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxScratchStreams = 16;
/// hipStreamPerThread: one value, but another stream in each thread.
constexpr std::uintptr_t kPerThreadStream = 2;

std::unique_ptr<StreamRunner> open_runner(std::string_view id) try {
  return std::make_unique<StreamRunner>(open_device(id));
} catch (const std::exception& error) {
  report_forwarding(error.what());
  return nullptr;
}

}  // namespace

StreamRunner::StreamRunner(const std::shared_ptr<Device>& device) : catalog_(device, default_library_folder()) {}

StreamRunner::Scratch* StreamRunner::scratch_for(Stream stream) {
  // A graph may be replayed on any stream, beside later calls on this one.
  if (reinterpret_cast<std::uintptr_t>(stream) == kPerThreadStream || catalog_.device().may_be_capturing(stream)) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  if (!scratch_.contains(stream) && scratch_.size() == kMaxScratchStreams) return nullptr;
  Scratch& scratch = scratch_[stream];
  if (scratch.memory.bytes() == 0) scratch.memory = DeviceBuffer(catalog_.device(), kScratchBytes);
  return &scratch;
}

bool StreamRunner::run(const Problem& problem, Operands operands, Stream stream) {
  Choice choice = catalog_.select(problem, kScratchBytes);
  std::unique_lock<std::mutex> lock;
  if (choice.workspace_bytes != 0) {
    if (Scratch* scratch = scratch_for(stream)) {
      lock = std::unique_lock(scratch->in_use);
      operands.workspace = scratch->memory.address();
    } else {
      choice = catalog_.select(problem, 0);
    }
  }
  catalog_.library_for(problem).load(*choice.solution.kernel);
  try {
    catalog_.run(choice.solution, problem, operands, stream);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device) throw;
    report_forwarding(error.what());
    return false;
  }
}

StreamRunner* runner_for_current_device() {
  static const std::string named = environment_variable("GEMMSMITH_DEVICE").value_or("");
  static std::mutex mutex;
  // Never destroyed: at exit, the driver may already be gone.
  static auto& runners = *new std::map<std::string, std::unique_ptr<StreamRunner>>;

  const std::string id = named.empty() || named.starts_with("hip:") ? hip::current_device_id() : named;
  if (!named.empty() && id != named) return nullptr;
  const std::scoped_lock lock(mutex);
  const auto [place, is_new] = runners.try_emplace(id);
  if (is_new) place->second = open_runner(id);
  return place->second.get();
}

}  // namespace gemmsmith::blas
