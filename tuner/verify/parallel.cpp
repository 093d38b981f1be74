#include "tuner/verify/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace gemmsmith::verification {

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  std::atomic<std::int64_t> next = 0;
  const auto take_work = [&] {
    try {
      for (std::int64_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  const std::int64_t threads = std::min<std::int64_t>(count, std::thread::hardware_concurrency());
  std::vector<std::future<void>> helpers;
  for (std::int64_t thread = 1; thread < threads; ++thread)
    helpers.push_back(std::async(std::launch::async, take_work));
  take_work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace gemmsmith::verification
