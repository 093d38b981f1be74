#include "emulator/isa/atomics.hpp"

#include <atomic>

#include "emulator/isa/numbers.hpp"

namespace gemmsmith::emu {
namespace {

struct AtomicOpcode {
  std::string_view names;
  u8 bytes;
  u64 (*combine)(u64 old, u64 data, u64 compare);
};

constexpr auto kAdd = [](u64 old, u64 data, u64) { return old + data; };
constexpr auto kSubtract = [](u64 old, u64 data, u64) { return old - data; };
constexpr auto kSwap = [](u64, u64 data, u64) { return data; };
constexpr auto kCompareAndSwap = [](u64 old, u64 data, u64 compare) { return old == compare ? data : old; };
constexpr auto kIncrement = [](u64 old, u64 data, u64) { return old >= data ? 0 : old + 1; };
constexpr auto kDecrement = [](u64 old, u64 data, u64) { return old == 0 || old > data ? data : old - 1; };
constexpr auto kMaximum = [](u64 old, u64 data, u64) { return std::max(old, data); };
constexpr auto kMinimum = [](u64 old, u64 data, u64) { return std::min(old, data); };
constexpr auto kAnd = [](u64 old, u64 data, u64) { return old & data; };
constexpr auto kOr = [](u64 old, u64 data, u64) { return old | data; };
constexpr auto kXor = [](u64 old, u64 data, u64) { return old ^ data; };

template <float (*kWiden)(u32), u32 (*kNarrow)(float)>
u64 add_halves(u64 old, u64 data, u64 /*compare*/) {
  const auto sum = [&](int shift) {
    return kNarrow(kWiden(static_cast<u32>(old >> shift)) + kWiden(static_cast<u32>(data >> shift))) << shift;
  };
  return sum(0) | sum(16);
}

constexpr AtomicOpcode kAtomicOpcodes[] = {
    {"add add_u32", 4, kAdd},
    {"add_x2 add_u64", 8, kAdd},
    {"sub sub_u32", 4, kSubtract},
    {"sub_x2 sub_u64", 8, kSubtract},
    {"swap swap_b32", 4, kSwap},
    {"swap_x2 swap_b64", 8, kSwap},
    {"cmpswap cmpswap_b32", 4, kCompareAndSwap},
    {"cmpswap_x2 cmpswap_b64", 8, kCompareAndSwap},
    {"inc inc_u32", 4, kIncrement},
    {"inc_x2 inc_u64", 8, kIncrement},
    {"dec dec_u32", 4, kDecrement},
    {"dec_x2 dec_u64", 8, kDecrement},
    {"umax max_u32", 4, kMaximum},
    {"umax_x2 max_u64", 8, kMaximum},
    {"umin min_u32", 4, kMinimum},
    {"umin_x2 min_u64", 8, kMinimum},
    {"and and_b32", 4, kAnd},
    {"and_x2 and_b64", 8, kAnd},
    {"or or_b32", 4, kOr},
    {"or_x2 or_b64", 8, kOr},
    {"xor xor_b32", 4, kXor},
    {"xor_x2 xor_b64", 8, kXor},
    {"pk_add_f16", 4, add_halves<from_f16, to_f16>},
    {"pk_add_bf16", 4, add_halves<from_bf16, to_bf16>},
    {"add_f32", 4,
     [](u64 old, u64 data, u64) -> u64 {
       return as_bits(as_float(static_cast<u32>(old)) + as_float(static_cast<u32>(data)));
     }},
    {"add_f64", 8,
     [](u64 old, u64 data, u64) {
       return std::bit_cast<u64>(std::bit_cast<double>(old) + std::bit_cast<double>(data));
     }},
};

template <typename Word>
u64 update_word(const Transfer& transfer, std::byte* place, u64 data, u64 compare) {
  const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(place));
  Word old = word.load();
  while (!word.compare_exchange_weak(old, static_cast<Word>(transfer.combine(old, data, compare)))) {
  }
  return old;
}

}  // namespace

Transfer parse_atomic(std::string_view name) {
  static const auto& index = *new OpcodeIndex<AtomicOpcode>{kAtomicOpcodes};
  const AtomicOpcode* atomic = index.find(name);
  if (atomic == nullptr) throw Unsupported{};
  return {.direction = Transfer::Direction::atomic, .bytes = atomic->bytes, .combine = atomic->combine};
}

u64 apply_atomic(const Transfer& transfer, std::byte* place, u64 data, u64 compare) {
  return (transfer.bytes == 4 ? update_word<u32> : update_word<u64>)(transfer, place, data, compare);
}

}  // namespace gemmsmith::emu
