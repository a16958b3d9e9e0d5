#include <gmock/gmock.h>

#include <random>

#include "analysis/compare.hpp"
#include "analysis/simulated_job.hpp"
#include "render/html/encoding.hpp"
#include "render/html/markup.hpp"
#include "render/html/pages.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string page_of(const EventTables& events, const timeline::Limits& limits = {}) {
  Analysis analysis;
  analysis.keep_timeline(limits);
  analysis.add(*make_memory_source(events));
  return report_html(analysis.report());
}

TEST(Html, EncodesTheExamplesOfRfc4648) {
  EXPECT_EQ(html::base64(""), "");
  EXPECT_EQ(html::base64("f"), "Zg==");
  EXPECT_EQ(html::base64("fo"), "Zm8=");
  EXPECT_EQ(html::base64("foobar"), "Zm9vYmFy");
  EXPECT_EQ(html::base64("\xFF\xFE\xFD"), "//79");
}

TEST(Html, EscapesTextAndAttributes) {
  const html::Markup markup = html::tag("p.a.b", html::Attribute{"title", "\" onclick=\"x"},
                                        "<i>&\xFF", html::tag("b", "bold"));
  EXPECT_EQ(markup.source(),
            "<p class=\"a b\" title=\"&quot; onclick=&quot;x\">&lt;i&gt;&amp;�<b>bold</b></p>");
}

TEST(Html, CutsTextBetweenCharacters) {
  EXPECT_EQ(html::clipped("aéé", 4), "aé…");
  EXPECT_EQ(html::clipped("aéé", 5), "aéé");
}

TEST(Html, SaysWhetherItSummarised) {
  const EventTables events = SimulatedJob{}.repeat(500, train).recorded();
  EXPECT_THAT(page_of(events), HasSubstr("everything that was traced: 1,500 GPU operations"));
  EXPECT_THAT(page_of(events, {.detail_rows = 500, .step_groups = 100}),
              AllOf(HasSubstr("of the 1,500 GPU operations that were traced"),
                    HasSubstr("the mean of up to 5 steps")));
}

TEST(Html, ShowsAReportWithoutATimeline) {
  const std::string page = report_html(SimulatedJob{}.repeat(20, train).report());
  EXPECT_THAT(page, AllOf(HasSubstr("backward"), HasSubstr("holds no timeline"),
                          Not(HasSubstr("id=\"timeline\""))));
}

TEST(Html, StaysSmallWithManyLongNamesAndSaysWhatItLeftOut) {
  EventTables events = SimulatedJob{}.recorded();
  std::mt19937 random{1};
  for (NameId id = 1; id <= 4'000; ++id) {
    // Letters at random do not compress, and the bracket grows when it is escaped.
    std::string& name = events.catalog.names.emplace_back(3'000, '<');
    std::generate_n(name.begin(), 500, [&] { return static_cast<char>('a' + random() % 26); });
    events.rows<GpuOp>().push_back(
        {.start = id * millisecond, .end = id * millisecond + 900, .name = id});
  }
  const std::string page = page_of(events);
  EXPECT_LT(page.size(), 3'000'000U);
  EXPECT_TRUE(page.find("of 4,000 kernels. JSON has them all.") != std::string::npos);
}

TEST(Html, AComparisonWithoutATraceClaimsNoFindingGone) {
  SimulatedJob stalled;
  stalled.repeat(20, [](SimulatedJob& job) {
    job.at(5).work(30 * millisecond);
    train(job);
  });
  SimulatedJob untraced;
  untraced.work(second);
  ASSERT_FALSE(stalled.report().findings.empty());
  EXPECT_THAT(diff_html(compare(stalled.report(), untraced.report(), std::nullopt)),
              Not(HasSubstr("data-finding")));
}

}  // namespace
}  // namespace gpuwhy::testing
