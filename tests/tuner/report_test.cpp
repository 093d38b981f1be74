#include <gmock/gmock.h>

#include "generator/backend.hpp"
#include "tuner/report/figures.hpp"
#include "tuner/report/page.hpp"

namespace gemmsmith::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A library of one kernel.
class Report : public testing::Test {
 protected:
  void add(std::int64_t size, Origin origin, const std::string& device, double seconds, double untuned, double calls) {
    table_.tuned.push_back(
        {packed_problem(kernel_.type, size, size, size), kernel_.name, {}, origin, device, seconds, untuned, calls});
  }
  std::string page(std::string_view title = "library") const { return report::page(title, {&table_, 1}); }

  const Hardware& hardware_ = hardware_for("gfx942");
  Kernel kernel_ = make_backend(hardware_)->fallback({parse_gemm_types("f16", Fp8Encoding::fnuz), true, false});
  Table table_{"gfx942", {kernel_}};
};

TEST_F(Report, TotalsWeighCallsAndNeverMixSources) {
  add(512, Origin::modelled, "", 1, 100, 1);
  add(1024, Origin::measured, "A", 0.001, 0.002, 1000);
  add(2048, Origin::measured, "A", 0.5, 0.5, 4);
  add(4096, Origin::measured, "A", 9, 0, 1);  // nothing to compare it with
  const std::vector<report::Source> sources = report::sources_of(table_, hardware_);
  ASSERT_EQ(sources.size(), 2);
  EXPECT_EQ(sources[0].origin, Origin::measured);
  EXPECT_DOUBLE_EQ(sources[0].total_seconds, 3);
  EXPECT_DOUBLE_EQ(sources[0].total_untuned_seconds, 4);
  EXPECT_EQ(sources[0].rows[0].entry->problem.m, 4096);
  EXPECT_THAT(page(), HasSubstr("<b>1.00 s (25.0%)</b>total time saved, measured"));
  EXPECT_THAT(page(), HasSubstr("<b>99.00 s (99.0%)</b>total time saved, modelled"));
}

TEST_F(Report, ImportedEntriesArePricedAndSaidToBeModelled) {
  add(1024, Origin::imported, "board", 0, 0, 1);
  EXPECT_GT(report::sources_of(table_, hardware_).at(0).rows.at(0).seconds, 0);
  EXPECT_THAT(page(), HasSubstr("The times are modelled"));
  EXPECT_THAT(page(), HasSubstr("<svg"));
}

TEST_F(Report, NamesStayText) {
  add(64, Origin::measured, "<script>alert('{}')</script>", 1e-6, 2e-6, 1);
  const std::string html = page("\"><img src=x>");
  EXPECT_THAT(html, Not(HasSubstr("<script")));
  EXPECT_THAT(html, Not(HasSubstr("<img")));
  EXPECT_THAT(html, HasSubstr("&#60;script&#62;alert(&#39;{}&#39;)"));
}

TEST_F(Report, OddEntriesLeaveNoOddNumbers) {
  EXPECT_THAT(page(), HasSubstr("This library is untuned"));
  add(0, Origin::measured, "A", 1e-6, 0, 0);
  add(8, Origin::measured, "A", 0, 0, 0);
  add(16, Origin::measured, "A", 1e-6, 0, 0);
  EXPECT_THAT(page(), Not(testing::ContainsRegex("[^a-z](nan|inf)[^a-z]")));
}

TEST_F(Report, RooflineFiguresMatchTheDataSheet) {
  EXPECT_NEAR(report::peak_rate(hardware_, DataType::f16), 1307.4e12, 1e12);
  EXPECT_NEAR(report::peak_rate(hardware_, DataType::c64), 163.4e12, 1e12);
  EXPECT_DOUBLE_EQ(report::intensity(packed_problem(kernel_.type, 300, 300, 300, 7)), 100);
}

}  // namespace
}  // namespace gemmsmith::test
