#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "tuner/measure/bench.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gemmsmith {

/// What was tried.
struct JournalKey {
  std::string release, device, problem, solution, step;
};

/// Every outcome of a tuning, in an SQLite file that survives a kill at any moment. One process holds it at a time.
class Journal {
 public:
  /// Makes the file if there is none. Throws if it is damaged, newer or in use.
  explicit Journal(std::filesystem::path file);

  std::optional<Outcome> find(const JournalKey& key) const;
  void record(const JournalKey& key, const Outcome& outcome);

 private:
  struct Close {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Close>;

  Statement prepare(const char* sql) const;
  /// Whether it gave a row.
  bool step(const Statement& statement) const;
  /// The first column of the first row, or 0.
  int execute(const char* sql) const;
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Close> database_;
  Statement select_, insert_;
};

}  // namespace gemmsmith
