#include "tuner/inspection.hpp"

#include <algorithm>
#include <deque>
#include <fstream>
#include <iterator>
#include <sstream>

#include "logic/amdgpu/arguments.hpp"
#include "logic/base/error.hpp"
#include "runtime/devices/hip/api.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/timing_model.hpp"
#include "tuner/verify/parallel.hpp"

namespace gemmsmith {
namespace {

namespace fs = std::filesystem;

const CodeObject* find_code_object(const Table& table, const fs::path& file) {
  const auto found = std::ranges::find(table.code_objects, file.filename().string(), &CodeObject::file);
  return found == table.code_objects.end() ? nullptr : &*found;
}

/// What it takes to launch one of our GEMM kernels is in its name and its metadata. Empty for other names.
std::optional<Kernel> gemm_named(const std::string& name, const emu::timing::KernelResources& resources) {
  const std::size_t tile_end = name.rfind('_');
  const std::size_t tile_begin = name.rfind('_', tile_end - 1) + 1;
  Tile tile;
  char by = 0;
  std::istringstream(name.substr(tile_begin)) >> tile.m >> by >> tile.n >> by >> tile.k;
  if (std::min({tile.m, tile.n, tile.k}) < 1 || std::max({tile.m, tile.n, tile.k}) > 1024) return std::nullopt;
  // Two 8-bit inputs are spelled like an 8-bit input and output. The wider D has room for either.
  std::optional<Kernel> found;
  for (const GemmTypes& types : all_gemm_types()) {
    for (const int transposed : {0, 1, 2, 3}) {
      const ProblemType type{types, transposed / 2 != 0, transposed % 2 != 0};
      if (!kernel_name(type, tile, {}, "").starts_with(name.substr(0, tile_end + 1))) continue;
      if (found && size_of(found->type.types.d) >= size_of(types.d)) continue;
      found = Kernel{.name = name, .type = type, .tile = tile, .threads = resources.threads};
      found->declares.argument_version = resources.argument_bytes > amdgpu::kVersion1ArgumentBytes ? 2 : 1;
    }
  }
  return found;
}

class Inspector {
 public:
  explicit Inspector(const InspectionFilter& filter) : filter_(filter) {}

  void add_library(const fs::path& folder, std::string_view arch) {
    if (!filter_.wants_arch(arch)) return;
    const Table table = read_table(folder, arch);
    Inspection& inspection = inspections_.emplace_back(table.arch);
    for (const CodeObject& object : table.code_objects) add_listed_object(folder, table, object);
    std::ranges::copy_if(table.tuned, std::back_inserter(inspection.tuned),
                         [&](const TunedEntry& entry) { return filter_.wants_name(entry.kernel); });
  }

  /// A table beside the file knows more of its kernels than their names tell, and can check its contents.
  void add_code_object(const fs::path& file) {
    const fs::path folder = fs::absolute(file).parent_path();
    for (const std::string& arch : library_architectures(folder)) {
      if (!file.filename().string().starts_with(arch)) continue;
      const Table table = read_table(folder, arch);
      if (const CodeObject* object = find_code_object(table, file)) {
        if (!filter_.wants_arch(arch)) return;
        inspections_.emplace_back(arch);
        return add_listed_object(folder, table, *object);
      }
    }
    add_lone_object(file);
  }

  std::vector<Inspection> finish() && {
    if (filter_.name_part.empty() && to_model_.size() > filter_.most_modelled) {
      note(fmt::format("{} kernels would take long to model; choose some with --kernel to see their main loops",
                       to_model_.size()));
      to_model_.clear();
    }
    verification::parallel_for(std::ssize(to_model_), [&](std::int64_t index) {
      const Modelling& job = to_model_[static_cast<std::size_t>(index)];
      Inspection& inspection = inspections_[job.inspection];
      InspectedKernel& kernel = inspection.kernels[job.kernel];
      try {
        kernel.timing = model_kernel(*kernel.gemm, hardware_for(inspection.arch), job.code_object);
      } catch (const Error& fault) {
        note(fault.what());  // a faulty kernel is all the more worth listing
      }
    });
    for (Inspection& inspection : inspections_) std::ranges::sort(inspection.kernels, {}, &InspectedKernel::name);
    return std::move(inspections_);
  }

