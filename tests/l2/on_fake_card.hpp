#pragma once

#include <gmock/gmock.h>

#include <bit>

#include "gpuwhy/error.hpp"
#include "gpuwhy/l2_policy.hpp"
#include "l2/fake_driver/card.hpp"

namespace gpuwhy::testing {

using ::testing::HasSubstr;

constexpr std::size_t mib = 1 << 20;

inline AccessPolicyWindow pinning(const MemoryRange& range) {
  return {const_cast<void*>(range.base_ptr), range.num_bytes, 1, AccessProperty::persisting,
          AccessProperty::streaming};
}

template <class Holder>
AccessPolicyWindow window_of(const Holder& holder) {
  return std::bit_cast<AccessPolicyWindow>(holder.window);
}

/// The message of the `Exception` that `call` throws.
template <class Exception = InputError, class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

class OnFakeCard : public ::testing::Test {
 protected:
  static FakeCard& fresh_card() {
    reset_fake_card();
    return fake_card();
  }

  MemoryRange allocate(std::size_t bytes) {
    const CUdeviceptr start = (card.allocations.size() + 1) << 32;
    card.allocations[start] = bytes;
    return {reinterpret_cast<const void*>(start), bytes};
  }

  /// What the driver holds, read behind the library's back.
  L2Policy held() const { return {window_of(stream), stream.context->set_aside}; }

  FakeCard& card = fresh_card();
  CUstream_st stream{&card.primary};
  const MemoryRange table = allocate(20 * mib);
  const MemoryRange output = allocate(400 * mib);
  const std::size_t step = card.set_aside_step;
  const L2Policy untouched = held();
};

}  // namespace gpuwhy::testing
