#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "emulator/timing/interface.hpp"
#include "logic/gemm/problem.hpp"

namespace gemmsmith {

/// Host memory that stands in for a device's. It takes up room only as it is touched.
class ModelMemory {
 public:
  DeviceAddress allocate_zeros(std::size_t bytes);
  /// Writes to it do not reach the file.
  DeviceAddress map_file(const std::filesystem::path& file);

  std::span<const std::span<std::byte>> allocations() const { return allocations_; }

 private:
  DeviceAddress map(std::size_t bytes, int descriptor);

  std::vector<std::span<std::byte>> allocations_;
  std::vector<std::shared_ptr<void>> mappings_;
};

/// One launch of anybody's AMDGPU kernel, with all that the timing model needs of it.
struct StandaloneLaunch {
  std::string code_object;
  std::string kernel;
  std::array<std::uint32_t, 3> grid{1, 1, 1};
  std::array<std::uint32_t, 3> block{1, 1, 1};
  std::uint32_t dynamic_lds_bytes = 0;
  std::string arguments;
  ModelMemory memory;
  int units = 0;

  emu::timing::LaunchRequest request() const {
    return {code_object, kernel, grid, block, dynamic_lds_bytes, arguments, memory.allocations(), units};
  }
};

/// Whether it is the folder of one launch that GEMMSMITH_EMU_RECORD saved.
bool is_recording(const std::filesystem::path& folder);

/// The folder itself if it is a recording, and otherwise the recordings in it, in the order of their launches.
std::vector<std::filesystem::path> recordings_in(const std::filesystem::path& folder);

StandaloneLaunch read_recording(const std::filesystem::path& folder);

}  // namespace gemmsmith
