#include <fmt/core.h>
#include <gmock/gmock.h>

#include "generator/files.hpp"
#include "generator/library_builder.hpp"
#include "generator/process.hpp"
#include "logic/base/error.hpp"
#include "tests/support/files.hpp"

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
