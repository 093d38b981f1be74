#include "emulator/timing/instruction_cost.hpp"

#include <algorithm>
#include <utility>

#include "emulator/timing/unit_design.hpp"

namespace gemmsmith::emu::timing {
namespace {

constexpr int kCyclesPerPass = 4;
constexpr int kQuarterRate = 4;

bool mentions(const Instruction& instruction, std::initializer_list<std::string_view> parts) {
  const std::string_view mnemonic = instruction.mnemonic();
  return std::ranges::any_of(parts, [&](std::string_view part) { return mnemonic.find(part) != mnemonic.npos; });
}

int input_bytes(Element element) {
  switch (element) {
    case Element::f64: return 8;
    case Element::f32: return 4;
    default:  // xf32 is multiplied by the 16-bit hardware
      return 2;
  }
}

InstructionCost matrix_cost(const Instruction& instruction, const IssueDesign& issue) {
  const Product& product = instruction.as<Product>();
  // gfx950 keeps gfx942's instructions, whose operands are half as wide as its own.
  const int registers = input_bytes(product.a) > 2 ? issue.full_rate_registers : instruction.sources[0].registers.count;
  const int cycles = product.passes * kCyclesPerPass;
  return {.wave = issue.turn,
          .port = cycles,
          .vector = input_bytes(product.a) > issue.widest_concurrent_input ? cycles : issue.turn,
          .result = cycles + issue.result_latency - issue.turn,
          .multiplies = true,
          .rate = std::min(1.0F, static_cast<float>(registers) / static_cast<float>(issue.full_rate_registers))};
}

InstructionCost vector_cost(const Instruction& instruction, const IssueDesign& issue) {
  const auto* operation = std::get_if<LaneOperation>(&instruction.detail);
  int cycles = issue.turn;
  if (mentions(instruction, {"rev_b64", "rev_i64"})) cycles = issue.wide_shift_cycles;
  if (mentions(instruction, {"f64"})) cycles = issue.f64_cycles;
  if ((operation && operation->transcendental) ||
      mentions(instruction, {"mul_lo_u32", "mul_hi_", "64_u32", "64_i32"})) {
    cycles *= kQuarterRate;
  }
  return {.wave = issue.turn,
          .port = cycles,
          .result = cycles + issue.result_latency - issue.turn,
          .multiplies = mentions(instruction, {"fma", "dot"}),
          // Where f32 products take the vector unit's multipliers, packed f32 arithmetic takes the matrix unit's. For
          // that reason LLVM unpacks it beside an MFMA.
          .holds_matrix_unit =
              issue.widest_concurrent_input == 2 && mentions(instruction, {"pk_fma_f32", "pk_mul_f32", "pk_add_f32"}),
          .rate = operation && operation->partner ? 1 : 0.5F};
}

/// The address, and each register of data, take a turn on the bus to the LDS.
InstructionCost lds_cost(const Instruction& instruction, const IssueDesign& issue) {
  const auto* transfer = std::get_if<Transfer>(&instruction.detail);
  if (!transfer) return {issue.turn, issue.turn};
  const int registers = (transfer->bytes + 3) / 4 * (transfer->two_addresses ? 2 : 1);
  if (transfer->direction == Transfer::Direction::load) return {issue.turn * (registers >= 4 ? 2 : 1), issue.turn};
  return {issue.turn * (1 + registers), issue.turn * (1 + registers)};
}

InstructionCost cost_of(const Instruction& instruction, const IssueDesign& issue) {
  switch (instruction.unit) {
    case Unit::matrix: return matrix_cost(instruction, issue);
    case Unit::vector: return vector_cost(instruction, issue);
    case Unit::lds: return lds_cost(instruction, issue);
    case Unit::wait: return {issue.turn * instruction.as<Wait>().states};
    default: return {issue.turn, issue.turn};
  }
}

/// RDNA's vector registers lie in four banks. Each bank reads one register a cycle, and keeps the last that it read
/// for each of the three source positions. A dual-issue pair has up to six to read, which are gathered a cycle ahead.
class RegisterBanks {
 public:
  /// How many more registers than two this instruction and the one before read from their busiest bank.
  int conflicts(const Instruction& instruction) {
    std::array<int, kBanks> reads{};
    for (const Instruction* half : {&instruction, instruction.as<LaneOperation>().partner}) {
      for (size_t position = 0; half != nullptr && position < kPositions; ++position) {
        const RegisterRange source = half->sources.at(position).registers;
        if (!source.is_vector()) continue;
        const size_t bank = source.first % kBanks;
        if (std::exchange(kept_.at(bank).at(position), source.first) != source.first) ++reads.at(bank);
      }
    }
    std::array<int, kBanks> both{};
    std::ranges::transform(reads, std::exchange(last_reads_, reads), both.begin(), std::plus());
    return std::max(std::ranges::max(both) - 2, 0);
  }

 private:
  static constexpr size_t kBanks = 4;
  static constexpr size_t kPositions = 3;

  std::array<std::array<uint16_t, kPositions>, kBanks> kept_{};
  std::array<int, kBanks> last_reads_{};
};

}  // namespace

bool uses_matrix_unit(const Program& program) {
  return std::ranges::count(program.instructions(), Unit::matrix, &Instruction::unit) != 0;
}

std::vector<InstructionCost> instruction_costs(const Program& program, double bank_stall_cycles) {
  const IssueDesign& issue = design_of(program.family()).issue;
  const Unit multiplier = uses_matrix_unit(program) ? Unit::matrix : Unit::vector;
  std::vector<InstructionCost> costs;
  costs.reserve(program.instructions().size());
  const int passes = program.kernel().descriptor.wave_size / program.object().processor->wave_size();
  RegisterBanks banks;
  double owed = 0;  // Stalls are whole cycles.
  for (const Instruction& instruction : program.instructions()) {
    InstructionCost& cost = costs.emplace_back(cost_of(instruction, issue));
    cost.multiplies &= instruction.unit == multiplier;
    if (instruction.unit != Unit::vector || is_cdna(program.family())) continue;
    const bool is_pair = instruction.as<LaneOperation>().partner != nullptr;
    owed += (is_pair ? bank_stall_cycles : 1) * banks.conflicts(instruction);
    cost.stall = static_cast<int>(owed);
    owed -= cost.stall;
    cost.port *= passes;
  }
  return costs;
}

}  // namespace gemmsmith::emu::timing
