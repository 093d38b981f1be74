#include "generator/amdgpu/passes/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace gemmsmith::amdgpu {
namespace {

/// How long the code holds its wave. An LDS write hands over its data a dword at a time.
int issue_cycles(const Code& code) {
  int slots = 0;
  for (const Instruction& instruction : code) {
    slots += 1 + (instruction.op == Op::ds_write  ? instruction.bytes / 4
                  : instruction.op == Op::ds_read ? instruction.bytes / 16
                                                  : 0);
  }
  return slots * kIssueCycles;
}

}  // namespace

void spread(Code code, double from, double to, std::vector<Task>& tasks) {
  const double interval = (to - from) / static_cast<double>(code.size());
  for (int at = 0; at < std::ssize(code); ++at) {
    if (!code[at].masked) tasks.push_back({{}, from + interval * at});
    tasks.back().code.push_back(std::move(code[at]));
  }
}

double end_of_first(std::span<const Code> pieces, double from, double to) {
  double total = 0;
  for (const Code& piece : pieces) total += issue_cycles(piece);
  return total == 0 ? from : std::lerp(from, to, issue_cycles(pieces.front()) / total);
}

Code interleave(Code multiplications, std::vector<Task> tasks, Gaps gaps) {
  std::ranges::stable_sort(tasks, {}, &Task::time);
  // A task inherits the deadlines of those queued behind it.
  for (auto index = std::ssize(tasks) - 2; index >= 0; --index) {
    tasks[index].deadline = std::min(tasks[index].deadline, tasks[index + 1].deadline);
  }
  Code code;
  auto next = tasks.begin();
  auto multiplication = multiplications.begin();
  for (int now = 0; multiplication != multiplications.end(); ++now) {
    for (int used = 0; now % gaps.period == 0 && next != tasks.end(); ++next) {
      const int cycles = issue_cycles(next->code);
      const bool fits = now > 0 && next->time <= now && (used == 0 || used + cycles <= gaps.cycles);
      if (!fits && next->deadline >= now + gaps.period) break;
      used += cycles;
      std::ranges::move(next->code, std::back_inserter(code));
    }
    const auto end = std::ranges::find(multiplication + 1, multiplications.end(), multiplication->op, &Instruction::op);
    std::ranges::move(std::exchange(multiplication, end), end, std::back_inserter(code));
  }
  for (; next != tasks.end(); ++next) std::ranges::move(next->code, std::back_inserter(code));
  return code;
}

}  // namespace gemmsmith::amdgpu
