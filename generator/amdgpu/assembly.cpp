#include "generator/amdgpu/assembly.hpp"

#include <fmt/core.h>

#include "generator/amdgpu/passes/names.hpp"
#include "generator/amdgpu/passes/passes.hpp"
#include "generator/amdgpu/passes/printer.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr std::string_view kCodeStart = ".amdhsa_code_object_version 5\n";
constexpr std::string_view kMetadataStart = ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n";
constexpr std::string_view kMetadataEnd = "...\n.end_amdgpu_metadata\n";

int argument_bytes(const Signature& signature) {
  return signature.arguments.back().offset + signature.arguments.back().bytes;
}

std::string header(const Program& program, const Signature& signature, const RegisterCounts& counts, int resident) {
  std::string text = fmt::format("; {}\n", signature.name);
  for (const std::string& line : signature.description) text += fmt::format("; {}\n", line);
  text += fmt::format(
      "; A workgroup has {} threads in waves of {}, and {} bytes of LDS; a unit holds {}.\n"
      "; A wave has {} SGPRs, {} VGPRs and {} AccVGPRs.\n;\n; Argument block (offset, bytes, name):\n",
      signature.threads, program.target->wave_size, signature.lds_bytes, resident, counts.sgprs, counts.vgprs,
      counts.agprs);
  for (const ArgumentField& field : signature.arguments)
    text += fmt::format(";   {:>4} {:>3}  {}\n", field.offset, field.bytes, field.name);
  return text +
         ";\n; Register map. A register is lent to other values while its own is not needed, so the comment after\n"
         "; each instruction names the operands there, in order, with _ for a constant or a temporary.\n" +
         register_map(program) + '\n';
}

/// Labels are local to one kernel's source, so they take its number when sources are joined.
void append_with_own_labels(std::string& code, std::string_view text, std::size_t number) {
  for (std::size_t at = 0; (at = text.find(kLabelStart)) != std::string_view::npos;
       text.remove_prefix(at + kLabelStart.size())) {
    code.append(text.substr(0, at)).append(fmt::format("{}{}_", kLabelStart, number));
  }
  code += text;
}

std::string descriptor(const Signature& signature, const RegisterCounts& counts, const Target& target) {
  return fmt::format(
      R"(.rodata
.p2align 6
.amdhsa_kernel {}
  .amdhsa_group_segment_fixed_size {}
  .amdhsa_kernarg_size {}
  .amdhsa_user_sgpr_count {}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  .amdhsa_next_free_sgpr {}
  .amdhsa_next_free_vgpr {}
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_float_denorm_mode_16_64 3
{}{}.end_amdhsa_kernel
)",
      signature.name, signature.lds_bytes, argument_bytes(signature), target.user_sgprs, counts.sgprs,
      counts.vector_total(target),
      target.has_unified_registers ? fmt::format("  .amdhsa_accum_offset {}\n", counts.first_agpr()) : "",
      target.wave_size == 32 ? "  .amdhsa_wavefront_size32 1\n" : "");
}

/// Neighbouring values as one, under the name of the first. A full list would be a tenth of a library.
std::vector<ArgumentField> with_values_joined(std::span<const ArgumentField> fields) {
  std::vector<ArgumentField> joined;
  for (const ArgumentField& field : fields) {
    if (joined.empty() || joined.back().is_pointer || field.is_pointer) {
      joined.push_back(field);
    } else {
      joined.back().bytes += field.bytes;
    }
  }
  return joined;
}

std::string metadata(const Signature& signature, const RegisterCounts& counts, const Target& target) {
  std::string text = fmt::format(R"(  - .name: {0}
    .symbol: {0}.kd
    .kernarg_segment_size: {1}
    .kernarg_segment_align: 8
    .group_segment_fixed_size: {2}
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: {3}
    .wavefront_size: {4}
    .sgpr_count: {5}
    .vgpr_count: {6}
    .agpr_count: {7}
    .args:
)",
                                 signature.name, argument_bytes(signature), signature.lds_bytes, signature.threads,
                                 target.wave_size, counts.sgprs, counts.vector_total(target), counts.agprs);
  for (const ArgumentField& field : with_values_joined(signature.arguments)) {
    // Tagged, because YAML would take the name `n` for a boolean.
    text +=
        fmt::format("      - {{.name: !str {}, .offset: {}, .size: {}, .value_kind: {}}}\n", field.name, field.offset,
                    field.bytes, field.is_pointer ? "global_buffer, .address_space: global" : "by_value");
  }
  return text;
}

}  // namespace

Planned<Source> compile(Program program, const Signature& signature) {
  const Target& target = *program.target;
  name_operands(program, signature.arguments);
  const Planned<RegisterCounts> counts = allocate_registers(program);
  if (!counts) return Rejection{counts.error()};
  const int resident =
      occupancy(target, signature.threads / target.wave_size, counts->vector_total(target), signature.lds_bytes);
  if (resident == 0) {
    return Rejection{
        fmt::format("its waves, of {} registers each, do not fit on one unit", counts->vector_total(target))};
  }
  pair_dual_issue(program);
  insert_waits(program);
  pad_hazards(program);

  std::string text(kCodeStart);
  text += header(program, signature, *counts, resident);
  text += fmt::format(".text\n.globl {0}\n.protected {0}\n.p2align 8\n.type {0},@function\n{0}:\n", signature.name);
  text += print_code(program);
  text += fmt::format(".size {0}, .-{0}\n\n", signature.name);
  text += descriptor(signature, *counts, target);
  text.append(kMetadataStart).append(metadata(signature, *counts, target)).append(kMetadataEnd);
  return Source{signature.name, std::move(text), resident};
}

std::string join_sources(std::span<const Source> sources, const Hardware& hardware) {
  std::string code(kCodeStart);
  std::string entries;
  for (const Source& source : sources) {
    std::string_view text = source.text;
    // A hand-edited source may have more text before and after these marks.
    if (text.starts_with(kCodeStart)) text.remove_prefix(kCodeStart.size());
    text = text.substr(0, text.rfind(kMetadataEnd));
    const std::size_t cut = text.rfind(kMetadataStart);
    if (cut == std::string_view::npos) {
      throw Error(ErrorKind::bad_input,
                  "the first four lines of its .amdgpu_metadata must stay as they were generated");
    }
    append_with_own_labels(code, text.substr(0, cut), static_cast<std::size_t>(&source - sources.data()));
    entries += text.substr(cut + kMetadataStart.size());
  }
  code.append(".text\n").append(target_for(hardware.family).code_padding);
  return fmt::format("{}{}{}amdhsa.target: amdgcn-amd-amdhsa--{}\n{}", code, kMetadataStart, entries, hardware.arch,
                     kMetadataEnd);
}

}  // namespace gemmsmith::amdgpu
