#include "generator/library_builder.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <set>

#include "generator/files.hpp"
#include "generator/kernel_record.hpp"

namespace gemmsmith {
namespace {

/// The work of one code object: GEMM kernels or helpers.
struct Batch {
  std::vector<const Kernel*> kernels;
  std::vector<std::string> helpers;

  std::vector<RejectedKernel> rejected;
  CodeObject object;
  std::map<std::string, std::optional<int>> workgroups_per_unit;  // by entry point

  std::size_t size() const { return kernels.size() + helpers.size(); }
};

/// Neighbours share a code object, so a program that uses one type loads few of them.
std::vector<Batch> make_batches(const Backend& backend, std::span<const Kernel> kernels, bool with_utilities) {
  std::vector<Batch> batches;
  const auto open_batch = [&]() -> Batch& {
    if (batches.empty() || batches.back().size() == backend.sources_per_code_object()) batches.emplace_back();
    return batches.back();
  };
  std::set<std::string_view> entry_points;
  std::set<std::string> helpers;
  for (const Kernel& kernel : kernels) {
    if (entry_points.insert(kernel.entry_point()).second) open_batch().kernels.push_back(&kernel);
    helpers.insert(kernel.helpers.begin(), kernel.helpers.end());
  }
  if (with_utilities) {
    for (std::string& utility : backend.utilities()) helpers.insert(std::move(utility));
  }
  for (const std::string& helper : helpers) open_batch().helpers.push_back(helper);
  return batches;
}

void build_batch(const Backend& backend, Batch& batch, const std::filesystem::path& source_folder) {
  std::vector<Source> sources;
  const auto save = [&](const Source& source, const std::string& record) {
    write_file(source_folder / (source.entry_point + '.').append(backend.source_extension()), source.text + record);
  };
  for (const Kernel* kernel : batch.kernels) {
    if (Planned<Source> source = backend.emit(*kernel)) {
      if (!source_folder.empty()) {
        Kernel built = *kernel;
        built.workgroups_per_unit = source->workgroups_per_unit.value_or(built.workgroups_per_unit);
        save(*source, kernel_record(backend.hardware().arch, built));
      }
      sources.push_back(std::move(*source));
    } else {
      batch.rejected.push_back({kernel->name, source.error()});
    }
  }
  for (const std::string& helper : batch.helpers) {
    sources.push_back(backend.emit_helper(helper));
    if (!source_folder.empty()) save(sources.back(), "");
  }
  if (sources.empty()) return;

  std::vector<std::string> entry_points;
  for (const Source& source : sources) {
    entry_points.push_back(source.entry_point);
    batch.workgroups_per_unit[source.entry_point] = source.workgroups_per_unit;
  }
  batch.object = make_code_object(backend.hardware().arch, backend.code_object_extension(), backend.assemble(sources),
                                  std::move(entry_points));
}

}  // namespace

BuiltLibrary build_library(const Backend& backend, std::span<const Kernel> kernels, const BuildOptions& options) {
  std::vector<Batch> batches = make_batches(backend, kernels, options.with_utilities);
  if (!options.source_folder.empty()) std::filesystem::create_directories(options.source_folder);
  std::size_t total = 0;
  for (const Batch& batch : batches) total += batch.size();

  std::atomic<std::size_t> next = 0;
  std::mutex progress_mutex;
  std::size_t done = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < batches.size(); index = next++) {
      try {
        build_batch(backend, batches[index], options.source_folder);
      } catch (...) {
        next = batches.size();  // stops the other workers
        throw;
      }
      const std::scoped_lock lock(progress_mutex);
      done += batches[index].size();
      if (options.progress) options.progress(done, total);
    }
  };
  std::vector<std::future<void>> workers(std::min(static_cast<std::size_t>(std::max(options.jobs, 1)), batches.size()));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();

  BuiltLibrary library;
  library.table.arch = backend.hardware().arch;
  std::map<std::string, std::optional<int>> built;
  for (Batch& batch : batches) {
    built.merge(batch.workgroups_per_unit);
    library.rejected.insert(library.rejected.end(), batch.rejected.begin(), batch.rejected.end());
    if (!batch.object.entry_points.empty()) library.table.code_objects.push_back(std::move(batch.object));
  }
  std::set<std::string_view> names;
  for (const Kernel& kernel : kernels) {
    const auto found = built.find(kernel.entry_point());
    if (found == built.end() || !names.insert(kernel.name).second) continue;
    library.table.kernels.emplace_back(kernel).workgroups_per_unit = found->second.value_or(kernel.workgroups_per_unit);
  }
  return library;
}

}  // namespace gemmsmith
