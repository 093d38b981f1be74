#include <fmt/core.h>

#include "runtime/emulator/checks/checks.hpp"
#include "runtime/emulator/checks/flow.hpp"

namespace gemmsmith::emu {
namespace {

std::vector<std::string> argument_faults(const Metadata& metadata) {
  std::vector<std::string> causes;
  uint32_t end = 0;
  for (const Argument& argument : metadata.arguments) {
    const auto complain = [&](std::string_view cause) {
      causes.push_back(fmt::format("metadata: argument '{}' at offset {} {}", argument.name, argument.offset, cause));
    };
    if (argument.value_kind.empty()) complain("has no kind");
    if (argument.offset < end) complain("overlaps the one before");
    end = argument.offset + argument.size;
    if (end > metadata.kernarg_bytes) complain("ends past the argument segment");
    if (argument.value_kind == "global_buffer" && (argument.size != 8 || argument.offset % 8 != 0)) {
      complain("is a pointer, so it needs 8 aligned bytes");
    }
  }
  return causes;
}

bool is_soft_clause_member(const Instruction& instruction) {
  return instruction.unit == Unit::scalar_memory || instruction.unit == Unit::vector_memory;
}

}  // namespace

void check_declarations(const Program& program, Defects& defects) {
  const Descriptor& descriptor = program.kernel().descriptor;
  const Metadata& metadata = program.kernel().metadata;
  std::vector<std::string> causes = argument_faults(metadata);
  const auto expect = [&](bool holds, std::string_view what, int64_t noted, int64_t described) {
    if (!holds) causes.push_back(fmt::format("metadata: {} is {}, and the descriptor has {}", what, noted, described));
  };
  expect(metadata.lds_bytes == descriptor.lds_bytes, "the LDS size", metadata.lds_bytes, descriptor.lds_bytes);
  expect(static_cast<int>(metadata.wave_size) == descriptor.wave_size, "the wave size", metadata.wave_size,
         descriptor.wave_size);
  expect(static_cast<int>(metadata.vgprs) <= descriptor.vgprs, "the VGPR count", metadata.vgprs, descriptor.vgprs);
  expect(descriptor.kernarg_bytes == 0 || metadata.kernarg_bytes == descriptor.kernarg_bytes, "the argument size",
         metadata.kernarg_bytes, descriptor.kernarg_bytes);
  if (descriptor.accum_offset > descriptor.vgprs)
    causes.emplace_back("descriptor: accum_offset is past the allocated registers");
  if (!descriptor.rounds_to_nearest || descriptor.flushes_f16_f64_denormals) {
    causes.emplace_back("descriptor: the emulator only rounds to nearest, and keeps f16 and f64 denormals");
  }
  for (std::string& cause : causes) defects.push_back({program.instructions().front().address, std::move(cause)});
}

void check_operands(const Program& program, Defects& defects) {
  for (const Instruction& instruction : program.instructions()) {
    if (instruction.unit != Unit::matrix) continue;
    const RegisterRange d = instruction.result.registers;
    const auto& [a, b, c, unused] = instruction.sources;
    const bool overlaps_factor = d.overlaps(a.registers) || d.overlaps(b.registers);
    if (overlaps_factor && (!is_cdna(program.family()) || d.count > 4)) {
      defects.push_back({instruction.address, "register overlap: D must be apart from A and B"});
    }
    if (d.count > 4 && d != c.registers && d.overlaps(c.registers) && instruction.as<Product>().d != Element::f64) {
      defects.push_back({instruction.address, "register overlap: C and D must coincide or be apart"});
    }
  }
}

void check_replay_clauses(const Program& program, Defects& defects) {
  if (program.object().xnack != Feature::any && program.object().xnack != Feature::on) return;
  const std::span<const Instruction> instructions = program.instructions();
  for (size_t last = 0, first = 0; last < instructions.size(); ++last) {
    const Instruction& added = instructions[last];
    if (added.unit != instructions[first].unit) first = last;
    if (!is_soft_clause_member(added)) continue;
    const std::span<const Instruction> run = instructions.subspan(first, last + 1 - first);
    // An instruction may overwrite its own input if nothing has been loaded before it, or comes after it.
    const bool has_loaded = std::ranges::any_of(run.first(run.size() - 1),
                                                [](const Instruction& earlier) { return !earlier.writes.empty(); });
    for (const Instruction& member : run) {
      const RegisterRange loaded = member.result.registers;
      if (has_loaded && (reads(member, added.result.registers) || reads(added, loaded) || reads(member, loaded))) {
        defects.push_back(
            {added.address, fmt::format("xnack replay: this run of memory instructions overwrites its own input, "
                                        "with `{}` at {:#x}",
                                        member.text, member.address)});
        break;
      }
    }
  }
}

}  // namespace gemmsmith::emu
