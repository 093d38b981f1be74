#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "emulator/processor.hpp"

namespace gemmsmith::emu {

/// LLVM's disassembler for one processor and wave size.
class Disassembler {
 public:
  Disassembler(const Processor& processor, int wave_size);
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  struct Line {
    std::string text;
    uint32_t bytes;
  };

  /// The instruction at the start of `code`. A word that is none comes back as a `.long`.
  Line first_of(std::span<const std::byte> code) const;

 private:
  void* context_;
};

}  // namespace gemmsmith::emu