 private:
  struct Modelling {
    std::size_t inspection;
    std::size_t kernel;
    std::string_view code_object;
  };

  void add_listed_object(const fs::path& folder, const Table& table, const CodeObject& object) {
    std::vector<InspectedKernel> kernels;
    for (const std::string& entry_point : object.entry_points) {
      const std::size_t before = kernels.size();
      for (const Kernel& gemm : table.kernels) {
        if (gemm.entry_point() == entry_point) kernels.push_back({gemm.name, object.file, gemm});
      }
      if (kernels.size() == before) kernels.push_back({entry_point, object.file});
    }
    std::erase_if(kernels, [&](const InspectedKernel& kernel) { return !filter_.wants_name(kernel.name); });
    if (kernels.empty()) return;

    const std::string& bytes = code_objects_.emplace_back(read_code_object(folder, object));
    if (hardware_for(table.arch).vendor() == Vendor::amd && hip::has_emulator()) {
      const CodeObjectSummary summary = summarize_code_object(bytes);
      for (InspectedKernel& kernel : kernels) {
        const std::string& entry_point = kernel.gemm ? kernel.gemm->entry_point() : kernel.name;
        const auto found = std::ranges::find(summary.entry_points, entry_point, &CodeObjectSummary::EntryPoint::name);
        if (found != summary.entry_points.end()) kernel.resources = found->resources;
      }
    }
    for (InspectedKernel& kernel : kernels) add_kernel(std::move(kernel), bytes);
  }

  void add_lone_object(const fs::path& file) {
    std::ifstream stream(file, std::ios::binary);
    if (!stream) throw Error(ErrorKind::bad_input, "cannot read {}", file.string());
    const std::string& bytes =
        code_objects_.emplace_back(std::istreambuf_iterator(stream), std::istreambuf_iterator<char>());
    CodeObjectSummary summary;
    try {
      summary = summarize_code_object(bytes);
    } catch (const Error& error) {
      throw Error(error.kind(), "{}: {}", file.string(), error.what());
    }
    if (!filter_.wants_arch(summary.arch)) return;
    inspections_.emplace_back(summary.arch);
    for (const auto& [name, resources] : summary.entry_points) {
      if (filter_.wants_name(name))
        add_kernel({name, file.filename().string(), gemm_named(name, resources), resources}, bytes);
    }
  }

  void add_kernel(InspectedKernel kernel, std::string_view code_object) {
    std::vector<InspectedKernel>& kernels = inspections_.back().kernels;
    if (kernel.gemm && kernel.resources) to_model_.push_back({inspections_.size() - 1, kernels.size(), code_object});
    kernels.push_back(std::move(kernel));
  }

  const InspectionFilter& filter_;
  std::vector<Inspection> inspections_;
  std::deque<std::string> code_objects_;
  std::vector<Modelling> to_model_;
};

}  // namespace

std::vector<Inspection> inspect(const fs::path& path, const InspectionFilter& filter) {
  Inspector inspector(filter);
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) {
    const std::vector<std::string> architectures = library_architectures(path);
    if (architectures.empty()) throw Error(ErrorKind::bad_input, "{} holds no library: it has no table", path.string());
    for (const std::string& arch : architectures) inspector.add_library(path, arch);
  } else if (!fs::is_regular_file(path, unreadable)) {
    throw Error(ErrorKind::bad_input, "there is no file or folder {}", path.string());
  } else if (path.extension() == ".table") {
    inspector.add_library(fs::absolute(path).parent_path(), path.stem().string());
  } else {
    inspector.add_code_object(path);
  }

  std::vector<Inspection> inspections = std::move(inspector).finish();
  if (inspections.empty()) throw Error(ErrorKind::bad_input, "{} has nothing for {}", path.string(), filter.arch);
  if (!filter.name_part.empty()) {
    std::erase_if(inspections, [](const Inspection& inspection) { return inspection.kernels.empty(); });
    if (inspections.empty()) {
      throw Error(ErrorKind::bad_input, "{} has no kernel with '{}' in its name", path.string(), filter.name_part);
    }
  }
  return inspections;
}

}  // namespace gemmsmith
