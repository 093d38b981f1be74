#include <fmt/core.h>
#include <gmock/gmock.h>

#include "generator/files.hpp"
#include "generator/library_builder.hpp"
#include "generator/process.hpp"
#include "logic/base/error.hpp"
#include "tests/support/files.hpp"
#include "tuner/cli/json.hpp"

namespace gemmsmith {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr ProblemType kType{{DataType::f16, DataType::f16, DataType::f32}, true, false};

/// A library of one GEMM kernel and its reduction, with one tuned entry.
class Inspect : public testing::Test {
 protected:
  Inspect() {
    const std::unique_ptr<Backend> backend = make_backend(hardware_for("gfx90a"));
    kernel_ = *backend->plan({.type = kType, .tile = Tile{128, 128, 32}, .waves = Grid{2, 2}, .stages = 2});
    table_ = build_library(*backend, {&kernel_, 1}, {.with_utilities = false}).table;
    table_.tuned.push_back(
        {packed_problem(kType, 100, 200, 300), kernel_.name, {.split_k = 3}, Origin::measured, "Board\033[2J", 25e-6});
    write_library(library_, table_);
  }

  static std::string inspect(const std::filesystem::path& path, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"inspect", path});
    return run_program(test::build_dir() / "bin/gemmsmith", options);
  }

  static std::string refusal(const std::filesystem::path& path, const std::vector<std::string>& options = {}) {
    try {
      return "accepted: " + inspect(path, options);
    } catch (const Error& error) {
      return error.what();
    }
  }

  test::ScratchDir scratch_;
  std::filesystem::path library_ = scratch_ / "library";
  Kernel kernel_;
  Table table_;
};

TEST_F(Inspect, ShowsALibrarysKernelsMainLoopsAndOrigins) {
  const std::string text = inspect(library_);
  EXPECT_THAT(text, HasSubstr("gfx90a: 2 kernels, 1 tuned size"));
  EXPECT_THAT(text, ContainsRegex(kernel_.name + " +256 +32768 +2 per unit, 2 waves per SIMD"));
  EXPECT_THAT(text, AllOf(HasSubstr("modelled, not measured"), ContainsRegex("matrix (9.|100)\\..% +[0-9]+ +none")));
  EXPECT_THAT(text, ContainsRegex("f16:f32 TN 100x200x300 +" + kernel_.name + "/split_k=3 +25.00 us +measured +Board"));
  EXPECT_THAT(text, Not(HasSubstr("\033")));
  EXPECT_EQ(inspect(library_ / "gfx90a.table"), text);
}

TEST_F(Inspect, JsonMarksWhatIsModelled) {
  EXPECT_THAT(
      inspect(library_, {"--json", "--kernel", "128x128"}),
      AllOf(ContainsRegex("\"main_loop\": \\{\\s*\"origin\": \"modelled\""), HasSubstr("\"agprs\": 64"),
            HasSubstr("\"bank_conflict_cycles\": 0"), HasSubstr("\"origin\": \"measured\""), Not(HasSubstr("reduce"))));
}

TEST_F(Inspect, ACodeObjectNeedsNoTable) {
  const CodeObject& object = table_.code_objects.at(0);
  const std::string alone = inspect(scratch_.write("copy.hsaco", object.bytes));
  EXPECT_THAT(alone, AllOf(HasSubstr("Main loops"), HasSubstr("reduce_to_f32")));
  EXPECT_EQ(alone, inspect(library_ / object.file));
}

TEST(InspectedTypes, CanBePassedBackToTheTypesOption) {
  for (const GemmTypes& types : all_gemm_types()) {
    for (const Fp8Encoding plain : {Fp8Encoding::ocp, Fp8Encoding::fnuz})
      EXPECT_EQ(parse_gemm_types(to_string(types), plain), types) << to_string(types);
  }
}

