#include "analysis/student_t.hpp"

#include <gtest/gtest.h>

namespace gpuwhy {
namespace {

TEST(StudentT, GivesThePublishedValues) {
  EXPECT_NEAR(student_t(1), 12.706, 0.001);
  EXPECT_NEAR(student_t(2), 4.303, 0.001);
  EXPECT_NEAR(student_t(9), 2.262, 0.001);
  EXPECT_NEAR(student_t(30), 2.042, 0.001);
  EXPECT_NEAR(student_t(3, 0.995), 7.453, 0.001);
  EXPECT_NEAR(student_t(6, 0.998), 5.208, 0.001);
  EXPECT_NEAR(student_t(1'000'000), 1.960, 0.003);
}

}  // namespace
}  // namespace gpuwhy
