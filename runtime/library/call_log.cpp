#include "runtime/library/call_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "logic/base/error.hpp"
#include "logic/gemm/settings.hpp"
#include "logic/library/selection.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith {
namespace {

std::string scalar_text(const Scalar& scalar) {
  if (scalar.address != 0) return "device";
  return scalar.imaginary == 0 ? fmt::format("{}", scalar.real) : fmt::format("{},{}", scalar.real, scalar.imaginary);
}

/// What a plain strided GEMM lacks.
std::string feature_fields(const Problem& problem) {
  std::string text;
  for (const SettingInfo& setting : kSettings) {
    // The line's beta says whether C is read.
    if (setting.mode(problem) == 0 || setting.setting == Setting::reads_c) continue;
    text += fmt::format(" {}={}", setting.key, setting.is_switch() ? "1" : setting.word(problem));
  }
  if (problem.expected_group_size != 0) text += fmt::format(" expected_group_size={}", problem.expected_group_size);
  if (!problem.has_aux()) return text;
  return fmt::format("{} ldaux={} stride_aux={} alignment_aux={}", text, problem.aux.ld, problem.aux.stride,
                     problem.aux.alignment);
}

}  // namespace

CallLog::CallLog(std::string_view arch) : arch_(arch) {
  const std::optional<std::string> file = environment_variable("GEMMSMITH_LOG");
  if (!file) return;
  descriptor_ = open(file->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (is_open()) return;
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorKind::environment, "cannot append to {}, which GEMMSMITH_LOG names: {}", *file, cause);
}

CallLog::~CallLog() {
  if (is_open()) close(descriptor_);
}

void CallLog::append(const Solution& solution, const Problem& problem, const Operands& operands) const {
  if (!is_open()) return;
  std::string line =
      fmt::format("gemmsmith-gemm types={} trans={} m={} n={} k={} batch={}", to_string(problem.type.types),
                  transposes(problem.type), problem.m, problem.n, problem.k, problem.batch);
  const auto add_for_each_matrix = [&](std::string_view key, auto member) {
    line += fmt::format(" {0}a={1} {0}b={2} {0}c={3} {0}d={4}", key, problem.a.*member, problem.b.*member,
                        problem.c.*member, problem.d.*member);
  };
  add_for_each_matrix("ld", &MatrixLayout::ld);
  add_for_each_matrix("stride_", &MatrixLayout::stride);
  add_for_each_matrix("alignment_", &MatrixLayout::alignment);
  line += fmt::format("{} alpha={} beta={} arch={} solution={}\n", feature_fields(problem), scalar_text(operands.alpha),
                      scalar_text(operands.beta), arch_, solution.kernel != nullptr ? solution_name(solution) : "none");
  write_line(line);
}

void CallLog::append_comment(std::string_view text) const {
  if (is_open()) write_line(fmt::format("# {}\n", text));
}

void CallLog::write_line(std::string_view line) const {
  // A line that cannot be written is lost: a full disk does not fail the GEMM.
  [[maybe_unused]] const ssize_t written = write(descriptor_, line.data(), line.size());
}

}  // namespace gemmsmith
