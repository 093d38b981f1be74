// Hand-edited kernels, and the comparison of libraries.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "generator/process.hpp"
#include "tests/tuner/command.hpp"
#include "tuner/library/own_kernels.hpp"

namespace gemmsmith {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class HandEdits : public Command {
 protected:
  std::string generated_source() {
    scratch.write("start.yaml", "problems: [{types: f16, trans: TN, search: {tile: 64x32x64}}]");
    succeed("generate start.yaml --arch gfx942 -o start --save-assembly saved");
    for (const auto& entry : std::filesystem::directory_iterator(scratch / "saved")) {
      if (entry.path().filename().string().starts_with("gemm_f16_TN_64x32x64")) return test::read_text(entry.path());
    }
    return {};
  }

  void write_search(const std::string& search, const std::string& types = "f16") {
    scratch.write("work/search.yaml",
                  fmt::format("problems: [{{types: {}, trans: TN, sizes: [{{m: 99, n: 99, k: 999}}], search: {{{}}}}}]",
                              types, search));
  }
};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, HasSubstr(from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

TEST_F(HandEdits, TheManualsCommandsShipAnEditedKernel) {
  std::istringstream page(test::read_text(test::source_dir() / "docs/own-kernels.md"));
  std::string script = fmt::format("export PATH=\"{}:$PATH\" GEMMSMITH_DEVICE=emu:gfx942 GEMMSMITH_LIBRARY=\n",
                                   program().parent_path().string());
  bool in_commands = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("```")) {
      in_commands = line == "```sh";
    } else if (in_commands) {
      script += line + '\n';
    }
  }
  const std::string output = run_program("/bin/sh", {"-e", scratch.write("manual.sh", script)}, scratch.path());
  EXPECT_THAT(file("mine.s"), HasSubstr("s_setprio 1"));
  EXPECT_THAT(output, AllOf(HasSubstr("32 cases passed"), HasSubstr("verified: all 20000 elements"),
                            HasSubstr("as a geometric mean over 2 problems")));

  const Table tuned = read_table(scratch / "tuned", "gfx942"), rebuilt = read_table(scratch / "rebuilt", "gfx942");
  ASSERT_EQ(rebuilt.tuned.size(), 2);
  EXPECT_THAT(rebuilt.tuned[0].kernel, AllOf(HasSubstr("_own_"), tuned.tuned.at(0).kernel));
  EXPECT_EQ(file("shipped/" + rebuilt.tuned[0].kernel + ".s"), file("mine.s"));
}

TEST_F(HandEdits, AFileMayBeRenamedCommentedAndSavedOnWindows) {
  const std::string source = generated_source();
  const std::size_t start = source.find("gemm_f16_TN_64x32x64_");
  const std::string name = source.substr(start, source.find_first_of(" \n:", start) - start);
  scratch.write("work/my kernel.s",
                "\xEF\xBB\xBF// mine\r\n" + replaced(replaced(source, name, "faster"), "\n", "\r\n") + "// end");
  write_search("assembly: my kernel.s");
  succeed("import work/search.yaml -o elsewhere/search.yaml");
  EXPECT_THAT(succeed("tune elsewhere/search.yaml -o library"), HasSubstr("_own_"));
}

TEST_F(HandEdits, AFaultyKernelNeverReachesALibrary) {
  const std::string source = generated_source();
  write_search("assembly: mine.s");
  const std::pair<std::string, std::string> cases[] = {
      {replaced(source, "s_barrier", "s_nop 0"), "LDS"},
      {replaced(source, "s_waitcnt vmcnt", "// s_waitcnt vmcnt"), "wait"},
      {replaced(source, "s_barrier", "s_barier"), "s_barier"},
      {source.substr(0, source.find("// gemmsmith-kernel")), "generate --save-assembly"},
      {source.substr(0, source.size() - 9), "'gemmsmith-kernel' lines cannot be used"},
  };
  for (const auto& [text, message] : cases) {
    scratch.write("work/mine.s", text);
    expect_failure("generate work/search.yaml --arch gfx942 -o library", 2, message);
    EXPECT_THAT(file("errors"), HasSubstr("mine.s"));
    EXPECT_FALSE(has_table(scratch / "library", "gfx942"));
  }

  scratch.write("work/mine.s", cases[0].first);
  write_search("assembly: mine.s, tile: 32x32x64");
  EXPECT_THAT(notes_of("tune work/search.yaml -o library"), HasSubstr("Left out:\n  f16 TN assembly"));
  EXPECT_TRUE(std::ranges::none_of(read_table(scratch / "library", "gfx942").kernels, is_own_kernel));

  scratch.write("work/mine.s", source);
  write_search("assembly: mine.s", "bf16");
  expect_failure("generate work/search.yaml --arch gfx942 --dry-run", 2, "it is a kernel for f16 TN");
  expect_failure("generate work/search.yaml --arch gfx90a --dry-run", 2, "it was written for gfx942");
  write_search("assembly: absent.s");
  expect_failure("generate work/search.yaml --arch gfx942 --dry-run", 2,
                 "search.yaml:1: cannot read the assembly file");
}

TEST_F(Command, CompareShowsWhatEachLibraryDoesWithEachProblem) {
  const auto generate = [&](const std::string& folder, const std::string& sizes) {
    scratch.write("winners.yaml",
                  "problems: [{types: f16, trans: TN, search: {tile: 32x32x64}, sizes: [" + sizes + "]}]");
    succeed("generate winners.yaml --arch gfx942 -o " + folder);
  };
  generate("old", "{m: 4096, n: 4096, k: 4096, tile: 32x32x64}");
  generate("new", "{m: 4096, n: 4096, k: 4096, tile: 128x128x64}, {m: 9, n: 9, k: 9, bias: f32, tile: 32x32x64}");
  const nlohmann::json result = nlohmann::json::parse(succeed("compare old new --json"));
  EXPECT_EQ(result["times"], "modelled");
  ASSERT_EQ(result["problems"].size(), 2);
  const nlohmann::json &small = result["problems"][0], &large = result["problems"][1];
  EXPECT_EQ(small["first"]["tuned"], false);
  EXPECT_EQ(small["second"]["tuned"], true);
  EXPECT_THAT(large["second"]["kernel"].get<std::string>(), HasSubstr("128x128x64"));
  EXPECT_GT(large["speed_up"].get<double>(), 1.5);
  EXPECT_THAT(succeed("compare old new"),
              AllOf(HasSubstr("f16 TN 9x9x9 (bias: f32)"), HasSubstr("modelled, not measured")));

  // Both take a type that they lack from the shipped library.
  scratch.write("shapes.csv", "m,n,k,trans,types\n64,64,64,NN,f32\n");
  EXPECT_THAT(succeed("compare old new --problems shapes.csv"), HasSubstr("f32 NN 64x64x64: 1.00x"));
  EXPECT_THAT(succeed("select --types f32 -m 64 -n 64 -k 64 --library old"), HasSubstr("gemm_f32_NN"));
  expect_failure("compare old absent", 2, "no library folder");
}

}  // namespace
}  // namespace gemmsmith
