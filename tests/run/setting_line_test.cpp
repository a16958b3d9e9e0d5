#include "run/stacks/setting_line.hpp"

#include <gmock/gmock.h>

namespace gpuwhy {
namespace {

std::vector<std::size_t> lines_that_set(std::string_view name, std::string_view value) {
  constexpr std::string_view source =
      "a = DataLoader(x, num_workers=2)\r\n"
      "b = DataLoader(y, num_workers = 1_000, mode='no')  # num_workers=3\n"
      "if num_workers == 2: pass\n"
      "args = dict(dataloader_num_workers=args.jobs)\n"
      "{\"save_steps\": 15}";
  std::vector<std::size_t> lines;
  for (const Assignment& each : assignments_of(source, name, value)) lines.push_back(each.line);
  return lines;
}

TEST(SettingLine, IsOneThatGivesThatValueOrAnExpression) {
  using ::testing::ElementsAre;
  EXPECT_THAT(lines_that_set("num_workers", "2"), ElementsAre(1));
  EXPECT_THAT(lines_that_set("num_workers", "1000"), ElementsAre(2));
  EXPECT_THAT(lines_that_set("num_workers", "3"), ElementsAre());
  EXPECT_THAT(lines_that_set("mode", "no"), ElementsAre(2));
  EXPECT_THAT(lines_that_set("dataloader_num_workers", "7"), ElementsAre(4));
  EXPECT_THAT(lines_that_set("save_steps", "15"), ElementsAre(5));
}

}  // namespace
}  // namespace gpuwhy
