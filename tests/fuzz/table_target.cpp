#include <string>

#include "logic/base/archive.hpp"
#include "logic/base/error.hpp"
#include "logic/library/selection.hpp"
#include "tests/fuzz/targets.hpp"

namespace gemmsmith::fuzz {
namespace {

std::string big_endian(std::uint64_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

/// A table file ends in its checksum and its body. Without this, mutations would never get past the checksum.
std::string resealed(std::string_view bytes) {
  constexpr std::string_view kChecksumKey = "\250checksum", kBodyKey = "\244body";
  const std::size_t checksum_at = bytes.find(kChecksumKey), body_at = bytes.find(kBodyKey, checksum_at);
  if (body_at == std::string_view::npos) return {};
  std::string_view body = bytes.substr(body_at + kBodyKey.size());
  const std::size_t header = body.starts_with('\xC4') ? 2 : body.starts_with('\xC5') ? 3 : 5;
  body.remove_prefix(std::min(header, body.size()));
  return fmt::format("{}{}\xCF{}{}\xC6{}{}", bytes.substr(0, checksum_at), kChecksumKey, big_endian(checksum(body), 8),
                     kBodyKey, big_endian(body.size(), 4), body);
}

struct DiscardingSink final : LaunchSink {
  void launch(const Launch&) override {}
};

void select_and_launch(const Selector& selector, const Problem& problem) {
  constexpr DeviceAddress kAddress = DeviceAddress{1} << 40;
  const Operands operands{.a = kAddress, .b = kAddress, .c = kAddress, .d = kAddress, .workspace = kAddress};
  DiscardingSink sink;
  selector.planner().launch(selector.select(problem).solution, problem, operands, selector.hardware(), sink);
}

void try_table(std::string_view bytes) {
  try {
    const Table table = decode_table(bytes);
    const Selector selector(table, hardware_for(table.arch));
    for (const Kernel& kernel : table.kernels) select_and_launch(selector, packed_problem(kernel.type, 520, 264, 4104));
    for (const TunedEntry& entry : table.tuned) {
      // Larger batches are rightly cut into millions of launches.
      constexpr double kQuickToLaunch = 1e15;
      selector.select(entry.problem);
      if (entry.problem.flops() < kQuickToLaunch) select_and_launch(selector, entry.problem);
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace

void any_table(std::string_view bytes) {
  try_table(bytes);
  try_table(resealed(bytes));
}

}  // namespace gemmsmith::fuzz
