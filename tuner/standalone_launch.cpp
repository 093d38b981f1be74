#include "tuner/standalone_launch.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>

#include "generator/files.hpp"
#include "logic/base/error.hpp"
#include "tuner/cli/json.hpp"

namespace gemmsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDescription = "launch.json";

std::uint32_t as_count(const Json& number) {
  if (!number.is_number_unsigned() || number > UINT32_MAX)
    throw Error(ErrorKind::bad_input, "{} is not a count", number.dump());
  return number;
}

std::array<std::uint32_t, 3> as_extent(const Json& list) {
  if (!list.is_array() || list.size() != 3)
    throw Error(ErrorKind::bad_input, "{} is not a list of x, y and z", list.dump());
  return {as_count(list[0]), as_count(list[1]), as_count(list[2])};
}

/// Turns each pointer's distance into its allocation back into an address.
void place_buffers(const Json& buffers, const fs::path& folder, StandaloneLaunch& launch) {
  std::map<std::string, DeviceAddress> starts;
  for (const Json& buffer : buffers) {
    const std::string file = buffer.at("before");
    const std::size_t offset = as_count(buffer.at("offset"));
    if (offset + sizeof(DeviceAddress) > launch.arguments.size())
      throw Error(ErrorKind::bad_input, "the pointer at offset {} lies past the end of kernarg.bin", offset);
    if (!starts.contains(file)) starts[file] = launch.memory.map_file(folder / file);
    DeviceAddress pointer = 0;
    std::memcpy(&pointer, &launch.arguments[offset], sizeof pointer);
    pointer += starts[file];
    std::memcpy(&launch.arguments[offset], &pointer, sizeof pointer);
  }
}

}  // namespace

DeviceAddress ModelMemory::map(std::size_t bytes, int descriptor) {
  const std::size_t length = std::max<std::size_t>(bytes, 1);
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_NORESERVE | (descriptor < 0 ? MAP_ANONYMOUS : 0), descriptor, 0);
  if (start == MAP_FAILED) throw Error(ErrorKind::environment, "cannot map {} bytes: {}", bytes, std::strerror(errno));
  mappings_.emplace_back(start, [length](void* mapping) { munmap(mapping, length); });
  allocations_.emplace_back(static_cast<std::byte*>(start), bytes);
  return reinterpret_cast<DeviceAddress>(start);
}

DeviceAddress ModelMemory::allocate_zeros(std::size_t bytes) { return map(bytes, -1); }

DeviceAddress ModelMemory::map_file(const fs::path& file) {
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(fs::is_regular_file(file) ? std::fopen(file.c_str(), "rb")
                                                                                     : nullptr);
  if (!stream) throw Error(ErrorKind::bad_input, "cannot read {}", file.string());
  return map(fs::file_size(file), fileno(stream.get()));
}

bool is_recording(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / kDescription, unreadable);
}

std::vector<fs::path> recordings_in(const fs::path& folder) {
  if (is_recording(folder)) return {folder};
  std::vector<fs::path> recordings;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (is_recording(entry.path())) recordings.push_back(entry.path());
  }
  std::ranges::sort(recordings);
  return recordings;
}

StandaloneLaunch read_recording(const fs::path& folder) {
  const auto damaged = [&](const std::exception& cause) {
    return Error(ErrorKind::bad_input, "the recording {} is damaged: {}", folder.string(), cause.what());
  };
  try {
    const Json description = Json::parse(read_file(folder / kDescription));
    StandaloneLaunch launch{.code_object = read_file(folder / "code.hsaco"),
                            .kernel = description.at("kernel"),
                            .grid = as_extent(description.at("grid")),
                            .block = as_extent(description.at("block")),
                            .dynamic_lds_bytes = as_count(description.value("dynamic_lds", Json(0U))),
                            .arguments = read_file(folder / "kernarg.bin")};
    place_buffers(description.at("buffers"), folder, launch);
    return launch;
  } catch (const Json::exception& cause) {
    throw damaged(cause);
  } catch (const Error& cause) {
    throw damaged(cause);
  }
}

}  // namespace gemmsmith
