#include "support/lists.hpp"

#include <gtest/gtest.h>

namespace gpuwhy {
namespace {

TEST(Lists, NameAtMostFourItems) {
  EXPECT_EQ(format_list({"a"}), "a");
  EXPECT_EQ(format_list({"a", "b", "c", "d"}), "a, b, c and d");
  EXPECT_EQ(format_list({"a", "b", "c", "d", "e"}), "a, b, c and 2 more");
}

TEST(Lists, OfNumbersAreRangesThatCountWhatTheyLeaveOut) {
  NumberList numbers;
  for (const int number : {0, 1, 1, 2, 9}) numbers.add(number);
  numbers.add(20, 2019);
  numbers.add(3000, 2999);
  EXPECT_EQ(numbers.size(), 2004);
  EXPECT_EQ(numbers.text(), "0-2, 9, 20-2019");
  EXPECT_EQ(numbers.text(2), "0-2, 9 and 2,000 more");
  EXPECT_EQ(numbers.text_within(5), "0-2 and 2,001 more");
}

}  // namespace
}  // namespace gpuwhy
