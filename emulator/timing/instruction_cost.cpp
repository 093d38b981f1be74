#include "emulator/timing/instruction_cost.hpp"

#include <algorithm>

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

InstructionCost matrix_cost(const Product& product, const IssueDesign& issue) {
  const int cycles = product.passes * kCyclesPerPass;
  return {.wave = issue.turn,
          .port = cycles,
          .vector = input_bytes(product.a) > issue.widest_concurrent_input ? cycles : issue.turn,
          .result = cycles + issue.result_latency - issue.turn,
          .multiplies = true};
}

InstructionCost vector_cost(const Instruction& instruction, const IssueDesign& issue) {
  const auto* operation = std::get_if<LaneOperation>(&instruction.detail);
  int cycles = issue.turn;
  if (mentions(instruction, {"f64"})) cycles = issue.f64_cycles;
  if ((operation && operation->transcendental) ||
      mentions(instruction, {"mul_lo_u32", "mul_hi_", "64_u32", "64_i32"})) {
    cycles *= kQuarterRate;
  }
  return {.wave = issue.turn,
          .port = cycles,
          .result = cycles + issue.result_latency - issue.turn,
          .multiplies = mentions(instruction, {"fma", "dot"})};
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
    case Unit::matrix: return matrix_cost(instruction.as<Product>(), issue);
    case Unit::vector: return vector_cost(instruction, issue);
    case Unit::lds: return lds_cost(instruction, issue);
    case Unit::wait: return {issue.turn * instruction.as<Wait>().states};
    default: return {issue.turn, issue.turn};
  }
}

}  // namespace

bool uses_matrix_unit(const Program& program) {
  return std::ranges::count(program.instructions(), Unit::matrix, &Instruction::unit) != 0;
}

std::vector<InstructionCost> instruction_costs(const Program& program) {
  const IssueDesign& issue = design_of(program.family()).issue;
  const Unit multiplier = uses_matrix_unit(program) ? Unit::matrix : Unit::vector;
  std::vector<InstructionCost> costs;
  costs.reserve(program.instructions().size());
  for (const Instruction& instruction : program.instructions()) {
    costs.push_back(cost_of(instruction, issue));
    costs.back().multiplies &= instruction.unit == multiplier;
  }
  return costs;
}

}  // namespace gemmsmith::emu::timing
