#include "runtime/library/library.hpp"

#include <unordered_set>

#include "logic/base/error.hpp"

namespace gemmsmith {

Library::Library(const std::shared_ptr<Device>& device, const std::filesystem::path& folder)
    : Library(device, FolderReadLock(folder), folder) {}

Library::Library(const std::shared_ptr<Device>& device, FolderReadLock lock, const std::filesystem::path& folder)
    // Code objects load later, when the program may have changed its working folder.
    : Library(device, read_table(folder, device->info().hardware.arch), std::filesystem::absolute(folder)) {
  folder_lock_ = std::move(lock);
}

Library::Library(std::shared_ptr<Device> device, Table table, std::filesystem::path folder)
    : device_(std::move(device)),
      table_(std::move(table)),
      folder_(std::move(folder)),
      selector_(table_, device_->info().hardware),
      modules_(table_.code_objects.size()) {
  if (table_.arch != selector_.hardware().arch) {
    throw Error(ErrorKind::bad_library, "the library is for {}, but {} is a {}", table_.arch, device_->info().id,
                selector_.hardware().arch);
  }
  entry_points_.reserve(table_.kernels.size());
  for (std::size_t index = 0; index < table_.code_objects.size(); ++index) {
    for (const std::string& name : table_.code_objects[index].entry_points) entry_points_[name].code_object = index;
  }
}

void Library::run(const Solution& solution, const Problem& problem, const Operands& operands, Stream stream) const {
  if (!operands.beta.is_known_zero() && !solution.kernel->declares.features.has(Feature::reads_c)) {
    throw Error(ErrorKind::unsupported, "kernel {} does not read C, so beta must be 0", solution.kernel->name);
  }
  StreamSink sink(*this, stream);
  selector_.planner().launch(solution, problem, operands, selector_.hardware(), sink);
}

void Library::reorder(const Reorder& reorder, DeviceAddress source, DeviceAddress destination,
                      const ReorderScalars& scalars, Stream stream) const {
  StreamSink sink(*this, stream);
  launch_reorder(reorder, source, destination, scalars, selector_.hardware(), sink);
}

void Library::load(const ProblemType& type) const {
  for (const Kernel* kernel : selector_.kernels_of(type)) load(*kernel);
}

void Library::load_utilities() const {
  if (has_loaded_utilities_) return;
  std::unordered_set<std::string_view> of_kernels;
  for (const Kernel& kernel : table_.kernels) {
    of_kernels.insert(kernel.entry_point());
    of_kernels.insert(kernel.helpers.begin(), kernel.helpers.end());
  }
  for (const auto& [name, entry_point] : entry_points_) {
    if (!of_kernels.contains(name)) function(name);
  }
  has_loaded_utilities_ = true;
}

void Library::load(const Kernel& kernel) const {
  function(kernel.entry_point());
  for (const std::string& helper : kernel.helpers) function(helper);
}

Function Library::function(std::string_view entry_point) const {
  const auto found = entry_points_.find(entry_point);
  if (found == entry_points_.end()) {
    throw Error(ErrorKind::bad_library, "the {} library has no code for {}", table_.arch, entry_point);
  }
  const Function loaded = found->second.function.load(std::memory_order_acquire);
  return loaded != nullptr ? loaded : load_function(entry_point, found->second);
}

Function Library::load_function(std::string_view name, EntryPoint& entry_point) const {
  const std::scoped_lock lock(loading_);
  if (const Function loaded = entry_point.function.load(std::memory_order_relaxed)) return loaded;
  std::unique_ptr<Module>& module = modules_[entry_point.code_object];
  if (!module) {
    const CodeObject& object = table_.code_objects[entry_point.code_object];
    module = object.bytes.empty() ? device_->load(read_code_object(folder_, object)) : device_->load(object.bytes);
  }
  const Function loaded = module->function(std::string(name));
  entry_point.function.store(loaded, std::memory_order_release);
  return loaded;
}

}  // namespace gemmsmith
