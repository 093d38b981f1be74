#pragma once

#include <vector>

#include "emulator/launch.hpp"
#include "emulator/machine/memory_view.hpp"

namespace gemmsmith::emu {

/// What HIP's runtime prepares for a launch: the argument segment and the dispatch packet.
class Dispatch {
 public:
  /// The launch must be valid.
  Dispatch(const Program& program, const Launch& launch);
  Dispatch(const Dispatch&) = delete;
  Dispatch& operator=(const Dispatch&) = delete;

  const Program& program() const { return program_; }
  const Launch& launch() const { return launch_; }
  u64 workgroup_count() const { return launch_.workgroup_count(); }
  u32 lds_bytes() const { return program_.kernel().descriptor.lds_bytes + launch_.dynamic_lds_bytes; }

  u64 arguments_address() const { return reinterpret_cast<u64>(arguments_.data()); }
  u64 packet_address() const { return reinterpret_cast<u64>(packet_.data()); }
  u64 image_address() const { return reinterpret_cast<u64>(program_.object().image.data()); }
  std::array<MemoryView::Region, 3> constants() const;

  /// For a dword of the argument segment, the bits that the metadata gave the runtime no reason to fill; else zero.
  u32 undefined_bits(u64 address) const;

  /// The packed x, y and z of each work-item, padded to whole waves.
  const u32* work_item_ids() const { return work_item_ids_.data(); }

 private:
  void fill_hidden(const Argument& argument);
  void fill(const Argument& argument, const void* value);

  const Program& program_;
  const Launch& launch_;
  std::vector<std::byte> arguments_;
  std::vector<u8> unfilled_;  // 0xff for each such byte of `arguments_`.
  std::array<u32, 16> packet_{};
  std::array<u32, 1024> work_item_ids_;
};

}  // namespace gemmsmith::emu
