#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::blas {

enum class Verdict : std::uint8_t {
  served,
  declined,  // the vendor's library can take the call as if we had never seen it
  failed,    // a launch failed, and an earlier one may have overwritten C
};

/// Counts of calls, in a file that `gemmsmith exec --stats` and all of the program's processes map. So counting needs
/// no system call, and the counts outlive a process that is killed.
class Statistics {
 public:
  /// The environment variable that names the file.
  static constexpr const char* kVariable = "GEMMSMITH_STATS_FILE";

  struct Row {
    std::string library;
    Verdict verdict;
    std::string reason;
    std::uint64_t calls;
  };

  /// Makes a new file, with no counts.
  static void create(const std::filesystem::path& file);

  /// Maps a file that `create` made.
  explicit Statistics(const std::filesystem::path& file);
  Statistics(const Statistics&) = delete;
  Statistics& operator=(const Statistics&) = delete;
  ~Statistics();

  /// Any thread of any process may call it.
  void count(std::string_view library, Verdict verdict, std::string_view reason);
  /// Served calls come first, then the most frequent.
  std::vector<Row> rows() const;

 private:
  struct Slots;
  Slots* slots_;
};

}  // namespace gemmsmith::blas
