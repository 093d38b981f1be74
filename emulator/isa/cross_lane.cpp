// Vector instructions that move data between lanes.

#include "emulator/isa/decoder.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {
namespace {

int selected_lane(Wave& wave, const Operand& selector) {
  return static_cast<int>(wave.read(selector)) & (wave.lanes() - 1);
}

void read_first_lane(Wave& wave, const Instruction& instruction) {
  const int lane = wave.exec() == 0 ? 0 : std::countr_zero(wave.exec());
  wave.write(instruction.result.registers, wave.row(instruction.sources[0])[lane]);
}

void read_lane(Wave& wave, const Instruction& instruction) {
  wave.write(instruction.result.registers,
             wave.row(instruction.sources[0])[selected_lane(wave, instruction.sources[1])]);
}

void write_lane(Wave& wave, const Instruction& instruction) {
  wave.row(instruction.result)[selected_lane(wave, instruction.sources[1])] =
      static_cast<u32>(wave.read(instruction.sources[0]));
}

/// Exchanges the odd runs of `kRun` lanes of the destination with the even runs of the source. 0 means lane for lane.
template <int kRun>
void swap_lanes(Wave& wave, const Instruction& instruction) {
  u32* first = wave.row(instruction.result);
  u32* second = wave.row(instruction.sources[0]);
  const u64 active = wave.exec();
  for (int lane = 0; lane < wave.lanes(); ++lane) {
    if ((lane & kRun) != 0) continue;
    const u32 old_first = first[lane + kRun];
    if ((active >> (lane + kRun) & 1) != 0) first[lane + kRun] = second[lane];
    if ((active >> lane & 1) != 0) second[lane] = old_first;
  }
}

/// Each lane picks one of the 16 in its own row, or with `kRowFlip` 16 in the neighbouring row.
template <int kRowFlip>
void permute_in_rows(Wave& wave, const Instruction& instruction) {
  const u64 selectors = wave.read(instruction.sources[1]) | wave.read(instruction.sources[2]) << 32;
  const bool fetches_inactive = (instruction.sources[3].constant & 1) != 0;
  const bool writes_zeros = (instruction.sources[3].constant & 2) != 0;
  u64 written = wave.exec();
  Rows<1> moved;
  for (int lane = 0; lane < wave.lanes(); ++lane) {
    const int from = ((lane & ~15) ^ kRowFlip) + static_cast<int>(selectors >> (4 * (lane % 16)) & 15);
    const bool is_valid = fetches_inactive || (wave.exec() >> from & 1) != 0;
    moved[0][lane] = is_valid ? wave.row(instruction.sources[0])[from] : 0;
    if (!is_valid && !writes_zeros) written &= ~(u64{1} << lane);
  }
  blend_row(moved[0], written, ~0U, wave.lanes(), wave.row(instruction.result));
}

struct CrossLaneOpcode {
  enum Trait : u8 { kSelects = 1, kPermutes = 2, kSwaps = 4 };
  std::string_view names;
  void (*execute)(Wave&, const Instruction&);
  u8 traits;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

constexpr CrossLaneOpcode kCrossLaneOpcodes[] = {
    {"v_readfirstlane_b32", read_first_lane, CrossLaneOpcode::kSelects},
    {"v_readlane_b32", read_lane, CrossLaneOpcode::kSelects},
    {"v_writelane_b32", write_lane, CrossLaneOpcode::kSelects},
    {"v_swap_b32", swap_lanes<0>, CrossLaneOpcode::kSwaps},
    {"v_permlane16_swap_b32", swap_lanes<16>, CrossLaneOpcode::kPermutes | CrossLaneOpcode::kSwaps},
    {"v_permlane32_swap_b32", swap_lanes<32>, CrossLaneOpcode::kPermutes | CrossLaneOpcode::kSwaps},
    {"v_permlane16_b32", permute_in_rows<0>, CrossLaneOpcode::kPermutes},
    {"v_permlanex16_b32", permute_in_rows<16>, CrossLaneOpcode::kPermutes},
};

/// A DPP control: where a lane reads from, given the control's argument.
struct ShuffleControl {
  std::string_view name;
  int (*source)(int lane, int argument);
};

constexpr int8_t kNowhere = LaneOperation::kNoSource;

constexpr ShuffleControl kShuffleControls[] = {
    {"quad_perm", [](int lane, int picks) { return (lane & ~3) + (picks >> 3 * (lane % 4) & 3); }},
    {"dpp8", [](int lane, int picks) { return (lane & ~7) + (picks >> 3 * (lane % 8) & 7); }},
    {"row_shl", [](int lane, int by) { return lane % 16 + by < 16 ? lane + by : kNowhere; }},
    {"row_shr", [](int lane, int by) { return lane % 16 >= by ? lane - by : kNowhere; }},
    {"row_ror", [](int lane, int by) { return (lane & ~15) + ((lane - by) & 15); }},
    {"row_mirror", [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
    {"row_xmask", [](int lane, int mask) { return lane ^ mask; }},
    {"row_share", [](int lane, int from) { return (lane & ~15) + from; }},
    {"row_newbcast", [](int lane, int from) { return (lane & ~15) + from; }},
    {"row_bcast", [](int lane, int last) { return lane > last ? (lane & ~last) - 1 : kNowhere; }},
    {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : kNowhere; }},
    {"wave_shr", [](int lane, int) { return lane > 0 ? lane - 1 : kNowhere; }},
};

/// A number, nothing, or a list of lanes, which is packed three bits to each.
int shuffle_argument(std::string_view text) {
  if (!text.starts_with('[')) return text.empty() ? 0 : static_cast<int>(parse_integer(text));
  int picks = 0;
  for (size_t index = 0; 2 * index + 1 < text.size(); ++index) picks |= (text[2 * index + 1] - '0') << 3 * index;
  return picks;
}

}  // namespace

const std::array<i8, kMaxLanes>* decode_shuffle(Decoding& decoding) {
  if (decoding.syntax.is_all_taken()) return nullptr;
  for (const ShuffleControl& control : kShuffleControls) {
    const auto text = decoding.syntax.take(control.name);
    if (!text) continue;
    const i64 rows = decoding.syntax.take_integer("row_mask", 15);
    const i64 banks = decoding.syntax.take_integer("bank_mask", 15);
    std::array<i8, kMaxLanes>& sources = decoding.context.extras.shuffles.emplace_back();
    for (int lane = 0; lane < kMaxLanes; ++lane) {
      const bool is_enabled = (rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) != 0;
      sources[lane] =
          is_enabled ? static_cast<i8>(control.source(lane, shuffle_argument(*text))) : LaneOperation::kDisabled;
    }
    return &sources;
  }
  return nullptr;
}

bool decode_cross_lane(Decoding& decoding) {
  static const auto& index = *new OpcodeIndex<CrossLaneOpcode>{kCrossLaneOpcodes};
  const CrossLaneOpcode* opcode = index.find(decoding.syntax.mnemonic());
  if (opcode == nullptr) return false;
  Instruction& instruction = decoding.instruction;
  instruction.result = decoding.destination(0);
  for (size_t text = 1; text < decoding.syntax.operand_count(); ++text)
    instruction.sources.at(text - 1) = decoding.source(text);
  instruction.sources[3].constant = decoding.syntax.take_bits("op_sel");
  if (opcode->execute != write_lane && !instruction.sources[0].registers.is_vector()) throw Unsupported{};
  if (instruction.result.registers.is_vector()) decoding.reads(instruction.result.registers);
  if (opcode->has(CrossLaneOpcode::kSwaps)) decoding.writes(instruction.sources[0].registers);
  decoding.define(Unit::vector, opcode->execute,
                  LaneOperation{.selects_lane = opcode->has(CrossLaneOpcode::kSelects),
                                .permutes_lanes = opcode->has(CrossLaneOpcode::kPermutes)});
  return true;
}

}  // namespace gemmsmith::emu
