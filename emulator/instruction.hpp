#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace gemmsmith::emu {

/// All registers share one numbering: SGPRs and the special ones first, then VGPRs. AccVGPR n is VGPR
/// accum_offset + n, as in hardware.
namespace reg {
inline constexpr uint16_t kFlatScratch = 102;
inline constexpr uint16_t kVcc = 106;
inline constexpr uint16_t kTtmp0 = 108;
inline constexpr uint16_t kM0 = 124;
inline constexpr uint16_t kExec = 126;
inline constexpr uint16_t kScc = 128;
inline constexpr uint16_t kVgpr0 = 256;
inline constexpr uint16_t kCount = kVgpr0 + 512;
}  // namespace reg

struct RegisterRange {
  uint16_t first = 0;
  uint16_t count = 0;

  int end() const { return first + count; }
  bool is_vector() const { return first >= reg::kVgpr0; }
  bool overlaps(RegisterRange other) const {
    return count && other.count && first < other.end() && other.first < end();
  }
  bool operator==(const RegisterRange&) const = default;
};

/// A vector with its few elements in place.
template <typename T, size_t kCapacity>
class SmallList {
 public:
  void push_back(const T& item) { items_.at(size_++) = item; }
  T* begin() { return items_.data(); }
  T* end() { return items_.data() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return items_.data() + size_; }
  const T& operator[](size_t index) const { return items_[index]; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  uint8_t size_ = 0;
  std::array<T, kCapacity> items_{};
};

/// Which bits of a 32-bit register an operand means.
enum class Part : uint8_t { whole, byte0, byte1, byte2, byte3, low, high };

struct Operand {
  uint64_t constant = 0;
  RegisterRange registers;  ///< Empty for a constant, `null` or `off`.
  Part part = Part::whole;
  bool negate : 1 = false;
  bool absolute : 1 = false;
  bool sign_extend : 1 = false;
  bool widen_half : 1 = false;  ///< An f16 where the operation takes f32.
  bool flush : 1 = false;       ///< Denormals count as zero.
  // A packed operand's two elements.
  bool first_from_high : 1 = false;
  bool second_from_low : 1 = false;
  bool negate_second : 1 = false;
  bool modified = false;  ///< Any of the above applies.

  bool is_register() const { return registers.count != 0; }
};

enum class Unit : uint8_t {
  scalar,
  branch,  ///< And the end of the program.
  wait,    ///< Waits, s_nop and hints.
  barrier,
  scalar_memory,
  vector,
  matrix,
  vector_memory,
  lds,
  unknown,
};

/// Detail of Unit::branch.
struct Jump {
  enum class Kind : uint8_t { always, conditional, indirect, end };
  Kind kind = Kind::always;
  int64_t target_address = 0;
  int target = -1;  ///< An index into the program.
};

/// Detail of Unit::wait: how many operations may stay outstanding. `lgkmcnt` sets both `lds` and `scalar`.
struct Wait {
  static constexpr int16_t kNone = -1;
  int16_t loads = kNone;  ///< On CDNA, stores count here too.
  int16_t stores = kNone;
  int16_t lds = kNone;
  int16_t scalar = kNone;
  int16_t states = 1;        ///< More for s_nop.
  int16_t priority = kNone;  ///< What s_setprio sets.
  // What s_waitcnt_depctr or s_wait_alu drains.
  bool valu_vgpr_writes = false;
  bool valu_sgpr_writes = false;
  bool valu_vcc_writes = false;
  bool salu_writes = false;
  bool memory_operands = false;  ///< Vector memory and LDS instructions have read their registers.
};

/// Detail of Unit::barrier. s_barrier does both.
struct Barrier {
  bool signals = true;
  bool waits = true;
};

/// Detail of the three memory units.
struct Transfer {
  enum class Direction : uint8_t { none, load, store, load_to_lds, atomic };
  enum class Addressing : uint8_t { plain, buffer, flat, scratch };
  /// What a 16-bit load does to the rest of its register.
  enum class OtherHalf : uint8_t { kept, cleared, either };

  /// What a cache instruction does for the whole device. RDNA 2 and 3 invalidate their two private caches apart.
  enum Control : uint8_t { kWritesBack = 1, kInvalidatesFirst = 2, kInvalidatesSecond = 4, kInvalidates = 6 };

