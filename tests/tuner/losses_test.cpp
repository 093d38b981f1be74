// No command loses a result that a library already holds, or leaves litter.
#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <set>
#include <thread>

#include "logic/library/folder_locks.hpp"
#include "runtime/library/library.hpp"
#include "tests/tuner/command.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Losses : public Command {
 protected:
  /// Generates a library with one measured entry, for `m` x 99 x 99.
  void generate_measured(const std::string& folder, int m, const std::string& tile = "32x32x64",
                         const std::string& options = "") {
    scratch.write("measured.yaml",
                  fmt::format("problems: [{{types: f16, trans: TN, origin: measured, device: A, search: "
                              "{{tile: {0}}}, sizes: [{{m: {1}, n: 99, k: 99, tile: {0}, us: 5}}]}}]",
                              tile, m));
    succeed("generate measured.yaml --arch gfx942 -o " + folder + options);
  }

  std::set<std::int64_t> tuned_rows(const std::string& folder) const {
    std::set<std::int64_t> rows;
    for (const TunedEntry& entry : read_whole_library(scratch / folder, "gfx942").tuned) rows.insert(entry.problem.m);
    return rows;
  }

  std::set<std::string> files_in(const std::filesystem::path& folder) const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(scratch / folder))
      names.insert(entry.path().filename());
    return names;
  }
};

TEST_F(Losses, MergesAtOnceAllArrive) {
  for (const int m : {1, 2, 3, 4}) generate_measured(std::to_string(m), m);
  succeed("merge 1 -o out");
  std::vector<pid_t> merges;
  {
    // Holding the lock lets every merge get as far as it can without it.
    const FolderWriter other_writer(scratch / "out");
    for (const char* line : {"merge 2 -o out", "merge 3 -o out", "merge out 4 -o out"}) merges.push_back(start(line));
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
  for (const pid_t merge : merges) EXPECT_EQ(finish(merge).status, 0);
  EXPECT_THAT(tuned_rows("out"), testing::ElementsAre(1, 2, 3, 4));
}

TEST_F(Losses, GenerateKeepsTunedEntriesUnlessToldToReplace) {
  generate_measured("library", 7, "64x32x64");
  scratch.write("other.yaml", "problems: [{types: bf16, trans: NN, search: {tile: 32x32x64}}]");
  EXPECT_THAT(notes_of("generate other.yaml --arch gfx942 -o library"), HasSubstr("Kept 1 tuned size"));
  generate_measured("library", 8);
  EXPECT_THAT(succeed("run --verify --types f16 --trans TN -m 7 -n 99 -k 99 --library library"),
              AllOf(HasSubstr("64x32x64"), HasSubstr("measured on A"), HasSubstr("verified")));
  generate_measured("library", 9, "32x32x64", " --replace");
  EXPECT_THAT(tuned_rows("library"), testing::ElementsAre(9));
}

TEST_F(Losses, ANewerOrDamagedLibraryIsNotWrittenOver) {
  generate_measured("good", 1);
  const Table table = read_table(scratch / "good", "gfx942");
  for (const char* copy : {"newer", "codeless", "cut"}) std::filesystem::copy(scratch / "good", scratch / copy);
  std::string bytes = file("good/gfx942.table");
  scratch.write("cut/gfx942.table", bytes.substr(0, bytes.size() / 2));
  bytes[bytes.find("version") + std::strlen("version")] = 99;
  scratch.write("newer/gfx942.table", bytes);
  std::filesystem::remove(scratch / "codeless" / table.code_objects.at(0).file);

  for (const auto& [folder, cause] : {std::pair<std::string, std::string>{"newer", "version 99"},
                                      {"codeless", table.code_objects[0].file},
                                      {"cut", "cut/gfx942.table"}}) {
    const std::string before = file(folder + "/gfx942.table");
    const std::set<std::string> files = files_in(folder);
    for (const char* command : {"merge good -o ", "tune config.yaml -o ", "generate config.yaml --arch gfx942 -o "}) {
      expect_failure(command + folder, 2, cause);
      EXPECT_EQ(file(folder + "/gfx942.table"), before);
      EXPECT_EQ(files_in(folder), files);
    }
  }
}

TEST_F(Losses, AProgramKeepsRunningWhileItsLibraryIsReplaced) {
  generate_measured("library", 7, "64x32x64");
  const std::size_t file_count = files_in("library").size();
  {
    const Library running(open_device("emu:gfx942"), scratch / "library");
    generate_measured("library", 8, "32x32x64", " --replace");
    generate_measured("library", 8, "64x64x64", " --replace");
    const TestCase test{running.table().tuned.at(0).problem};
    const Choice choice = running.selector().select(test.problem);
    const auto launch = [&](const Operands& operands) { running.run(choice.solution, test.problem, operands); };
    EXPECT_EQ(verify(running.device(), test, choice.workspace_bytes, launch).failure, "");
  }
  generate_measured("library", 8, "64x64x64", " --replace");
  EXPECT_EQ(files_in("library").size(), file_count);
}

TEST_F(Losses, AnInterruptLeavesNoTemporaryDirectory) {
  // An assembler that lasts until the command ends.
  std::filesystem::permissions(
      scratch.write("tools/llvm/bin/llvm-mc",
                    "#!/bin/sh\n: > \"$TMPDIR/../started\"\nwhile kill -0 $PPID; do /bin/sleep 0.05; done\n"),
      std::filesystem::perms::owner_all);
  std::filesystem::copy(scratch / "tools/llvm/bin/llvm-mc", scratch / "tools/llvm/bin/ld.lld");
  std::filesystem::create_directory(scratch / "temporary");
  const std::string environment = fmt::format("PATH=. ROCM_PATH=tools TMPDIR={} ", (scratch / "temporary").string());
  // A test that was started in the background ignores SIGINT, and so would the command.
  const auto earlier_handler = std::signal(SIGINT, SIG_DFL);
  for (const auto& [signal, line] :
       {std::pair{SIGINT, "tune config.yaml -o library"}, {SIGTERM, "generate config.yaml --arch gfx942 -o library"}}) {
    const pid_t child = start(environment + line);
    for (int waits = 0; waits < 6000 && !std::filesystem::remove(scratch / "started"); ++waits) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_THAT(files_in("temporary"), testing::Not(testing::IsEmpty()));
    kill(child, signal);
    EXPECT_EQ(finish(child).status, -signal);
    EXPECT_THAT(files_in("temporary"), testing::IsEmpty());
    std::filesystem::remove(scratch / "started");
  }
  std::signal(SIGINT, earlier_handler);
}

}  // namespace
}  // namespace gemmsmith
