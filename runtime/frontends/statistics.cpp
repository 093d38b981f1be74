#include "runtime/frontends/statistics.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <fstream>
#include <tuple>

#include "logic/base/bounded_cache.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::blas {

/// A hash table with open addressing, of which all zeros is the empty state.
struct Statistics::Slots {
  struct Slot {
    std::atomic<std::uint64_t> key;
    std::atomic<std::uint64_t> calls;
    Verdict verdict;
    std::array<char, 15> library;
    std::array<char, 224> reason;
  };
  std::array<Slot, 4096> all;
};

void Statistics::create(const std::filesystem::path& file) {
  // Written out, as a page that a full disk could not back would kill the program that touched it.
  const std::string zeros(sizeof(Slots), '\0');
  if (!(std::ofstream(file, std::ios::binary) << zeros << std::flush)) {
    throw Error(ErrorKind::environment, "cannot write {}", file.string());
  }
}

Statistics::Statistics(const std::filesystem::path& file) {
  if (std::filesystem::file_size(file) != sizeof(Slots)) {
    throw Error(ErrorKind::bad_input, "{} is not a file of statistics", file.string());
  }
  const int descriptor = open(file.c_str(), O_RDWR | O_CLOEXEC);
  void* memory = mmap(nullptr, sizeof(Slots), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (descriptor >= 0) close(descriptor);
  if (memory == MAP_FAILED) throw Error(ErrorKind::environment, "cannot map {}", file.string());
  slots_ = static_cast<Slots*>(memory);
}

Statistics::~Statistics() { munmap(slots_, sizeof(Slots)); }

void Statistics::count(std::string_view library, Verdict verdict, std::string_view reason) {
  const std::hash<std::string_view> hash;
  const std::uint64_t key = mix_hash(mix_hash(hash(library), verdict), hash(reason)) | 1;
  for (std::size_t step = 0; step < slots_->all.size(); ++step) {
    Slots::Slot& slot = slots_->all[(key / 2 + step) % slots_->all.size()];
    std::uint64_t owner = 0;
    if (slot.key.compare_exchange_strong(owner, key)) {
      slot.verdict = verdict;
      library.copy(slot.library.data(), slot.library.size() - 1);
      reason.copy(slot.reason.data(), slot.reason.size() - 1);
    } else if (owner != key) {
      continue;
    }
    ++slot.calls;
    return;
  }
}

std::vector<Statistics::Row> Statistics::rows() const {
  std::vector<Row> rows;
  for (const Slots::Slot& slot : slots_->all) {
    if (slot.calls != 0) rows.push_back({slot.library.data(), slot.verdict, slot.reason.data(), slot.calls});
  }
  std::ranges::sort(rows, {}, [](const Row& row) {
    return std::tuple(row.verdict, ~row.calls, std::string_view(row.library), std::string_view(row.reason));
  });
  return rows;
}

}  // namespace gemmsmith::blas
