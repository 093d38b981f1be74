#include <fmt/core.h>

#include "emulator/checks/checks.hpp"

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
  // CDNA 1 counts the larger of its two files.
  const int vgprs = program.family() == Family::cdna1 ? descriptor.accum_offset : descriptor.vgprs;
  expect(static_cast<int>(metadata.vgprs) <= vgprs, "the VGPR count", metadata.vgprs, vgprs);
  expect(!is_cdna(program.family()) || static_cast<int>(metadata.sgprs) <= descriptor.sgprs, "the SGPR count",
         metadata.sgprs, descriptor.sgprs);
  expect(descriptor.kernarg_bytes == 0 || metadata.kernarg_bytes == descriptor.kernarg_bytes, "the argument size",
         metadata.kernarg_bytes, descriptor.kernarg_bytes);
  if (descriptor.accum_offset > descriptor.vgprs)
    causes.emplace_back("descriptor: accum_offset is past the allocated registers");
  if (!descriptor.rounds_to_nearest || descriptor.flushes_f16_f64_denormals) {
    causes.emplace_back("descriptor: the emulator only rounds to nearest, and keeps f16 and f64 denormals");
  }
  for (std::string& cause : causes) defects.push_back({program.instructions().front().address, std::move(cause)});
}

}  // namespace gemmsmith::emu
