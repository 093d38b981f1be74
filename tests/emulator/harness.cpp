#include "tests/emulator/harness.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "emulator/emulator.h"
#include "tests/support/files.hpp"

namespace gemmsmith::emu::testing {
namespace {

constexpr std::string_view kKernel = R"(
.text
.globl {name}
.p2align 8
.type {name},@function
{name}:
  s_load_dwordx4 s[4:7], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  drain
  s_mov_b64 s[8:9], s[4:5]
  s_mov_b64 s[12:13], s[6:7]
  s_mov_b32 s10, {range}
  s_mov_b32 s14, {range}
  s_mov_b32 s11, {format}
  s_mov_b32 s15, {format}
  {body}
  s_endpgm
.size {name}, .-{name}
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 16
  .amdhsa_group_segment_fixed_size {lds}
  .amdhsa_next_free_sgpr 40
  {registers}
  {directives}
.end_amdhsa_kernel
)";

constexpr std::string_view kMetadata = R"(
  - .name: {name}
    .symbol: {name}.kd
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: {lds}
    .private_segment_fixed_size: 0
    .wavefront_size: {lanes}
    .sgpr_count: 40
    .vgpr_count: 64
    .max_flat_workgroup_size: 256
    .args:
      - {{.name: in, .offset: 0, .size: 8, .value_kind: global_buffer}}
      - {{.name: out, .offset: 8, .size: 8, .value_kind: global_buffer}})";

std::string macros(const std::string& target) {
  const bool is_gfx12 = target.starts_with("gfx12");
  return fmt::format(".macro drain\n{}\n.endm\n.macro meet\n{}\n.endm\n",
                     is_gfx12 ? "s_wait_loadcnt_dscnt 0\ns_wait_kmcnt 0" : "s_waitcnt 0",
                     is_gfx12 ? "s_barrier_signal -1\ns_barrier_wait -1" : "s_barrier");
}

void check(hipError_t status) {
  if (status != hipSuccess)
    throw std::runtime_error(fmt::format("{}: {}", hipGetErrorName(status), gemmsmith_emu_last_fault()));
}

}  // namespace

std::string run_llvm(const std::string& command, const std::string& input) {
  const test::ScratchDir folder;
  const std::string line =
      fmt::format("{} '{}' -o '{}'", command, folder.write("input", input).string(), (folder / "output").string());
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own.
  if (std::system(line.c_str()) != 0) throw std::runtime_error("failed: " + line);
  return test::read_text(folder / "output");
}

std::string link(const std::string& target, const std::string& assembly) {
  const size_t colon = target.find(':');
  const std::string feature =
      colon == std::string::npos ? "" : target.back() + target.substr(colon + 1, target.size() - colon - 2);
  const std::string assemble = fmt::format("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={} -mattr={} -filetype=obj",
                                           target.substr(0, colon), feature);
  return run_llvm("ld.lld-22 -shared", run_llvm(assemble, assembly));
}

std::string compile(const std::string& target, const std::string& file, const std::string& flags) {
  const std::string assembly = run_llvm(
      fmt::format("clang-22 --target=amdgcn-amd-amdhsa -mcpu={} -mcode-object-version=5 -nogpulib -O2 -S {} -x c",
                  target, flags),
      test::read_text(test::source_dir() / "tests/emulator/kernels" / file));
  // LLVM waits for gfx10.1's memory instructions before a write of EXEC only if that names EXEC. The emulator asks for
  // the wait before any.
  return target == "gfx1010"
             ? replaced(assembly, "s_and_saveexec", "s_waitcnt_depctr depctr_vm_vsrc(0)\ns_and_saveexec")
             : assembly;
}

std::string assembly_for(const std::string& target, const std::vector<Snippet>& snippets) {
  const bool cdna = is_cdna_target(target);
  std::string code = ".amdhsa_code_object_version 5\n" + macros(target);
  std::string metadata = ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:";
  for (size_t index = 0; index < snippets.size(); ++index) {
    const Snippet& snippet = snippets[index];
    const std::string name = fmt::format("k{}", index);
    const char* registers = is_cdna2_or_later(target) ? ".amdhsa_next_free_vgpr 128\n.amdhsa_accum_offset 64"
                            : cdna                    ? ".amdhsa_next_free_vgpr 64"
                                                      : ".amdhsa_next_free_vgpr 64\n.amdhsa_wavefront_size32 1";
    code += fmt::format(fmt::runtime(kKernel), fmt::arg("name", name), fmt::arg("range", snippet.range),
                        fmt::arg("format", cdna ? 0x20000 : 0x31004000),
                        fmt::arg("body", replaced(snippet.body, ";", "\n")), fmt::arg("lds", snippet.lds_bytes),
                        fmt::arg("registers", registers), fmt::arg("directives", snippet.directives));
    metadata += fmt::format(fmt::runtime(kMetadata), fmt::arg("name", name), fmt::arg("lds", snippet.lds_bytes),
                            fmt::arg("lanes", wave_size(target)));
  }
  return code + metadata + "\n...\n.end_amdgpu_metadata\n";
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

Words counting(size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

Module::Module(const std::string& target, const std::string& code_object) : lanes_(wave_size(target)) {
  check(hipSetDevice(gemmsmith_emu_device(target.c_str())));
  check(hipModuleLoadData(&module_, code_object.data()));
}

Module::~Module() { (void)hipModuleUnload(module_); }

hipFunction_t Module::function(const std::string& name) const {
  hipFunction_t handle = nullptr;
  check(hipModuleGetFunction(&handle, module_, name.c_str()));
  return handle;
}

std::string Module::launch(const std::string& name, dim3 grid, dim3 block, std::vector<uint64_t> arguments,
                           hipStream_t stream) const {
  std::vector<void*> places(arguments.size());
  for (size_t index = 0; index < places.size(); ++index) places[index] = &arguments[index];
  const hipError_t status = hipModuleLaunchKernel(function(name), grid.x, grid.y, grid.z, block.x, block.y, block.z, 0,
                                                  stream, places.data(), nullptr);
  return status == hipSuccess ? "" : fmt::format("{}: {}", hipGetErrorName(status), gemmsmith_emu_last_fault());
}

Module::Outcome Module::run(size_t index, const Words& in, int waves) const {
  const DeviceArray<uint32_t> input(in);
  const DeviceArray<uint32_t> output(Words(in.size()));

  std::string report = launch(fmt::format("k{}", index), 1, waves * lanes_, {input.address(), output.address()});
  return {std::move(report), output.read()};
}

}  // namespace gemmsmith::emu::testing
