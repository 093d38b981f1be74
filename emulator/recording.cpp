#include "emulator/recording.hpp"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

#include "emulator/fault.hpp"
#include "emulator/machine/dispatch.hpp"

namespace gemmsmith::emu {
namespace {

namespace fs = std::filesystem;

/// Creating the folder claims its number, against other processes too.
fs::path claim_folder(const fs::path& directory) {
  static std::mutex mutex;
  static fs::path& last_directory = *new fs::path;
  static u64 next = 0;
  const std::scoped_lock lock(mutex);
  if (std::exchange(last_directory, directory) != directory) next = 0;
  fs::create_directories(directory);
  fs::path folder;
  do {
    folder = directory / fmt::format("{:06}", next++);
  } while (!fs::create_directory(folder));
  return folder;
}

void save(const fs::path& file, std::span<const std::byte> bytes) {
  std::ofstream out(file, std::ios::binary);
  out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  out.close();
  if (!out) throw fs::filesystem_error("cannot record the launch", file, std::make_error_code(std::errc::io_error));
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    quoted += code < ' ' || letter == '"' || letter == '\\' ? fmt::format("\\u{:04x}", code) : std::string(1, letter);
  }
  return quoted + '"';
}

std::string json_list(const Extent& extent) { return fmt::format("[{}, {}, {}]", extent[0], extent[1], extent[2]); }

/// Compiled kernels also take pointers inside structures, which the metadata does not describe.
std::vector<size_t> possible_pointers(const Metadata& metadata) {
  std::vector<size_t> offsets;
  for (const Argument& argument : metadata.arguments) {
    if (argument.is_hidden()) continue;
    const size_t end = std::min(argument.offset + argument.size, metadata.kernarg_bytes);
    for (size_t offset = argument.offset; offset + sizeof(u64) <= end; offset += sizeof(u32)) offsets.push_back(offset);
  }
  return offsets;
}

class Recording {
 public:
  Recording(const Program& program, const Launch& launch, const DeviceMemory& memory, fs::path folder)
      : folder_(std::move(folder)) {
    const Dispatch dispatch(program, launch);
    const auto* segment = reinterpret_cast<const std::byte*>(dispatch.arguments_address());
    std::vector<std::byte> arguments(segment, segment + program.kernel().metadata.kernarg_bytes);
    std::string buffers;
    for (const size_t offset : possible_pointers(program.kernel().metadata)) {
      const std::optional<size_t> index = make_relative(&arguments[offset], memory);
      if (!index) continue;
      buffers += fmt::format(R"({}{{"offset": {}, "before": "{}", "after": "{}"}})", buffers.empty() ? "\n  " : ",\n  ",
                             offset, file_name(*index, "before"), file_name(*index, "after"));
    }
    const std::string description = fmt::format(
        "{{\"arch\": \"{}\", \"kernel\": {}, \"grid\": {}, \"block\": {}, {}\"buffers\": [{}]}}\n",
        program.object().processor->name, json_string(program.kernel().name), json_list(launch.grid),
        json_list(launch.block),
        launch.dynamic_lds_bytes == 0 ? "" : fmt::format("\"dynamic_lds\": {}, ", launch.dynamic_lds_bytes), buffers);
    save(folder_ / "code.hsaco", program.object().file);
    save(folder_ / "kernarg.bin", arguments);
    save(folder_ / "launch.json", std::as_bytes(std::span(description)));
  }

  /// Larger allocations than `most_bytes` are saved as zeros, which take no room on disk.
  void save_allocations(std::string_view moment, size_t most_bytes = SIZE_MAX) const {
    for (size_t index = 0; index < allocations_.size(); ++index) {
      const Allocation& allocation = *allocations_[index];
      const fs::path file = folder_ / file_name(index, moment);
      save(file, {allocation.data(), allocation.size() <= most_bytes ? allocation.size() : 0});
      fs::resize_file(file, allocation.size());
    }
  }

 private:
  static std::string file_name(size_t index, std::string_view moment) {
    return fmt::format("buffer{}.{}.bin", index, moment);
  }

  /// Replaces an address by the distance into its allocation, and returns that allocation's number.
  std::optional<size_t> make_relative(std::byte* pointer, const DeviceMemory& memory) {
    u64 address = 0;
    std::memcpy(&address, pointer, sizeof address);
    const std::shared_ptr<Allocation> allocation = memory.nearest(address);
    if (allocation == nullptr || !allocation->contains(address, 0)) return std::nullopt;
    const u64 distance = address - allocation->address();
    std::memcpy(pointer, &distance, sizeof distance);
    const auto index = static_cast<size_t>(std::ranges::find(allocations_, allocation) - allocations_.begin());
    if (index == allocations_.size()) allocations_.push_back(allocation);
    return index;
  }

  fs::path folder_;
  std::vector<std::shared_ptr<Allocation>> allocations_;
};

}  // namespace

void run_and_record(const Program& program, const Launch& launch, const DeviceMemory& memory,
                    const fs::path& directory) {
  validate(program, launch);
  const Recording recording(program, launch, memory, claim_folder(directory));
  if (const char* dry = std::getenv("GEMMSMITH_EMU_DRY_RUN"); dry != nullptr && std::string_view(dry) == "1") {
    // Tables of sizes, pointers and flags, which steer a kernel, are smaller than this.
    constexpr size_t kMostKept = size_t{1} << 20;
    for (const char* moment : {"before", "after"}) recording.save_allocations(moment, kMostKept);
    return;
  }
  recording.save_allocations("before");
  try {
    run(program, launch, memory);
  } catch (const Fault&) {
    recording.save_allocations("after");
    throw;
  }
  recording.save_allocations("after");
}

}  // namespace gemmsmith::emu
