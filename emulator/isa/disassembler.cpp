#include "emulator/isa/disassembler.hpp"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <array>
#include <cstring>
#include <mutex>

#include "emulator/fault.hpp"

namespace gemmsmith::emu {

Disassembler::Disassembler(const Processor& processor, int wave_size) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
  });
  // From gfx11 on, a 16-bit operand is half of a register, and without real-true16 LLVM would print v2.h as v130.
  const std::string features =
      fmt::format("+wavefrontsize{}{}", wave_size, processor.family >= Family::rdna3 ? ",+real-true16" : "");
  context_ = LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", std::string(processor.name).c_str(), features.c_str(),
                                         nullptr, 0, nullptr, nullptr);
  if (context_ == nullptr) fail<Fault::Kind::bad_code_object>("LLVM has no disassembler for {}", processor.name);
}

Disassembler::~Disassembler() { LLVMDisasmDispose(context_); }

Disassembler::Line Disassembler::first_of(std::span<const std::byte> code) const {
  std::array<char, 256> text;
  auto* bytes = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(code.data()));
  const size_t size = LLVMDisasmInstruction(context_, bytes, code.size(), 0, text.data(), text.size());
  if (size == 0) {
    uint32_t word = 0;
    std::memcpy(&word, bytes, std::min(code.size(), sizeof word));
    return {fmt::format(".long {:#010x}", word), sizeof word};
  }
  std::string line(text.data() + std::strspn(text.data(), " \t"));
  line.erase(line.find_last_not_of(' ') + 1);
  return {std::move(line), static_cast<uint32_t>(size)};
}

}  // namespace gemmsmith::emu
