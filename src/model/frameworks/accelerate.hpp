#pragma once

#include "model/frameworks/framework.hpp"

namespace gpuwhy::accelerate {

inline constexpr FrameRule backward{"/accelerate/accelerator.py", "backward"};

inline constexpr FrameRule dispatchers[]{
    {"/accelerate/data_loader.py", "__iter__"},
    {"/accelerate/utils/operations.py", "__call__"},
};

inline constexpr FrameRule saves[]{
    {"/accelerate/accelerator.py", "save_state"},
    {"/accelerate/accelerator.py", "save_model"},
};

inline constexpr SettingRule settings[]{
    {"mixed_precision", backward, "self.state._mixed_precision"},
};

inline constexpr AdviceRule advice[]{
    {"no-tensor-cores",
     "If the precision suffices, use Accelerator(mixed_precision=\"bf16\").",
     {"mixed_precision", "|no|"}},
};

inline constexpr Framework framework{
    backward, "/accelerate/accelerator.py", dispatchers, saves, settings, advice};

}  // namespace gpuwhy::accelerate
