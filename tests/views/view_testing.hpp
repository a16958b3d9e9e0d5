#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "gpuwhy/error.hpp"
#include "views/driver/fake_arrays.hpp"

namespace gpuwhy::testing {

using ::testing::HasSubstr;

/// The message of what `action` throws.
template <class Exception = InputError, class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// Starts a test with no context, and ends it by checking that all was freed, once and in place.
class OnFakeArrays : public ::testing::Test {
 protected:
  OnFakeArrays() {
    driver = {};
    cuCtxSetCurrent(nullptr);
  }

  void TearDown() override {
    EXPECT_EQ(driver.plain.size() + driver.mipmapped.size() + driver.textures.size(), 0U);
    EXPECT_EQ(driver.misuses, 0);
  }

  FakeArrays& driver = fake_arrays();
};

}  // namespace gpuwhy::testing
