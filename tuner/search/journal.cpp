#include "tuner/search/journal.hpp"

#include <sqlite3.h>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

constexpr int kJournalVersion = 1;
constexpr int kApplicationId = 0x47534d4a;  // "GSMJ"

/// The statement holds views of the text until it is next bound.
void bind_text(sqlite3_stmt* statement, int parameter, std::string_view text) {
  sqlite3_bind_text(statement, parameter, text.data(), static_cast<int>(text.size()), SQLITE_STATIC);
}

void bind_key(sqlite3_stmt* statement, const JournalKey& key) {
  sqlite3_reset(statement);
  int parameter = 0;
  for (const std::string* part : {&key.release, &key.device, &key.problem, &key.solution, &key.step}) {
    bind_text(statement, ++parameter, *part);
  }
}

std::string column_text(sqlite3_stmt* statement, int column) {
  const unsigned char* text = sqlite3_column_text(statement, column);
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

}  // namespace

void Journal::Close::operator()(sqlite3* database) const { sqlite3_close(database); }
void Journal::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Journal::Journal(std::filesystem::path file) : file_(std::move(file)) {
  sqlite3* opened = nullptr;
  // SQLite would take a relative name that starts with `file:` for a URI.
  const int status = sqlite3_open(std::filesystem::absolute(file_).c_str(), &opened);
  database_.reset(opened);
  if (status != SQLITE_OK) fail();

  // An exclusive lock lets the write-ahead log do without shared memory, which a cluster's file system may lack.
  execute("PRAGMA locking_mode = EXCLUSIVE");
  const bool is_new = execute("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_new && execute("PRAGMA application_id") != kApplicationId) {
    throw Error(ErrorKind::bad_library, "{} is not a tuning journal", file_.string());
  }
  if (const int version = execute("PRAGMA user_version"); version > kJournalVersion) {
    throw Error(ErrorKind::bad_library, "{} has format version {}, and needs a newer Gemmsmith", file_.string(),
                version);
  }
  execute("PRAGMA journal_mode = WAL");
  execute("PRAGMA synchronous = NORMAL");
  execute("BEGIN EXCLUSIVE");
  execute(
      "CREATE TABLE IF NOT EXISTS outcomes (release TEXT, device TEXT, problem TEXT, solution TEXT, step TEXT, "
      "status TEXT NOT NULL, seconds REAL NOT NULL, detail TEXT NOT NULL, "
      "PRIMARY KEY (release, device, problem, solution, step)) WITHOUT ROWID");
  execute(fmt::format("PRAGMA application_id = {}", kApplicationId).c_str());
  execute(fmt::format("PRAGMA user_version = {}", kJournalVersion).c_str());
  execute("COMMIT");
  select_ = prepare(
      "SELECT status, seconds, detail FROM outcomes WHERE (release, device, problem, solution, step) = (?, ?, ?, ?, "
      "?)");
  insert_ = prepare("INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
}

std::optional<Outcome> Journal::find(const JournalKey& key) const {
  sqlite3_stmt* row = select_.get();
  bind_key(row, key);
  if (!step(select_)) return std::nullopt;
  const std::optional<Outcome::Status> status = parse_status(column_text(row, 0));
  const Outcome outcome{status.value_or(Outcome::Status::ok), sqlite3_column_double(row, 1), column_text(row, 2)};
  sqlite3_reset(row);
  return status ? std::optional(outcome) : std::nullopt;
}

void Journal::record(const JournalKey& key, const Outcome& outcome) {
  bind_key(insert_.get(), key);
  bind_text(insert_.get(), 6, name(outcome.status));
  sqlite3_bind_double(insert_.get(), 7, outcome.seconds);
  bind_text(insert_.get(), 8, outcome.detail);
  step(insert_);
}

Journal::Statement Journal::prepare(const char* sql) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) fail();
  return Statement(statement);
}

bool Journal::step(const Statement& statement) const {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
  return status == SQLITE_ROW;
}

int Journal::execute(const char* sql) const {
  const Statement statement = prepare(sql);
  return step(statement) ? sqlite3_column_int(statement.get(), 0) : 0;
}

void Journal::fail() const {
  const int code = sqlite3_errcode(database_.get());
  if (code == SQLITE_BUSY) {
    throw Error(ErrorKind::environment, "another tuning is using {}: give each its own folder", file_.string());
  }
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    throw Error(ErrorKind::bad_library, "the journal {} is damaged: remove it to start afresh", file_.string());
  }
  throw Error(ErrorKind::environment, "cannot use the journal {}: {}", file_.string(), sqlite3_errmsg(database_.get()));
}

}  // namespace gemmsmith