  Direction direction = Direction::none;
  Addressing addressing = Addressing::plain;
  uint8_t bytes = 0;  ///< For each lane and address.
  bool sign_extend = false;
  Part part = Part::whole;
  OtherHalf other_half = OtherHalf::kept;
  bool two_addresses = false;
  bool only_permutes = false;  ///< It goes through the LDS crossbar without touching its memory.
  bool device_scope = false;   ///< It goes past every cache that only a part of the device shares.
  bool streams = false;        ///< It is non-temporal.
  uint8_t control = 0;
  std::array<int32_t, 2> offsets{};
  uint64_t (*combine)(uint64_t old, uint64_t data, uint64_t compare) = nullptr;  ///< For atomics.

  bool writes_memory() const { return direction == Direction::store || direction == Direction::atomic; }
};

enum class Element : uint8_t {
  f64,
  f32,
  xf32,
  f16,
  bf16,
  i32,
  i8,
  u8,
  e4m3,
  e5m2,
  e4m3_fnuz,
  e5m2_fnuz,
  e2m3,
  e3m2,
  e2m1
};

/// Detail of Unit::matrix: D (size x size) = A (size x k) * B + C.
struct Product {
  uint8_t size = 0;
  uint8_t k = 0;
  Element a = Element::f32;
  Element b = Element::f32;
  Element d = Element::f32;
  uint8_t blocks = 1;     ///< Independent products, each in its own lanes of A and B.
  uint8_t passes = 0;     ///< Of four clocks each.
  uint8_t row_run = 0;    ///< How many consecutive rows of D a lane holds.
  bool repeated = false;  ///< Both halves of the wave hold all of A and B.
  bool flushes_denormals = false;
  bool negate_product = false;
  bool negate_c = false;
  bool saturate = false;
  /// Which byte of source 3 has the scales of A, and of source 4 those of B.
  std::array<uint8_t, 2> scale_bytes{};
};

struct Instruction;
struct ScalarOpcode;
struct VectorOpcode;
class Wave;

/// Detail of Unit::vector.
struct LaneOperation {
  const VectorOpcode* opcode = nullptr;             ///< Null for those that move data between lanes.
  const Instruction* partner = nullptr;             ///< The second half of a dual-issue pair.
  const std::array<int8_t, 64>* shuffle = nullptr;  ///< DPP: each lane's source lane, or one of the two below.
  static constexpr int8_t kNoSource = -1;
  static constexpr int8_t kDisabled = -2;
  float output_scale = 1;
  bool shuffles_in_zeros = false;  ///< A lane with no source reads zero, where otherwise it would not be written.
  bool clamp = false;
  bool keeps_rest = false;  ///< A write to part of a register leaves the other bits alone.
  bool writes_exec = false;
  bool transcendental = false;
  bool dot = false;
  bool selects_lane = false;  ///< v_readlane, v_readfirstlane and v_writelane.
  bool permutes_lanes = false;
};

/// One decoded instruction.
struct Instruction {
  /// The bits of one 64-register word that the instruction reads or writes.
  struct [[gnu::packed]] Touch {
    uint64_t mask;
    uint8_t word;
  };

  void (*execute)(Wave&, const Instruction&) = nullptr;
  Unit unit = Unit::unknown;
  SmallList<Touch, 9> touches;
  std::variant<std::monostate, const ScalarOpcode*, Jump, Wait, Barrier, Transfer, Product, LaneOperation> detail;
  Operand result;
  Operand flag;  ///< A second result: a carry or a comparison's lane mask.
  std::array<Operand, 5> sources;

  /// Implicit operands included, except that vector instructions do not list their reading of EXEC.
  SmallList<RegisterRange, 8> reads;
  SmallList<RegisterRange, 3> writes;
  uint32_t address = 0;  ///< In the code object, as llvm-objdump shows it.
  uint32_t bytes = 0;
  std::string text;

  template <typename Detail>
  const Detail& as() const {
    return std::get<Detail>(detail);
  }
  std::string_view mnemonic() const { return std::string_view(text).substr(0, text.find(' ')); }
};

}  // namespace gemmsmith::emu
