#pragma once

#include <cuda.h>

#include <bit>
#include <cstddef>

#include "gpuwhy/access_policy.hpp"

namespace gpuwhy {

static_assert(sizeof(AccessPolicyWindow) == sizeof(CUaccessPolicyWindow));
static_assert(alignof(AccessPolicyWindow) == alignof(CUaccessPolicyWindow));
static_assert(offsetof(AccessPolicyWindow, base_ptr) == offsetof(CUaccessPolicyWindow, base_ptr));
static_assert(offsetof(AccessPolicyWindow, num_bytes) == offsetof(CUaccessPolicyWindow, num_bytes));
static_assert(offsetof(AccessPolicyWindow, hit_ratio) == offsetof(CUaccessPolicyWindow, hitRatio));
static_assert(offsetof(AccessPolicyWindow, hit_prop) == offsetof(CUaccessPolicyWindow, hitProp));
static_assert(offsetof(AccessPolicyWindow, miss_prop) == offsetof(CUaccessPolicyWindow, missProp));
static_assert(sizeof(AccessProperty) == sizeof(CUaccessProperty));
static_assert(AccessProperty{CU_ACCESS_PROPERTY_NORMAL} == AccessProperty::normal);
static_assert(AccessProperty{CU_ACCESS_PROPERTY_STREAMING} == AccessProperty::streaming);
static_assert(AccessProperty{CU_ACCESS_PROPERTY_PERSISTING} == AccessProperty::persisting);
static_assert(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW == 1, "launch_attribute() writes this id");

/// The union that streams, launches and kernel nodes all take.
inline CUlaunchAttributeValue attribute_value(const AccessPolicyWindow& window) {
  CUlaunchAttributeValue value{};
  value.accessPolicyWindow = std::bit_cast<CUaccessPolicyWindow>(window);
  return value;
}

inline AccessPolicyWindow window_in(const CUlaunchAttributeValue& value) {
  return std::bit_cast<AccessPolicyWindow>(value.accessPolicyWindow);
}

}  // namespace gpuwhy
