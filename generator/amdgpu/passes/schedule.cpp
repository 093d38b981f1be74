#include "generator/amdgpu/passes/schedule.hpp"

#include <algorithm>
#include <iterator>

namespace gemmsmith::amdgpu {

void spread(Code code, double from, double to, std::vector<Task>& tasks) {
  const double interval = (to - from) / static_cast<double>(code.size());
  for (int at = 0; at < std::ssize(code); ++at) {
    if (!code[at].masked) tasks.push_back({{}, from + interval * at});
    tasks.back().code.push_back(std::move(code[at]));
  }
}

Code interleave(Code multiplications, std::vector<Task> tasks, Gaps gaps) {
  std::ranges::stable_sort(tasks, {}, &Task::time);
  // A task inherits the deadlines of those queued behind it.
  for (auto index = std::ssize(tasks) - 2; index >= 0; --index) {
    tasks[index].deadline = std::min(tasks[index].deadline, tasks[index + 1].deadline);
  }
  Code code;
  auto next = tasks.begin();
  for (int now = 0; now < std::ssize(multiplications); ++now) {
    auto room = now % gaps.period == 0 ? std::ptrdiff_t{gaps.capacity} : 0;
    const int next_gap = now % gaps.period == 0 ? now + gaps.period : now;
    for (; next != tasks.end() && ((room > 0 && next->time <= now) || next->deadline < next_gap); ++next) {
      room -= std::ssize(next->code);
      std::ranges::move(next->code, std::back_inserter(code));
    }
    code.push_back(std::move(multiplications[now]));
  }
  for (; next != tasks.end(); ++next) std::ranges::move(next->code, std::back_inserter(code));
  return code;
}

}  // namespace gemmsmith::amdgpu
