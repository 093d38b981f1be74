#include "tuner/commands/shared_options.hpp"

#include <sched.h>

#include <algorithm>

#include "generator/config/words.hpp"
#include "logic/base/error.hpp"
#include "runtime/library/catalog.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/cli/console.hpp"

namespace gemmsmith {
namespace {

constexpr std::string_view kUsualEmulatedArch = "gfx942";

}  // namespace

Option json_option(bool& json) { return {"--json", &json, "Print the result as JSON"}; }

Option device_option(std::string& device) {
  return {"--device D", &device, "hip:0, cuda:0 or emu:gfx942 (default: GEMMSMITH_DEVICE, else the first GPU)"};
}

Option library_option(std::filesystem::path& library) {
  return {"--library DIR", &library, "The library (default: GEMMSMITH_LIBRARY, else the shipped one)"};
}

CsvMeaning CsvOptions::meaning(const Hardware& hardware) const {
  return {types.empty() ? std::nullopt : std::optional(parse_gemm_types(types, hardware.fp8_encoding())), linear};
}

Option csv_types_option(CsvOptions& csv) {
  return {"--types T", &csv.types, "The types of a CSV that has no column for them (default: f16)"};
}

Option linear_option(CsvOptions& csv) {
  return {"--linear", &csv.linear, "A CSV's M, N and K are a linear layer's tokens, outputs and inputs"};
}

Option jobs_option(int& jobs) { return {"-j,--jobs N", &jobs, "Kernels to build at once (default: one per core)"}; }

Option output_folder_option(std::filesystem::path& folder, Presence presence) {
  return {"-o,--output DIR", &folder, "The folder that receives the library", presence};
}

int job_count(int jobs) {
  constexpr int kMostJobs = 1024;
  if (jobs < 0 || jobs > kMostJobs) {
    throw Error(ErrorKind::bad_input, "--jobs is {}, but must be from 1 to {}", jobs, kMostJobs);
  }
  cpu_set_t allowed;  // under a batch scheduler, fewer than the machine has
  if (jobs > 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::max(jobs, 1);
  return CPU_COUNT(&allowed);
}

std::filesystem::path library_folder(const std::filesystem::path& option) {
  return option.empty() ? default_library_folder() : option;
}

std::string device_id(const std::string& option, const std::filesystem::path& library) {
  if (std::string id = option.empty() ? default_device_id() : option; !id.empty()) return id;
  std::vector<std::string> archs = library.empty() ? std::vector<std::string>{} : library_architectures(library);
  std::erase_if(archs, [](const std::string& arch) { return !arch.starts_with("gfx"); });
  const bool usual = archs.empty() || std::ranges::find(archs, kUsualEmulatedArch) != archs.end();
  std::string id = fmt::format("emu:{}", usual ? kUsualEmulatedArch : archs.front());
  note(fmt::format("No GPU found: using the emulator ({}).", id));
  return id;
}

std::shared_ptr<const Library> open_library(const std::shared_ptr<Device>& device, const std::filesystem::path& option,
                                            const Problem& problem) {
  const auto catalog = std::make_shared<const Catalog>(device, library_folder(option));
  return {catalog, &catalog->library_for(problem)};
}

Config load_config(const std::filesystem::path& file, const Backend& backend, const CsvOptions& csv) {
  const Progress progress("Reading " + file.string());
  Config config = read_config(file, backend.hardware(), backend.supported_types(), csv.meaning(backend.hardware()));
  for (const std::string& line : config.notes) note(line);
  if (config.groups.empty()) {
    throw Error(ErrorKind::bad_input, "{} has no problems for {}", file.string(), backend.hardware().arch);
  }
  return config;
}

}  // namespace gemmsmith