class InspectRecording : public Inspect {
 protected:
  /// Runs one GEMM of the library on the emulator, and gives the folder of its recordings.
  std::filesystem::path record(const std::string& name, const std::string& size, bool is_dry) const {
    const std::filesystem::path folder = scratch_ / name;
    run_program("/usr/bin/env",
                {"GEMMSMITH_EMU_RECORD=" + folder.string(),
                 is_dry ? "GEMMSMITH_EMU_DRY_RUN=1" : "GEMMSMITH_EMU_DRY_RUN=",
                 test::build_dir() / "bin/gemmsmith",
                 "run",
                 "--library",
                 library_,
                 "--device",
                 "emu:gfx90a",
                 "--types",
                 "f16:f32",
                 "--trans",
                 "TN",
                 "-m",
                 size,
                 "-n",
                 size,
                 "-k",
                 size,
                 "--workspace",
                 "0"},
                scratch_.path());
    return folder;
  }
};

TEST_F(InspectRecording, ModelsTheWholeLaunch) {
  const std::filesystem::path folder = record("small", "256", false);
  const Json json = Json::parse(inspect(folder / "000000", {"--json"}));
  EXPECT_EQ(json.at("origin"), "modelled");
  EXPECT_EQ(json.at("kernel"), kernel_.name);
  EXPECT_NEAR(json.at("cycles").get<double>(), json.at("seconds").get<double>() * json.at("clock_hz").get<double>(), 1);
  // One workgroup alone multiplies for 8 K steps of 1024 cycles.
  EXPECT_THAT(json.at("cycles").get<int>(), AllOf(testing::Gt(8 * 1024), testing::Lt(30'000)));
  EXPECT_EQ(Json::parse(inspect(folder, {"--json"})).at(0), json);
  EXPECT_THAT(inspect(folder), AllOf(HasSubstr("Launches (modelled, not measured)"), HasSubstr("Main loops")));
  EXPECT_THAT(refusal(folder, {"--arch", "gfx942"}), HasSubstr("no launch in"));
}

TEST_F(InspectRecording, ADryRunIsModelledAsARealOne) {
  const auto cycles = [&](bool is_dry) {
    return Json::parse(inspect(record(is_dry ? "dry" : "real", "640", is_dry) / "000000", {"--json"})).at("cycles");
  };
  EXPECT_EQ(cycles(true), cycles(false));
}

TEST_F(InspectRecording, SaysWhatIsDamaged) {
  const std::filesystem::path folder = record("damaged", "64", true) / "000000";
  const std::string description = read_file(folder / "launch.json");
  const auto refusal_with = [&](const std::string& key, const Json& value) {
    Json json = Json::parse(description);
    json[key] = value;
    write_file(folder / "launch.json", json.dump());
    return refusal(folder);
  };
  EXPECT_THAT(refusal_with("grid", {1, -1, 1}), HasSubstr("is damaged: -1 is not a count"));
  EXPECT_THAT(refusal_with("grid", {0, 1, 1}), HasSubstr("grid limits"));
  EXPECT_THAT(refusal_with("block", 256), HasSubstr("not a list of x, y and z"));
  EXPECT_THAT(refusal_with("kernel", "absent"), HasSubstr("no kernel absent"));
  EXPECT_THAT(refusal_with("buffers", Json::parse(R"([{"offset": 4096, "before": "x"}])")),
              HasSubstr("past the end of kernarg.bin"));
  EXPECT_THAT(refusal_with("buffers", Json::parse(R"([{"offset": 0, "before": "x"}])")), HasSubstr("cannot read"));
  write_file(folder / "launch.json", description.substr(0, 20));
  EXPECT_THAT(refusal(folder), HasSubstr("is damaged"));
}

TEST_F(Inspect, SaysWhyThereIsNothingToShow) {
  EXPECT_THAT(refusal(scratch_ / "absent"), HasSubstr("there is no file or folder"));
  EXPECT_THAT(refusal(scratch_.path()), HasSubstr("holds no library"));
  EXPECT_THAT(refusal(library_, {"--arch", "gfx942"}), HasSubstr("has nothing for gfx942"));
  EXPECT_THAT(refusal(library_, {"--kernel", "c64"}), HasSubstr("no kernel with 'c64'"));
  const CodeObject& object = table_.code_objects.at(0);
  EXPECT_THAT(refusal(scratch_.write("cut.hsaco", object.bytes.substr(0, 500))), HasSubstr("cut.hsaco: "));
  write_file(library_ / object.file, object.bytes + "changed");
  EXPECT_THAT(refusal(library_), AllOf(HasSubstr(object.file), Not(HasSubstr("accepted"))));
}

}  // namespace
}  // namespace gemmsmith
