// Replays the fuzzers' seeds and everything that they have found, whole and cut short.

#include <gtest/gtest.h>

#include "tests/fuzz/targets.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith {
namespace {

void replay(const std::filesystem::path& folder, void (*target)(std::string_view)) {
  constexpr std::size_t kCuts = 50;
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(test::source_dir() / "tests/fuzz/corpus" / folder)) {
    const std::string bytes = test::read_text(entry.path());
    for (std::size_t cut = 0; cut <= kCuts; ++cut) {
      EXPECT_NO_THROW(target(bytes.substr(0, bytes.size() * cut / kCuts))) << entry.path() << ", cut " << cut;
    }
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(FuzzCorpus, Configs) { replay("config", fuzz::any_config); }
TEST(FuzzCorpus, Logs) { replay("log", fuzz::any_log); }
TEST(FuzzCorpus, Tables) { replay("table", fuzz::any_table); }

}  // namespace
}  // namespace gemmsmith
