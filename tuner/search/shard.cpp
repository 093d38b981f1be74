#include "tuner/search/shard.hpp"

#include <charconv>

#include "logic/base/error.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith {
namespace {

std::optional<std::size_t> whole_number(std::string_view text) {
  std::size_t value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  return status == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<std::size_t> slurm_number(const char* variable) {
  return whole_number(environment_variable(variable).value_or(""));
}

}  // namespace

Shard parse_shard(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<std::size_t> index = whole_number(text.substr(0, slash));
  const std::size_t count = slash == std::string_view::npos ? 0 : whole_number(text.substr(slash + 1)).value_or(0);
  if (!index || count == 0 || *index > count) {
    throw Error(ErrorKind::bad_input, "--shard is '{}', but must be I/N, with I from 0 to N-1 or from 1 to N", text);
  }
  return {*index % count, count};
}

std::optional<Shard> shard_from_slurm() {
  const std::optional<std::size_t> task = slurm_number("SLURM_ARRAY_TASK_ID");
  if (!task) return std::nullopt;
  const std::size_t count = slurm_number("SLURM_ARRAY_TASK_COUNT").value_or(0);
  const std::size_t step = slurm_number("SLURM_ARRAY_TASK_STEP").value_or(1);
  const std::optional<std::size_t> first = slurm_number("SLURM_ARRAY_TASK_MIN");
  const std::optional<std::size_t> last = slurm_number("SLURM_ARRAY_TASK_MAX");
  if (count == 0 || step == 0 || (first && last && *last - *first != (count - 1) * step)) {
    throw Error(ErrorKind::bad_input, "this job array's tasks are not evenly spaced: name the shard with --shard I/N");
  }
  // Any `count` consecutive numbers differ modulo `count`, and this agrees with --shard $SLURM_ARRAY_TASK_ID/N.
  return Shard{*task / step % count, count};
}

}  // namespace gemmsmith
