#include "emulator/hip/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <list>
#include <string_view>
#include <utility>

namespace gemmsmith::emu::hip {
namespace {

/// The launches of one stream, which run one after another.
class Backlog {
 public:
  explicit Backlog(hipStream_t stream) : stream_(stream) {}

  hipStream_t stream() const { return stream_; }
  bool is_empty() const { return waiting_.empty(); }
  void add(const OwnedLaunch& launch) { waiting_.push_back(launch); }

  void run_one_workgroup() {
    const OwnedLaunch& first = waiting_.front();
    if (!running_) running_ = std::make_unique<SteppedLaunch>(*first.program, first.launch(), device_memory());
    if (running_->step()) return;
    running_.reset();
    waiting_.pop_front();
  }

 private:
  hipStream_t stream_;
  std::deque<OwnedLaunch> waiting_;
  std::unique_ptr<SteppedLaunch> running_;
};

struct HeldLaunches {
  std::mutex mutex;
  std::list<Backlog> streams;
};

HeldLaunches& held() {
  static HeldLaunches& launches =
      *new HeldLaunches;  // Never destroyed: other libraries launch from their exit handlers.
  return launches;
}

}  // namespace

bool hold_back(hipStream_t stream, const OwnedLaunch& launch) {
  const char* setting = std::getenv("GEMMSMITH_EMU_OVERLAP");
  if (setting == nullptr || std::string_view(setting) != "1" || is_default(stream)) return false;
  validate(*launch.program, launch.launch());
  const std::scoped_lock lock(held().mutex);
  std::list<Backlog>& streams = held().streams;
  const auto found = std::ranges::find(streams, stream, &Backlog::stream);
  (found != streams.end() ? *found : streams.emplace_back(stream)).add(launch);
  return true;
}

void finish_held_launches() {
  const std::scoped_lock lock(held().mutex);
  for (std::list<Backlog> streams = std::exchange(held().streams, {}); !streams.empty();) {
    for (Backlog& backlog : streams) backlog.run_one_workgroup();
    streams.remove_if(std::mem_fn(&Backlog::is_empty));
  }
}

}  // namespace gemmsmith::emu::hip
