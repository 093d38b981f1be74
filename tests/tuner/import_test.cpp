// Other tools' files, from import to the kernel that a problem gets.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "logic/gemm/predicates.hpp"
#include "logic/library/selection.hpp"
#include "tests/tuner/command.hpp"
#include "tuner/library/recipe.hpp"
#include "tuner/library/winners.hpp"

namespace gemmsmith {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

class Import : public Command {
 protected:
  Import() {
    std::filesystem::copy(test::source_dir() / "tests/config/inputs", scratch.path(),
                          std::filesystem::copy_options::recursive);
  }

  json select(const std::string& library, int m, int n, int k, const std::string& more = " --device emu:gfx950") const {
    return json::parse(succeed(
        fmt::format("select --json --types bf16 --trans TN -m {} -n {} -k {} --library {}{}", m, n, k, library, more)));
  }
};

TEST_F(Import, OneUnsupportedFileDoesNotCostTheOthers) {
  EXPECT_THAT(notes_of("import logic-folder/mixed-inputs.yaml logic-folder/plain.yaml -o all.yaml"),
              HasSubstr("Left out logic-folder/mixed-inputs.yaml:5: DataTypeA"));
  EXPECT_THAT(file("all.yaml"), HasSubstr("m: 3328, n: 192, k: 2560"));
  expect_failure("import logic-folder/mixed-inputs.yaml -o none.yaml", 2, "DataTypeA");
  expect_failure("import trans-conflict.csv logic-folder/plain.yaml -o none.yaml", 2, "disagree");
  succeed("import linear-layers.csv --linear -o linear.yaml");
  EXPECT_THAT(file("linear.yaml"), AllOf(HasSubstr("trans: TN"), HasSubstr("m: 2880, n: 16, k: 4096")));
}

TEST_F(Import, ImportedEntriesServeTheirSizesAndAreNeverFarSlowerThanNone) {
  scratch.write("none.yaml", "problems: [{types: bf16, trans: TN}]");
  succeed("generate none.yaml --arch gfx950 -o none");
  succeed("import logic-streamk.yaml logic-range.yaml logic-defaults.yaml -o logic.yaml");
  succeed("generate logic.yaml --arch gfx950 -o logic");
  const json streamed = select("logic", 512, 512, 32768);
  EXPECT_GT(streamed["split_k"], 1);
  const json compared = json::parse(succeed("compare none logic --json --arch gfx950"));
  for (const json& row : compared["problems"]) EXPECT_GT(row["speed_up"].get<double>(), 0.6) << row;
  EXPECT_EQ(select("logic", 5632, 3584, 1792)["tile_group"], 8);
  // This entry's tile takes two rounds where a shipped one takes a single round, so the cost model overrules it.
  EXPECT_THAT(file("logic.yaml"), testing::ContainsRegex("n: 448, [^}]*tile_group: 2"));
  EXPECT_EQ(select("logic", 5632, 448, 1792)["origin"], "modelled");

  // A range lasts through merge and export.
  succeed("merge none logic -o merged");
  succeed("export merged -o again.yaml");
  succeed("generate again.yaml --arch gfx950 -o again");
  for (const auto& [m, n, k] : {std::array{1500, 5, 640}, {2048, 8, 4096}, {3000, 12, 9000}}) {
    const json choice = select("again", m, n, k);
    EXPECT_EQ(choice["origin"], "imported") << choice;
    EXPECT_THAT(choice["kernel"].get<std::string>(), HasSubstr("_64x16x128_"));
  }
  for (const auto& [m, n, k] : {std::array{1499, 5, 640}, {2048, 13, 4096}, {3000, 12, 9008}}) {
    EXPECT_EQ(select("again", m, n, k)["tuned"], false);
  }
}

TEST_F(Import, AnEntryFromAConfigWithAnEpilogueServesCallsWithAndWithoutIt) {
  succeed("tune lite-epilogue.yaml -o library");
  for (const char* epilogue : {"", " --bias f32 --scale-a vector --activation relu --beta 1"}) {
    EXPECT_EQ(select("library", 768, 640, 20480, epilogue)["tuned"], true) << epilogue;
  }
}

TEST_F(Import, GroupsAndTheTermsOfTrainingGoFromALogToAnExportedLibraryAndItsReport) {
  const std::string problems[] = {
      "--types bf16 --trans TN -m 96 -k 64 --groups 5,0,130 --activation swiglu",
      "--types bf16 --trans NT -m 40 -n 24 --groups 70,9 --batching depth_groups",
      "--types f16 -m 72 -n 50 -k 40 --activation dgelu --ldaux 80 --bias-gradient d",
      "--types f16 -m 72 -n 50 -k 40 --beta 1 --c-type f32 --aux --amax --bias f32 --bias-along-n",
  };
  for (const std::string& problem : problems) succeed("GEMMSMITH_LOG=calls.log run " + problem);
  succeed("tune calls.log -o tuned --budget 2m");
  succeed("export tuned -o winners.yaml");
  succeed("generate winners.yaml --arch gfx942 -o again");
  for (const std::string& problem : problems) {
    const std::string ran = succeed("run --verify --library again " + problem);
    EXPECT_THAT(ran, testing::AllOf(HasSubstr("tuned"), HasSubstr("verified")));
    // A shipped winner has all the extended terms. Its exported twin has those of its problem, and so another hash.
    const std::regex hash("_[0-9a-f]{8}");
    EXPECT_EQ(std::regex_replace(ran, hash, ""),
              std::regex_replace(succeed("run --verify --library tuned " + problem), hash, ""));
  }
  succeed("report again -o report.html");
  EXPECT_THAT(file("report.html"), testing::AllOf(HasSubstr("column_groups"), HasSubstr("bias_gradient d")));
}

TEST_F(Import, ExportKeepsEntriesThatTheFallbackWon) {
  succeed("tune fallback-wins.csv -o tuned");
  scratch.write("forced.yaml",
                "problems: [{types: f32, trans: NN, sizes: [{m: 9, n: 9, k: 9}], search: {fallback: true}}]");
  succeed("tune forced.yaml -o tuned");
  EXPECT_THAT(succeed("export tuned -o winners.yaml"), HasSubstr("6 tuned sizes"));
  succeed("generate winners.yaml --arch gfx942 -o again");
  const auto entries = [&](const std::string& library) {
    std::vector<std::string> solutions;
    for (const TunedEntry& entry : read_table(scratch / library, "gfx942").tuned)
      solutions.push_back(solution_name(entry));
    return solutions;
  };
  EXPECT_EQ(entries("again"), entries("tuned"));
}

TEST(Export, EveryKernelThatASearchCanProposeIsAskedForAgainByItsKeys) {
  for (const char* arch : {"gfx942", "gfx950", "gfx1030", "gfx1201", "sm_90a"}) {
    const std::unique_ptr<Backend> backend = make_backend(hardware_for(arch));
    for (const char* types : {"f16", "f32"}) {
      const ProblemType type{parse_gemm_types(types, Fp8Encoding::ocp), true, false};
      Table table{arch, backend->propose(type, Breadth::search)};
      table.kernels.push_back(backend->fallback(type));
      for (const Kernel& kernel : table.kernels) {
        Problem problem = packed_problem(type, 64 * (1 + std::ssize(table.tuned)), 512, 512);
        problem.reads_c = false;
        if (takes_only_groups(kernel)) problem.batching = Batching::column_groups;
        table.tuned.push_back({with_packed_layouts(problem), kernel.name});
      }
      const test::ScratchDir folder;
      const Config config = read_config(folder.write("winners.yaml", write_config(winners_of(*backend, table).config)),
                                        backend->hardware());
      const Table again = plan_library(*backend, config).table;
      ASSERT_EQ(again.tuned.size(), table.tuned.size()) << arch << ' ' << types;
      for (std::size_t index = 0; index < table.tuned.size(); ++index) {
        const Kernel& kernel = table.kernels[index];
        const Kernel& twin = *std::ranges::find(again.kernels, again.tuned[index].kernel, &Kernel::name);
        // A grouped kernel is proposed with every term, and comes back with those of its problem.
        ASSERT_TRUE(takes_only_groups(kernel) ? twin.tile == kernel.tile && twin.traits == kernel.traits
                                              : twin == kernel)
            << arch << ' ' << kernel.name << ' ' << twin.name;
      }
    }
  }
}

}  // namespace
}  // namespace gemmsmith
