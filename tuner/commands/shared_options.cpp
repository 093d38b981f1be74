#include "tuner/commands/shared_options.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "generator/config/words.hpp"
#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"
#include "runtime/library/catalog.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/cli/console.hpp"

namespace gemmsmith {
namespace {

constexpr std::string_view kUsualEmulatedArch = "gfx942";

/// Takes a number, which may have either sign, off the front of the text.
std::optional<double> take_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return status == std::errc{} ? std::optional(value) : std::nullopt;
}

std::optional<Scalar> read_complex(std::string_view text) {
  const std::optional<double> first = take_number(text);
  if (!first) return std::nullopt;
  if (text.empty()) return Scalar{*first};
  if (text == "i" || text == "j") return Scalar{0, *first};
  const bool is_pair = text.starts_with(',');
  if (is_pair) text.remove_prefix(1);
  const std::optional<double> second = take_number(text);
  if (!second || (is_pair ? !text.empty() : text != "i" && text != "j")) return std::nullopt;
  return Scalar{*first, *second};
}

void set_layout(MatrixLayout& layout, const ProblemOptions::Matrix& given, std::int64_t columns) {
  layout.ld = given.ld.value_or(layout.ld);
  // An impossible ld is for `check` to report, and must not overflow first.
  layout.stride = given.stride.value_or(std::clamp<std::int64_t>(layout.ld, 0, kMaxExtent) * columns);
  if (!given.alignment) return;
  if (*given.alignment < 1 || !std::has_single_bit(static_cast<std::uint64_t>(*given.alignment))) {
    throw Error(ErrorKind::bad_input, "an alignment is {}, but must be a power of two", *given.alignment);
  }
  layout.alignment = static_cast<int>(std::min<std::int64_t>(*given.alignment, kBestAlignment));
}

std::string flag_of(const SettingInfo& setting) {
  std::string flag = fmt::format("--{}", setting.key);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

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

std::vector<Option> ProblemOptions::options(const std::vector<Option>& more) {
  std::vector<Option> all{
      {"--types T", &types, "The input type, or input:output, such as bf16, f16:f32 or f8:bf16", Presence::required},
      {"--trans XY", &trans, "N, T or C (conjugate transpose) for each of A and B (default: NN)"},
      {"-m M", &m, "Rows of op(A) and D, all column-major", Presence::required},
      {"-n N", &n, "Columns of op(B) and D", Presence::required},
      {"-k K", &k, "The length of the sums", Presence::required},
      {"--batch N", &batch, "Matrices in a strided batch (default: 1)"},
      {"--lda N", &a.ld, "A's leading dimension (default: its rows)"},
      {"--ldb N", &b.ld, "B's"},
      {"--ldc N", &c.ld, "C's"},
      {"--ldd N", &d.ld, "D's (default: C's)"},
      {"--stride-a N", &a.stride, "Elements between A's matrices (default: packed)"},
      {"--stride-b N", &b.stride, "Between B's"},
      {"--stride-c N", &c.stride, "Between C's"},
      {"--stride-d N", &d.stride, "Between D's"},
      {"--alpha X", &alpha, "Such as 1.5, or 1.5-2i for a complex type (default: 1)"},
      {"--beta X", &beta, "Likewise (default: 0)"},
      {"--alignment-a BYTES", &a.alignment, "A power of two that A's address is a multiple of (default: 256)"},
      {"--alignment-b BYTES", &b.alignment, "B's"},
      {"--alignment-c BYTES", &c.alignment, "C's"},
      {"--alignment-d BYTES", &d.alignment, "D's (default: C's)"},
      {"--workspace BYTES", &workspace, "The most workspace that the kernel may use (default: no limit)"},
  };
  for (const SettingInfo& setting : kSettings) {
    const auto index = static_cast<std::size_t>(setting.setting);
    if (setting.is_switch()) {
      all.push_back({flag_of(setting), &switches[index], fmt::format("As '{}: true' in a config", setting.key)});
    } else {
      all.push_back({flag_of(setting) + " WORD", &words[index], "One of " + config::joined(setting.words)});
    }
  }
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

Problem ProblemOptions::problem(const Hardware& hardware) const {
  if (trans.size() != 2 || trans.find_first_not_of("NTCntc") != std::string::npos) {
    throw Error(ErrorKind::bad_input, "--trans is '{}', but must be two of N, T and C, such as TN", trans);
  }
  const auto is = [&](std::size_t operand, char letter) { return std::toupper(trans[operand]) == letter; };
  const ProblemType type{parse_gemm_types(types, hardware.fp8_encoding()), !is(0, 'N'), !is(1, 'N')};
  Problem problem = packed_problem(type, m, n, k, batch);
  for (const SettingInfo& setting : kSettings) {
    const auto index = static_cast<std::size_t>(setting.setting);
    const bool has_word = !words[index].empty();
    setting.set(problem, has_word          ? config::choose(flag_of(setting), words[index], setting.words)
                         : switches[index] ? 1
                                           : 0);
  }
  problem.conjugate_a = (problem.conjugate_a || is(0, 'C')) && is_complex(type.types.a);
  problem.conjugate_b = (problem.conjugate_b || is(1, 'C')) && is_complex(type.types.b);
  problem.reads_c |= !parse_scalar("--beta", beta, type.types.compute()).is_known_zero();
  set_layout(problem.a, a, problem.columns_a());
  set_layout(problem.b, b, problem.columns_b());
  set_layout(problem.c, c, n);
  problem.d.ld = problem.c.ld;
  problem.d.alignment = problem.c.alignment;
  set_layout(problem.d, d, n);
  check(problem);
  return problem;
}

std::size_t ProblemOptions::workspace_limit() const {
  if (workspace.value_or(0) < 0)
    throw Error(ErrorKind::bad_input, "--workspace is {}, but must not be negative", *workspace);
  return workspace ? static_cast<std::size_t>(*workspace) : kAnyWorkspace;
}

Scalar parse_scalar(std::string_view option, std::string_view text, DataType compute) {
  const std::optional<Scalar> scalar = read_complex(text);
  if (!scalar || (!is_complex(compute) && text.find_first_of("ij,") != std::string_view::npos)) {
    throw Error(ErrorKind::bad_input, "{} is '{}', but must be a finite {} number", option, text,
                is_complex(compute) ? "complex" : "real");
  }
  const auto [lowest, highest] = finite_range(compute);
  for (const double part : {scalar->real, scalar->imaginary}) {
    if (part >= lowest && part <= highest && (!is_integer(compute) || part == std::round(part))) continue;
    throw Error(ErrorKind::bad_input, "{} is '{}', which the compute type, {}, cannot hold", option, text,
                name(compute));
  }
  return *scalar;
}

}  // namespace gemmsmith
