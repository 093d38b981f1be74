#pragma once

// A vector opcode is defined by what it does to one lane. The parameter and result types of that function say how wide
// its operands are and how constants and modifiers apply to them.

#include <span>
#include <type_traits>
#include <utility>

#include "emulator/isa/decoder.hpp"
#include "emulator/isa/numbers.hpp"

namespace gemmsmith::emu {

/// The rows that one operation reads and writes. Any of them may be the same.
struct LaneRows {
  std::array<const u32*, 4> sources;
  u32* result;
  u32* flag;
  int lanes;
};

struct VectorOpcode {
  enum Trait : u16 {
    kAccumulates = 1,  ///< The destination is also the third source.
    kTranscendental = 2,
    kDot = 4,
    kMixed = 8,            ///< op_sel_hi says which sources are f16.
    kKeepsOtherHalf = 16,  ///< Even on CDNA, where most 16-bit results clear it.
    kWritesHigh = 32,
    kTruthTable = 64,    ///< The last source is the bitop3 modifier.
    kSigns = 128,        ///< The last source is the neg_lo modifier.
    kSelectsBits = 256,  ///< Takes float modifiers, but no arithmetic is done.
  };

  std::string_view names;
  void (*loop)(const LaneRows&);
  Type result;
  bool has_flag;
  u8 arity;
  std::array<Type, 4> sources;
  u16 traits;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// An f16, held as f32 within an operation.
struct Half {
  float value;
};

template <typename T>
struct Pair {
  T first;
  T second;
};

struct BrainPair : Pair<float> {};

/// A result with a carry out.
template <typename T>
struct Flagged {
  T value;
  bool flag;
};

struct LaneId {
  u32 value;
};

/// How a type is held in registers.
template <typename T>
struct Lane {
  static constexpr Type kType = std::is_same_v<T, float> ? Type::f32 : sizeof(T) == 2 ? Type::b16 : Type::b32;

  static T load(const u32* word) {
    if constexpr (std::is_same_v<T, float>) return as_float(*word);
    return static_cast<T>(*word);
  }
  static void store(T value, u32* word) {
    if constexpr (std::is_same_v<T, float>) {
      *word = as_bits(value);
    } else {
      *word = static_cast<std::make_unsigned_t<T>>(value);
    }
  }
};

template <typename T>
  requires(std::is_arithmetic_v<T> && sizeof(T) == 8)
struct Lane<T> {
  static constexpr Type kType = std::is_same_v<T, double> ? Type::f64 : std::is_signed_v<T> ? Type::i64 : Type::b64;
  static T load(const u32* word) { return std::bit_cast<T>(word[0] | u64{word[kMaxLanes]} << 32); }
  static void store(T value, u32* word) {
    word[0] = static_cast<u32>(std::bit_cast<u64>(value));
    word[kMaxLanes] = static_cast<u32>(std::bit_cast<u64>(value) >> 32);
  }
};

template <>
struct Lane<bool> {
  static constexpr Type kType = Type::mask;
  static bool load(const u32* word) { return *word != 0; }
};

template <>
struct Lane<LaneId> {
  static constexpr Type kType = Type::lane_id;
  static LaneId load(const u32* word) { return {*word}; }
};

template <>
struct Lane<Half> {
  static constexpr Type kType = Type::f16;
  static Half load(const u32* word) { return {from_f16(*word)}; }
  static void store(Half half, u32* word) { *word = to_f16(half.value); }
};

template <>
struct Lane<Pair<Half>> {
  static constexpr Type kType = Type::f16x2;
  static Pair<Half> load(const u32* word) { return {{from_f16(*word)}, {from_f16(*word >> 16)}}; }
  static void store(Pair<Half> pair, u32* word) { *word = to_f16(pair.first.value) | to_f16(pair.second.value) << 16; }
};

template <>
struct Lane<BrainPair> {
  static constexpr Type kType = Type::bf16x2;
  static BrainPair load(const u32* word) { return {{from_bf16(*word), from_bf16(*word >> 16)}}; }
};

template <>
struct Lane<Pair<u16>> {
  static constexpr Type kType = Type::b16x2;
  static Pair<u16> load(const u32* word) { return {static_cast<u16>(*word), static_cast<u16>(*word >> 16)}; }
  static void store(Pair<u16> pair, u32* word) { *word = pair.first | u32{pair.second} << 16; }
};

template <>
struct Lane<Pair<float>> {
  static constexpr Type kType = Type::f32x2;
  static Pair<float> load(const u32* word) { return {as_float(word[0]), as_float(word[kMaxLanes])}; }
  static void store(Pair<float> pair, u32* word) {
    word[0] = as_bits(pair.first);
    word[kMaxLanes] = as_bits(pair.second);
  }
};

/// How a function's result is split between the destination and a lane mask.
template <typename T>
struct Outcome {
  static constexpr Type kType = Lane<T>::kType;
  static constexpr bool kHasFlag = false;
  static void store(T value, u32* word, u32* /*flag*/) { Lane<T>::store(value, word); }
};

template <>
struct Outcome<bool> {
  static constexpr Type kType = Type::none;
  static constexpr bool kHasFlag = true;
  static void store(bool value, u32* /*word*/, u32* flag) { *flag = value ? 1 : 0; }
};

template <typename T>
struct Outcome<Flagged<T>> {
  static constexpr Type kType = Lane<T>::kType;
  static constexpr bool kHasFlag = true;
  static void store(Flagged<T> outcome, u32* word, u32* flag) {
    Lane<T>::store(outcome.value, word);
    *flag = outcome.flag ? 1 : 0;
  }
};

template <typename Function, typename Result, typename... Sources, size_t... kIndex>
void run_lanes(const LaneRows rows, std::index_sequence<kIndex...> /*indices*/) {
  for_lanes(rows.lanes, [&](ptrdiff_t lane) {
    Outcome<Result>::store(Function{}(Lane<Sources>::load(rows.sources[kIndex] + lane)...), rows.result + lane,
                           rows.flag + lane);
  });
}

/// Everything is inlined, or the loop would not vectorise.
template <typename Function, typename Result, typename... Sources>
[[gnu::flatten]] void lane_loop(const LaneRows& rows) {
  run_lanes<Function, Result, Sources...>(rows, std::index_sequence_for<Sources...>{});
}

template <typename Function, typename Result, typename... Sources>
constexpr VectorOpcode make_opcode(std::string_view names, u16 traits,
                                   Result (Function::* /*call*/)(Sources...) const) {
  return {names,
          lane_loop<Function, Result, Sources...>,
          Outcome<Result>::kType,
          Outcome<Result>::kHasFlag,
          sizeof...(Sources),
          {Lane<Sources>::kType...},
          traits};
}

/// A row of an opcode table, from a lambda without captures.
template <typename Function>
constexpr VectorOpcode op(std::string_view names, Function /*function*/, u16 traits = 0) {
  return make_opcode(names, traits, &Function::operator());
}

/// A comparison's last source has a bit for each of these that makes it true.
enum Ordering : u32 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

template <typename T>
bool compare(T a, T b, u32 accepted) {
  return ((a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered) & accepted) != 0;
}

/// Besides mnemonics, the tables have "v_cmp_TYPE", and variants that end in ".clamp" or ".fnuz".
std::span<const VectorOpcode> integer_opcodes();
std::span<const VectorOpcode> float_opcodes();

void execute_vector(Wave& wave, const Instruction& instruction);
void execute_vector_pair(Wave& wave, const Instruction& instruction);

}  // namespace gemmsmith::emu
