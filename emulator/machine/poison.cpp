#include "emulator/machine/poison.hpp"

#include <fmt/core.h>

namespace gemmsmith::emu {

void Poison::reset(int lanes) {
  lanes_ = lanes;
  tainted_.fill(true);
  untouched_.fill(true);
  suspect_ = nullptr;
}

void Poison::prepare(RegisterRange range) {
  for (int id = range.first; id < range.end(); ++id) {
    if (untouched_.has(id)) {
      untouched_.assign(id, false);
      if (range.is_vector()) {
        std::fill_n(real_.row(id), kMaxLanes, kGarbage);
        std::fill_n(twin_.row(id), kMaxLanes, 0);
      } else {
        real_.scalars[id] = id == reg::kScc ? 1 : kGarbage;
        twin_.scalars[id] = 0;
      }
    } else if (!tainted_.has(id)) {
      if (range.is_vector()) {
        copy_row(real_.row(id), lanes_, twin_.row(id));
      } else {
        twin_.scalars[id] = real_.scalars[id];
      }
    }
  }
}

void Poison::settle(RegisterRange range) {
  for (int id = range.first; id < range.end(); ++id) {
    tainted_.assign(id, range.is_vector() ? !std::equal(real_.row(id), real_.row(id) + lanes_, twin_.row(id))
                                          : real_.scalars[id] != twin_.scalars[id]);
  }
}

void Poison::spoil(int id, int lane, u32 bits) {
  u32& real = id >= reg::kVgpr0 ? real_.row(id)[lane] : real_.scalars[id];
  u32& twin = id >= reg::kVgpr0 ? twin_.row(id)[lane] : twin_.scalars[id];
  real = (real & ~bits) | (kGarbage & bits);
  twin &= ~bits;
  tainted_.assign(id, true);
}

u64 Poison::undefined_lanes(int id) const {
  if (!tainted_.has(id)) return 0;
  return lanes_where(lanes_,
                     [real = real_.row(id), twin = twin_.row(id)](auto lane) { return real[lane] != twin[lane]; });
}

std::string Poison::origin() const {
  if (suspect_ == nullptr) return "it derives from a register that was never written";
  return fmt::format("it derives from a register that was never written, or from `{}` at {:#x}, which {}",
                     suspect_->text, suspect_->address, suspicion_);
}

}  // namespace gemmsmith::emu
