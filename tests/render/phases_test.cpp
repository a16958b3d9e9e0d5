#include <gmock/gmock.h>

#include <algorithm>

#include "recording/testlog/testlog.hpp"
#include "render/html/pages.hpp"
#include "render/phased_report.hpp"
#include "render/report/phase_tables.hpp"
#include "render/report/report_csv.hpp"
#include "render/report/report_json.hpp"
#include "render/report/report_markdown.hpp"
#include "render/report/report_text.hpp"
#include "render/report/report_wording.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Cells = std::vector<std::string>;

TEST(Phases, OfOneKindAndPlaceShareARow) {
  EXPECT_THAT(phase_rows(phased_report()),
              ElementsAre(Cells{"Phases", "time", "share", "GPU busy", "steps"},
                          Cells{"start-up", "10.0 s", "10%", "0%", ""},
                          Cells{"training ×2", "60.0 s", "60%", "80%", "600"},
                          Cells{"evaluation ×2 · train.py:80", "10.0 s", "10%", "50%", "200"},
                          Cells{"one stall · train.py:61", "18.0 s", "18%", "0%", ""},
                          Cells{"shutdown", "2.00 s", "2%", "n/a", ""}));
}

TEST(Phases, AreLeftOutOfTheTextOfAPlainRun) {
  Report report;
  add_phase(report, "startup", 1);
  add_phase(report, "training", 8);
  add_phase(report, "shutdown", 1);
  EXPECT_THAT(report_text(report, {}), AllOf(Not(HasSubstr("Phases")), Not(HasSubstr("Kinds"))));
  report.phases[1].kind = "stall";
  EXPECT_THAT(report_text(report, {}), HasSubstr("one stall"));
}

TEST(Phases, BeyondTheLargestAreSummedInOneRow) {
  Report report;
  for (int line = 1; line <= 20; ++line) {
    for (int i = 0; i < 3; ++i) add_phase(report, "stall", line, 0, {}, std::to_string(line));
  }
  const TableRows rows = phase_rows(report);
  ASSERT_EQ(rows.size(), 7);
  EXPECT_EQ(rows[1][0], "3 stalls · 16");
  EXPECT_EQ(rows[6], (Cells{"45 other phases", "360 s", "57%", "0%", ""}));
}

TEST(Phases, KeepTheFileAndLineOfALongPath) {
  Report report = phased_report();
  report.phases[3].where = "/home/someone/projects/language-models/experiments/src/train.py:61";
  EXPECT_THAT(report_text(report, {}), HasSubstr("one stall · …/src/train.py:61 "));
}

TEST(Phases, LeaveRoomForTheFirstFindingOnOneScreen) {
  const std::string text = report_text(phased_report(), {});
  const std::string above = text.substr(0, text.find("1. Stages wait"));
  EXPECT_THAT(above, HasSubstr("one stall"));
  EXPECT_LT(std::count(above.begin(), above.end(), '\n'), 24);
}

TEST(Phases, AreInEveryFormatForPeople) {
  const Report report = phased_report();
  for (const std::string& output :
       {report_text(report, {}), report_markdown(report), report_html(report)}) {
    EXPECT_THAT(output, AllOf(HasSubstr("one stall"), HasSubstr("Kinds of step"),
                              HasSubstr("60.0 ms"), HasSubstr("-1.2%"), HasSubstr("job suspended"),
                              HasSubstr("Pages migrate"), Not(HasSubstr("teady state"))));
  }
}

TEST(Phases, DoNotGrowThePage) {
  Report report;
  for (int i = 0; i < 100'000; ++i) {
    report.phases.push_back({i % 2 == 0 ? "training" : "stall", 1.0 * i, i + 1.0, 1e-5});
  }
  const std::string page = report_html(report);
  EXPECT_THAT(page, AllOf(HasSubstr("50,000 stalls"), HasSubstr("<rect class=\"input\"")));
  EXPECT_LT(page.size(), report_html({}).size() + 200'000);
}

TEST(Phases, KeepTheirNamesAsText) {
  const std::string name = "=\"><img src=x>\x1b[2J|";
  Report report = phased_report();
  report.phases[1].kind = report.phases[1].where = name;
  report.step_kinds[0].name = report.step_kinds[0].kernel = report.step_kinds[0].where = name;
  EXPECT_THAT(report_html(report), Not(HasSubstr("<img")));
  EXPECT_THAT(report_text(report, {}), Not(HasSubstr("\x1b")));
  EXPECT_THAT(report_markdown(report), AllOf(HasSubstr("| `=\"><img"), Not(HasSubstr("J|"))));
  for (const CsvTable table : {CsvTable::phases, CsvTable::step_kinds}) {
    EXPECT_THAT(report_csv(report, table), AllOf(HasSubstr("\n\"'="), Not(HasSubstr(",\"="))));
  }
}

TEST(Phases, ReadBackFromATestlog) {
  const Report report = phased_report();
  for (const testlog::Encoding encoding : {testlog::Encoding::binary, testlog::Encoding::json}) {
    const Report read = read_results(write_results({report}, encoding), encoding).report;
    EXPECT_EQ(read.phases.size(), 7);
    EXPECT_EQ(report_json(read), report_json(report));
  }
}

TEST(StepKinds, MarkEstimatedCountsAndGiveNoP95OfOneStep) {
  Report report = phased_report();
  report.step_kinds[1].count = 1;
  EXPECT_EQ(step_kind_rows(report)[2], (Cells{"evaluation", "1", "50.0 ms", "", "11%", "50%"}));
  report.trace.extrapolation.emplace();
  EXPECT_EQ(step_kind_rows(report)[1],
            (Cells{"training · train.py:40", "~600", "100 ms", "120 ms", "67%", "80%"}));
}

TEST(StepKinds, BeyondTheLargestAreSummedInOneRow) {
  Report report;
  report.step_kinds.assign(10, {.name = "step", .share = 0.1});
  const TableRows rows = step_kind_rows(report);
  ASSERT_EQ(rows.size(), 7);
  EXPECT_EQ(rows[6], (Cells{"5 other kinds", "", "", "", "50%", ""}));
}

TEST(Wording, OfOneStepIsSingular) {
  Report report = phased_report();
  report.step_kinds.clear();
  report.steps = Steps{1, 1, 0.045, 0.045, 0.045};
  for (const std::string& output :
       {report_text(report, {}), report_markdown(report), report_html(report)}) {
    EXPECT_THAT(output, AllOf(HasSubstr("1 step: 45.0 ms."), Not(HasSubstr("p95"))));
  }
  report.steps->count = 3;
  EXPECT_EQ(step_times_text(*report.steps, {}), "3 steps: the one that was timed took 45.0 ms.");
}

TEST(Wording, OfAGainHasTwoFiguresOnlyWhereTheyDiffer) {
  EXPECT_EQ(gain_text({.speedup = Speedup{1.98, 2.02}}), "2.0× faster if fixed");
  EXPECT_EQ(gain_text({.speedup = Speedup{1.9, 2.1}}), "1.9–2.1× faster if fixed");
  EXPECT_THAT(report_text(phased_report(), {}), HasSubstr("\n2. Pages migrate\n   Evidence."));
}

}  // namespace
}  // namespace gpuwhy::testing
