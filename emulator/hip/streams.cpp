// Streams, events, and graphs made by capture.

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "emulator/hip/overlap.hpp"

namespace gemmsmith::emu::hip {

using Work = std::vector<std::function<void(hipStream_t)>>;

struct Capture {
  unsigned long long id = 0;
  hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
  std::thread::id thread = std::this_thread::get_id();
  std::atomic<hipStreamCaptureStatus> status = hipStreamCaptureStatusActive;
  Work work;
};

}  // namespace gemmsmith::emu::hip

// HIP's header leaves these for the implementation to define.
struct ihipStream_t {
  int device = 0;
  unsigned flags = 0;
  std::shared_ptr<gemmsmith::emu::hip::Capture> capture;  // Shared with the streams that have joined it.
};

struct ihipEvent_t {
  std::optional<std::chrono::steady_clock::time_point> time;
  std::shared_ptr<gemmsmith::emu::hip::Capture> capture;
};

struct ihipGraph {
  gemmsmith::emu::hip::Work work;
};

struct hipGraphExec {
  gemmsmith::emu::hip::Work work;
};

namespace gemmsmith::emu::hip {
namespace {

thread_local hipStreamCaptureMode thread_mode = hipStreamCaptureModeGlobal;

/// The captures that have begun and not ended. Those of destroyed streams have expired.
struct OpenCaptures {
  std::mutex mutex;
  std::vector<std::weak_ptr<Capture>> all;
};

OpenCaptures& open_captures() {
  static OpenCaptures& captures = *new OpenCaptures;  // Never destroyed: other libraries free from their exit handlers.
  return captures;
}

/// A capture restricts the thread that began it, unless either is in relaxed mode. It restricts other threads too if
/// both are in global mode.
bool restricts_this_thread(const Capture& capture) {
  if (capture.mode == hipStreamCaptureModeRelaxed || thread_mode == hipStreamCaptureModeRelaxed) return false;
  return capture.thread == std::this_thread::get_id() ||
         (capture.mode == hipStreamCaptureModeGlobal && thread_mode == hipStreamCaptureModeGlobal);
}

std::shared_ptr<Capture> capture_of(hipStream_t stream) {
  const std::shared_ptr<Capture> capture = is_default(stream) ? nullptr : Handles<ihipStream_t>::get(stream)->capture;
  return capture != nullptr && capture->status != hipStreamCaptureStatusNone ? capture : nullptr;
}

void invalidate(Capture* capture) {
  if (capture == nullptr) return;
  capture->status = hipStreamCaptureStatusInvalidated;
  throw Refusal{hipErrorStreamCaptureUnsupported};
}

}  // namespace

void start(hipStream_t stream, std::function<void(hipStream_t)> work) {
  const std::shared_ptr<Capture> capture = capture_of(stream);
  if (capture == nullptr) return work(stream);
  require(capture->status == hipStreamCaptureStatusActive, hipErrorStreamCaptureInvalidated);
  capture->work.push_back(std::move(work));
}

void submit(hipStream_t stream, std::function<void()> work) {
  start(stream, [work = std::move(work)](hipStream_t /*stream*/) {
    finish_held_launches();
    work();
  });
}

int device_of(hipStream_t stream) {
  return is_default(stream) ? current_device() : Handles<ihipStream_t>::get(stream)->device;
}

void forbid_during_capture() {
  finish_held_launches();
  const std::scoped_lock lock(open_captures().mutex);
  for (const std::weak_ptr<Capture>& open : open_captures().all) {
    const std::shared_ptr<Capture> capture = open.lock();
    if (capture != nullptr && restricts_this_thread(*capture)) invalidate(capture.get());
  }
}

void destroy_streams(int device) { Handles<ihipStream_t>::remove_those_of(device); }

}  // namespace gemmsmith::emu::hip

using namespace gemmsmith::emu::hip;

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return guarded([&] {
    out(stream) = Handles<ihipStream_t>::add(std::make_shared<ihipStream_t>(ihipStream_t{current_device(), flags}));
  });
}

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, 0); }

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return guarded([&] { Handles<ihipStream_t>::remove(stream); });
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return guarded([&] { out(flags) = Handles<ihipStream_t>::get(stream)->flags; });
}

GEMMSMITH_EMU_EXPORT hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  return guarded([&] { out(device) = device_of(stream); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return guarded([&] {
    invalidate(capture_of(stream).get());
    finish_held_launches();
  });
}

hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  return guarded([&] {
    const std::shared_ptr<Capture> joined = Handles<ihipEvent_t>::get(event)->capture;
    if (capture_of(stream) == nullptr && joined != nullptr && !is_default(stream)) stream->capture = joined;
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  return guarded([&] { out(event) = Handles<ihipEvent_t>::add(std::make_shared<ihipEvent_t>()); });
}

hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, 0); }

hipError_t hipEventDestroy(hipEvent_t event) {
  return guarded([&] { Handles<ihipEvent_t>::remove(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return guarded([&] {
    finish_held_launches();
    *Handles<ihipEvent_t>::get(event) = {std::chrono::steady_clock::now(), capture_of(stream)};
  });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return guarded([&] { Handles<ihipEvent_t>::get(event); });
}

hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

/// The time that emulation took, which says nothing about a GPU.
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return guarded([&] {
    const auto from = Handles<ihipEvent_t>::get(start)->time;
    const auto to = Handles<ihipEvent_t>::get(stop)->time;
    require(from && to, hipErrorInvalidHandle);
    out(milliseconds) = std::chrono::duration<float, std::milli>(*to - *from).count();
  });
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return guarded([&] { std::swap(out(mode), thread_mode); });
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  return guarded([&] {
    static std::atomic<unsigned long long> last_id = 0;
    require(!is_default(stream), hipErrorStreamCaptureUnsupported);
    require(capture_of(stream) == nullptr, hipErrorIllegalState);
    stream->capture = std::make_shared<Capture>(++last_id, mode);
    const std::scoped_lock lock(open_captures().mutex);
    open_captures().all.push_back(stream->capture);
  });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return guarded([&] {
    out(graph) = nullptr;
    const std::shared_ptr<Capture> capture = capture_of(stream);
    require(capture != nullptr, hipErrorIllegalState);
    const std::scoped_lock lock(open_captures().mutex);
    std::erase_if(open_captures().all, [&](const auto& open) { return open.expired() || open.lock() == capture; });
    require(capture->status.exchange(hipStreamCaptureStatusNone) == hipStreamCaptureStatusActive,
            hipErrorStreamCaptureInvalidated);
    *graph = Handles<ihipGraph>::add(std::make_shared<ihipGraph>(ihipGraph{std::move(capture->work)}));
  });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status, unsigned long long* id) {
  return guarded([&] {
    const std::shared_ptr<Capture> capture = capture_of(stream);
    out(status) = capture != nullptr ? capture->status.load() : hipStreamCaptureStatusNone;
    if (id != nullptr && capture != nullptr) *id = capture->id;
  });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long /*flags*/) {
  return guarded([&] {
    out(executable) =
        Handles<hipGraphExec>::add(std::make_shared<hipGraphExec>(hipGraphExec{Handles<ihipGraph>::get(graph)->work}));
  });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t* /*error_node*/,
                               char* /*log*/, size_t /*log_size*/) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return guarded([&] {
    const std::shared_ptr<hipGraphExec> graph = Handles<hipGraphExec>::get(executable);
    for (const auto& work : graph->work) start(stream, work);
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return guarded([&] { Handles<ihipGraph>::remove(graph); });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return guarded([&] { Handles<hipGraphExec>::remove(executable); });
}
