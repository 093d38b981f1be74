#include "tuner/library/own_kernels.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cctype>
#include <fstream>

#include "generator/config/limits.hpp"
#include "generator/config/text_reader.hpp"
#include "generator/kernel_record.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

constexpr std::string_view kOwnMark = "_own_";
/// The source follows the ELF image, where loaders do not look. So it goes wherever `merge` takes the code.
constexpr std::string_view kSourceMark{"\0gemmsmith-source\0", 18};

std::string read_source(const std::string& file, const std::string& location) {
  std::ifstream input(file, std::ios::binary);
  if (std::error_code ignored; !input || std::filesystem::is_directory(file, ignored)) {
    throw Error(ErrorKind::bad_input, "{}: cannot read the assembly file {}", location, file);
  }
  std::optional<std::string> text = config::TextReader(input, file).read_all(config::kMaxYamlBytes);
  if (!text) throw Error(ErrorKind::bad_input, "{}: {} is too large to be one kernel", location, file);
  return std::move(*text);
}

bool is_symbol_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

/// The symbol after AMDGPU's or PTX's directive for a kernel. The user may have renamed it.
std::string declared_entry_point(std::string_view source) {
  for (const std::string_view directive : {".amdhsa_kernel ", ".entry "}) {
    const std::size_t at = source.find(directive);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = config::trimmed(source.substr(at + directive.size()));
    const std::string symbol(rest.begin(), std::ranges::find_if_not(rest, is_symbol_letter));
    if (!symbol.empty()) return symbol;
  }
  throw Error(ErrorKind::bad_input, "it declares no kernel");
}

std::string with_symbol_renamed(std::string source, std::string_view from, std::string_view to) {
  for (std::size_t at = 1; (at = source.find(from, at)) != std::string::npos; ++at) {
    const bool is_whole = !is_symbol_letter(source[at - 1]) && !is_symbol_letter(source[at + from.size()]);
    if (is_whole) source.replace(at, from.size(), to);
  }
  return source;
}

Kernel recorded_kernel(const std::string& source, std::string_view arch) {
  std::optional<RecordedKernel> record;
  try {
    record = read_kernel_record(source);
  } catch (const Error& error) {
    throw Error(ErrorKind::bad_input, "its 'gemmsmith-kernel' lines cannot be used: {}", error.what());
  }
  if (!record) {
    throw Error(ErrorKind::bad_input,
                "it has no 'gemmsmith-kernel' lines: start from a GEMM kernel that 'generate --save-assembly' wrote");
  }
  if (record->arch != arch) throw Error(ErrorKind::bad_input, "it was written for {}", record->arch);
  return std::move(record->kernel);
}

Table assemble_own_kernel(const Backend& backend, const std::string& source) {
  const std::string_view arch = backend.hardware().arch, extension = backend.code_object_extension();
  Kernel kernel = recorded_kernel(source, arch);
  // The name follows the text, so no journal or library can mistake one edit for another.
  kernel.name = fmt::format("{}{}{:08x}", kernel.name.substr(0, kernel.name.rfind('_')), kOwnMark,
                            XXH32(source.data(), source.size(), 0));
  kernel.shared_entry_point.clear();

  Table table{std::string(arch), {kernel}};
  const Source renamed{kernel.name, with_symbol_renamed(source, declared_entry_point(source), kernel.name)};
  table.code_objects.push_back(make_code_object(
      arch, extension, backend.assemble({&renamed, 1}).append(kSourceMark).append(source), {kernel.name}));
  for (const std::string& name : kernel.helpers) {
    const Source helper = backend.emit_helper(name);
    table.code_objects.push_back(make_code_object(arch, extension, backend.assemble({&helper, 1}), {name}));
  }
  return table;
}

Planned<Table> checked_own_kernel(const Backend& backend, const std::string& source, const KernelCheck& check) {
  Table table;
  try {
    table = assemble_own_kernel(backend, source);
  } catch (const Error& error) {
    return Rejection{error.what()};
  }
  if (std::string fault = check(table); !fault.empty()) return Rejection{std::move(fault)};
  return table;
}

}  // namespace

OwnKernels assemble_own_kernels(const Backend& backend, const Config& config, const KernelCheck& check) {
  OwnKernels own;
  for (const ProblemGroup& group : config.groups) {
    const auto add = [&](const KernelRequest& request) {
      if (request.assembly.empty() || own.contains(request.assembly)) return;
      own.emplace(request.assembly, checked_own_kernel(backend, read_source(request.assembly, group.location), check));
    };
    std::ranges::for_each(group.requests, add);
    std::ranges::for_each(group.winners, add, &KnownWinner::request);
  }
  return own;
}

bool is_own_kernel(const Kernel& kernel) { return kernel.name.find(kOwnMark) != std::string::npos; }

std::optional<std::string_view> source_of(const Table& table, const Kernel& kernel) {
  for (const CodeObject& object : table.code_objects) {
    if (std::ranges::count(object.entry_points, kernel.name) == 0) continue;
    const std::size_t at = object.bytes.rfind(kSourceMark);
    if (at != std::string::npos) return std::string_view(object.bytes).substr(at + kSourceMark.size());
  }
  return std::nullopt;
}

}  // namespace gemmsmith
