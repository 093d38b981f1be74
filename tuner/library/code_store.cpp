#include "tuner/library/code_store.hpp"

#include <algorithm>
#include <chrono>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

constexpr double kForEver = 1e9;

/// Lists an entry point in the table's copy of its code object.
void add_entry_point(Table& table, const std::string& entry_point, const CodeObject& code) {
  auto object = std::ranges::find(table.code_objects, code.file, &CodeObject::file);
  if (object == table.code_objects.end()) {
    object = table.code_objects.insert(object, {code.file, code.checksum, {}, code.bytes});
  }
  if (std::ranges::count(object->entry_points, entry_point) == 0) object->entry_points.push_back(entry_point);
}

}  // namespace

CodeStore::CodeStore(const Backend& backend, int jobs) : backend_(backend) {
  for (int job = 0; job < jobs; ++job) builders_.emplace_back([this] { work(); });
}

CodeStore::~CodeStore() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

void CodeStore::adopt(std::vector<CodeObject> objects) {
  for (CodeObject& object : objects) {
    const auto code = std::make_shared<const CodeObject>(std::move(object));
    for (const std::string& name : code->entry_points) {
      units_.try_emplace(name, Unit{.name = name, .state = Unit::State::done, .code = code});
    }
  }
}

CodeStore::Unit& CodeStore::unit(const std::string& name, const Kernel* kernel) {
  const auto [found, is_new] = units_.try_emplace(name);
  if (is_new) found->second = {name, kernel != nullptr ? std::optional(*kernel) : std::nullopt};
  return found->second;
}

std::vector<CodeStore::Unit*> CodeStore::units_of(const Kernel& kernel) {
  std::vector<Unit*> units{&unit(kernel.entry_point(), &kernel)};
  for (const std::string& helper : kernel.helpers) units.push_back(&unit(helper, nullptr));
  return units;
}

std::vector<CodeStore::Unit*> CodeStore::utility_units() {
  std::vector<Unit*> units;
  for (const std::string& utility : backend_.utilities()) units.push_back(&unit(utility, nullptr));
  return units;
}

void CodeStore::enqueue(const std::vector<Unit*>& units, bool is_urgent) {
  const std::scoped_lock lock(mutex_);
  for (Unit* unit : units) {
    if (unit->state != Unit::State::waiting) continue;
    queue_.insert(is_urgent ? queue_.begin() : queue_.end(), unit);
    changed_.notify_all();
  }
}

void CodeStore::prefetch(const Kernel& kernel) { enqueue(units_of(kernel), false); }

void CodeStore::stop_prefetching() {
  const std::scoped_lock lock(mutex_);
  queue_.clear();
}

double CodeStore::longest_build_seconds() const {
  const std::scoped_lock lock(mutex_);
  return longest_build_seconds_;
}

bool CodeStore::await(const std::vector<Unit*>& units, double timeout_seconds) {
  if (timeout_seconds > 0) enqueue(units, true);
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::duration<double>(std::min(timeout_seconds, kForEver)), [&] {
    return std::ranges::all_of(units, [](const Unit* unit) { return unit->state == Unit::State::done; });
  });
}

bool CodeStore::wait_for(const Kernel& kernel, double timeout_seconds) {
  return await(units_of(kernel), timeout_seconds);
}

std::string CodeStore::rejection_of(const std::vector<Unit*>& units, const Kernel& kernel) {
  await(units, kForEver);
  for (const Unit* unit : units) {
    if (unit->failure) {
      // If the plainest kernel fails too, then the assembler is missing or the disk is full.
      Unit plainest{.kernel = backend_.fallback(kernel.type)};
      build(plainest);
      if (plainest.failure) std::rethrow_exception(plainest.failure);
    }
    if (!unit->code) return unit->rejection;
  }
  return {};
}

Planned<const Table*> CodeStore::library_of(const Kernel& kernel) {
  if (const auto found = libraries_.find(kernel.name); found != libraries_.end()) return &found->second;
  const std::vector<Unit*> units = units_of(kernel);
  if (std::string reason = rejection_of(units, kernel); !reason.empty()) return Rejection{std::move(reason)};
  Table& library = libraries_[kernel.name] = {std::string(backend_.hardware().arch), {kernel}};
  for (const Unit* unit : units) add_entry_point(library, unit->name, *unit->code);
  return &library;
}

Table CodeStore::link(std::span<const Kernel> kernels) {
  stop_prefetching();
  for (const Kernel& kernel : kernels) prefetch(kernel);
  Table table{std::string(backend_.hardware().arch)};
  const std::vector<Unit*> utilities = utility_units();
  await(utilities, kForEver);
  for (const Unit* utility : utilities) {
    if (utility->failure) std::rethrow_exception(utility->failure);
    add_entry_point(table, utility->name, *utility->code);
  }
  for (const Kernel& kernel : kernels) {
    const std::vector<Unit*> units = units_of(kernel);
    if (!rejection_of(units, kernel).empty()) continue;
    table.kernels.push_back(kernel);
    for (const Unit* unit : units) add_entry_point(table, unit->name, *unit->code);
  }
  return table;
}

void CodeStore::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (closing_) return;
    Unit& unit = *queue_.front();
    queue_.pop_front();
    if (unit.state != Unit::State::waiting) continue;
    unit.state = Unit::State::building;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    build(unit);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    lock.lock();
    longest_build_seconds_ = std::max(longest_build_seconds_, taken.count());
    unit.state = Unit::State::done;
    changed_.notify_all();
  }
}

void CodeStore::build(Unit& unit) const {
  try {
    const Planned<Source> source = unit.kernel ? backend_.emit(*unit.kernel) : backend_.emit_helper(unit.name);
    if (!source) {
      unit.rejection = source.error();
      return;
    }
    unit.code = std::make_shared<const CodeObject>(make_code_object(
        backend_.hardware().arch, backend_.code_object_extension(), backend_.assemble({&*source, 1}), {unit.name}));
  } catch (const std::exception& error) {
    unit.rejection = error.what();
    unit.failure = std::current_exception();
  }
}

}  // namespace gemmsmith
