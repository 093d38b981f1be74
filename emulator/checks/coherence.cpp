#include "emulator/checks/coherence.hpp"

#include <algorithm>
#include <ranges>

#include "emulator/bits.hpp"

namespace gemmsmith::emu {
namespace {

constexpr uint64_t kBlockBytes = 64;
constexpr uint64_t kPageBytes = 4096;
constexpr int kMostPolls = 10'000;

/// Calls `body(block, bytes)` with a mask of the bytes that a lane touches in each aligned block.
template <typename Body>
void for_each_piece(const GlobalAccess& access, int lane, Body body) {
  const uint64_t end = access.addresses.at(lane) + access.bytes;
  for (uint64_t address = access.addresses.at(lane); address < end;) {
    const uint64_t count = std::min(end - address, kBlockBytes - address % kBlockBytes);
    body(address / kBlockBytes, ~uint64_t{0} >> (kBlockBytes - count) << address % kBlockBytes);
    address += count;
  }
}

}  // namespace

CoherenceCheck::CoherenceCheck(const Program& program)
    : program_(program),
      has_several_l2_caches_(program.family() == Family::cdna3 || program.family() == Family::cdna4) {}

void CoherenceCheck::executed(const Step& step) {
  if (step.workgroup != workgroup_) start_workgroup(step.workgroup);
  WaveProgress& wave = waves_.at(static_cast<size_t>(step.wave));
  switch (step.instruction.unit) {
    case Unit::wait: return follow_wait(step.wave, step.instruction.as<Wait>());
    case Unit::barrier:
      if (step.instruction.as<Barrier>().signals) wave.completed_at_barrier.push_back(wave.completed);
      if (step.instruction.as<Barrier>().waits) ++wave.barriers_passed;
      return;
    case Unit::scalar_memory:
    case Unit::vector_memory: return follow_memory(step);
    default: return;
  }
}

void CoherenceCheck::start_workgroup(uint64_t workgroup) {
  workgroup_ = workgroup;
  first_store_ = stores_.size();
  waves_.assign(Acquisition().invalidated.size(), {});
  acquired_.clear();
  polls_ = 0;
}

void CoherenceCheck::follow_wait(int wave, const Wait& wait) {
  WaveProgress& progress = waves_.at(static_cast<size_t>(wave));
  const auto drain = [&](Counter counter, int outstanding) {
    if (outstanding == Wait::kNone || static_cast<uint32_t>(outstanding) > progress.issued.at(counter)) return;
    progress.completed.at(counter) =
        std::max(progress.completed.at(counter), progress.issued.at(counter) - outstanding);
  };
  drain(kLoads, wait.loads);
  drain(kStores, wait.stores);
  if (wait.scalar == 0) drain(kScalar, 0);
}

bool CoherenceCheck::is_complete_for(int wave, Operation operation) const {
  const WaveProgress& issuer = waves_.at(static_cast<size_t>(operation.wave));
  if (wave == operation.wave) return operation.number <= issuer.completed.at(operation.counter);
  const size_t shared =
      std::min(waves_.at(static_cast<size_t>(wave)).barriers_passed, issuer.completed_at_barrier.size());
  return shared > 0 && operation.number <= issuer.completed_at_barrier[shared - 1].at(operation.counter);
}

void CoherenceCheck::follow_memory(const Step& step) {
  const Transfer& transfer = step.instruction.as<Transfer>();
  const bool gives_value = transfer.direction == Transfer::Direction::load_to_lds || !step.instruction.writes.empty();
  const Counter counter = step.instruction.unit == Unit::scalar_memory ? kScalar
                          : gives_value || is_cdna(program_.family())  ? kLoads
                                                                       : kStores;
  // Only a write-back is sure to count among the cache instructions.
  const bool counts =
      transfer.direction != Transfer::Direction::none || (transfer.control & Transfer::kWritesBack) != 0;
  uint32_t& issued = waves_.at(static_cast<size_t>(step.wave)).issued.at(counter);
  const Operation operation{step.wave, counter, counts ? ++issued : issued};
  if (transfer.direction == Transfer::Direction::none) return follow_cache_control(transfer.control, operation);
  if (step.global == nullptr || step.global->lanes == 0 || transfer.addressing == Transfer::Addressing::scratch) return;

  const GlobalAccess& access = *step.global;
  const bool is_atomic = transfer.direction == Transfer::Direction::atomic;
  const bool may_be_signal = is_atomic || (transfer.device_scope && access.has_one_address());
  if (transfer.direction != Transfer::Direction::store) check_read(step, may_be_signal);
  for_each_bit(may_be_signal ? access.lanes : 0, [&](int lane) {
    if (access.is_write) signal(step.wave, access.addresses.at(lane));
    if (gives_value) acquired_.insert_or_assign(access.addresses.at(lane), Acquisition{operation});
  });
  if (transfer.direction == Transfer::Direction::store) record_store(step, operation, may_be_signal);

  const uint64_t address = access.addresses.at(std::countr_zero(access.lanes));
  polls_ = may_be_signal && gives_value && address == polled_address_ ? polls_ + 1 : 0;
  polled_address_ = address;
  if (polls_ > kMostPolls)
    fail("the workgroup waits for another one, which hardware need not run until this one has ended");
}

void CoherenceCheck::follow_cache_control(uint8_t control, Operation operation) {
  for (Store& store : stores_ | std::views::drop(first_store_)) {
    if ((control & Transfer::kWritesBack) == 0 || !store.is_dirty) continue;
    if (store.last_step.wave != operation.wave && !is_complete_for(operation.wave, store.last_step)) continue;
    store.is_dirty = false;
    store.last_step = operation;
  }
  const auto wave = static_cast<size_t>(operation.wave);
  for (auto& [address, acquisition] : acquired_) {
    if ((control & Transfer::kInvalidates) == 0 || !is_complete_for(operation.wave, acquisition.read)) continue;
    acquisition.invalidated.at(wave) |= control & Transfer::kInvalidates;
    // All waves of a workgroup on CDNA share their caches.
    if (is_cdna(program_.family()))
      acquisition.invalidated_after_barrier =
          std::min(acquisition.invalidated_after_barrier, waves_.at(wave).barriers_passed);
  }
}

void CoherenceCheck::record_store(const Step& step, Operation operation, bool is_signal) {
  const bool is_dirty = has_several_l2_caches_ && !step.instruction.as<Transfer>().device_scope;
  stores_.push_back({&step.instruction, workgroup_, operation, is_dirty, is_signal});
  for_each_bit(step.global->lanes, [&](int lane) {
    for_each_piece(*step.global, lane, [&](uint64_t block, uint64_t bytes) {
      pages_stored_to_.set(block * kBlockBytes / kPageBytes % pages_stored_to_.size());
      std::vector<Piece>& pieces = stores_by_block_[block];
      for (Piece& piece : pieces) piece.bytes &= ~bytes;
      if (pieces.empty() || pieces.back().store != stores_.size() - 1) pieces.push_back({0, stores_.size() - 1});
      pieces.back().bytes |= bytes;
    });
  });
}

void CoherenceCheck::signal(int wave, uint64_t address) {
  for (Store& store : stores_ | std::views::drop(first_store_)) {
    if (store.is_dirty) {
      store.obstacle =
          "it may still be in its die's L2 cache at the signal: it needs sc1, or `buffer_wbl2 sc1` after it";
    } else if (!is_complete_for(wave, store.last_step)) {
      store.obstacle =
          "it may still be in flight at the signal: it needs a wait, and then a barrier if another wave signals";
    } else if (std::ranges::count(store.signals, address) == 0) {
      store.signals.push_back(address);
    }
  }
}

void CoherenceCheck::check_read(const Step& step, bool may_be_signal) const {
  size_t checked = SIZE_MAX;
  for_each_bit(step.global->lanes, [&](int lane) {
    for_each_piece(*step.global, lane, [&](uint64_t block, uint64_t bytes) {
      if (!pages_stored_to_[block * kBlockBytes / kPageBytes % pages_stored_to_.size()]) return;
      const auto found = stores_by_block_.find(block);
      if (found == stores_by_block_.end()) return;
      for (const Piece& piece : found->second) {
        const Store& store = stores_[piece.store];
        if ((piece.bytes & bytes) == 0 || piece.store >= first_store_ || piece.store == checked ||
            (store.is_signal && may_be_signal))
          continue;
        check_read_of(store, step, step.global->addresses.at(lane));
        checked = piece.store;
      }
    });
  });
}

void CoherenceCheck::check_read_of(const Store& store, const Step& step, uint64_t address) const {
  const char* obstacle =
      store.signals.empty() ? store.obstacle : "this wave has not yet seen the signal that follows it";
  const auto wave = static_cast<size_t>(step.wave);
  for (const uint64_t signal : store.signals) {
    const auto found = acquired_.find(signal);
    if (found == acquired_.end() || !is_complete_for(step.wave, found->second.read)) continue;
    const Acquisition& acquisition = found->second;
    const bool is_invalidated = acquisition.invalidated.at(wave) == Transfer::kInvalidates ||
                                acquisition.invalidated_after_barrier < waves_.at(wave).barriers_passed;
    if (step.instruction.as<Transfer>().device_scope ||
        (is_invalidated && step.instruction.unit == Unit::vector_memory))
      return;
    obstacle = "a cache may still hold an older line: the load needs device scope, or an invalidation after the signal";
  }
  fail("stale data: {:#x} was stored by workgroup {} with `{}` at {:#x}, and {}", address, store.workgroup,
       store.instruction->text, store.instruction->address, obstacle);
}

}  // namespace gemmsmith::emu
