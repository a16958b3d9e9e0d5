#pragma once

#include <cupti.h>

#include <variant>

#include "model/settings.hpp"

namespace gpuwhy {

struct TextureArguments {
  const CUDA_RESOURCE_DESC* resource;  ///< May be null.
  const CUDA_RESOURCE_VIEW_DESC* view;
};

/// Nothing where the call sets something else.
using SettingArguments = std::variant<std::monostate, L2Call, TextureArguments>;

/// A function of CUDA that can set an L2 policy or make a view.
struct SettingFunction {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  SettingArguments (*read)(const void* parameters);
};

/// Null for any other function.
const SettingFunction* find_setting_function(CUpti_CallbackDomain domain, CUpti_CallbackId id);

}  // namespace gpuwhy
