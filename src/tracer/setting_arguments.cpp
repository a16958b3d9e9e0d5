#include "tracer/setting_arguments.hpp"

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>

namespace gpuwhy {
namespace {

// The runtime's structs are read as the driver's.
static_assert(sizeof(cudaAccessPolicyWindow) == sizeof(CUaccessPolicyWindow));
static_assert(sizeof(cudaResourceViewDesc) >= offsetof(CUDA_RESOURCE_VIEW_DESC, reserved));
static_assert(offsetof(cudaResourceDesc, res) == offsetof(CUDA_RESOURCE_DESC, res));
static_assert(int{cudaResourceTypeMipmappedArray} == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY);
static_assert(int{cudaLimitPersistingL2CacheSize} == CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
static_assert(int{cudaLaunchAttributeAccessPolicyWindow} ==
              CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW);

SettingArguments window_in(int attribute, const void* value, L2Target target, const void* handle) {
  if (attribute != CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW || value == nullptr) return {};
  AccessPolicyWindow window;
  std::memcpy(static_cast<void*>(&window), value, sizeof window);
  return L2Call{.handle = reinterpret_cast<std::uintptr_t>(handle),
                .base = reinterpret_cast<std::uintptr_t>(window.base_ptr),
                .bytes = window.num_bytes,
                .hit_ratio_bits = std::bit_cast<std::uint32_t>(window.hit_ratio),
                .hit_prop = window.hit_prop,
                .miss_prop = window.miss_prop,
                .target = target};
}

template <class Parameters>
SettingArguments read_limit(const void* parameters) {
  const auto& [limit, bytes] = *static_cast<const Parameters*>(parameters);
  if (static_cast<int>(limit) != CU_LIMIT_PERSISTING_L2_CACHE_SIZE) return {};
  return L2Call{.bytes = bytes, .target = L2Target::set_aside};
}

template <class Parameters, L2Target Target>
SettingArguments read_attribute(const void* parameters) {
  const auto& [handle, attribute, value] = *static_cast<const Parameters*>(parameters);
  return window_in(attribute, value, Target, handle);
}

const void* value_of(const CUlaunchAttribute& attribute) { return &attribute.value; }
const void* value_of(const cudaLaunchAttribute& attribute) { return &attribute.val; }

template <class Parameters>
SettingArguments read_launch(const void* parameters) {
  const auto* config = static_cast<const Parameters*>(parameters)->config;
  if (config == nullptr || config->attrs == nullptr) return {};
  for (const auto& attribute : std::span{config->attrs, config->numAttrs}) {
    const auto window = window_in(attribute.id, value_of(attribute), L2Target::launch, nullptr);
    if (std::holds_alternative<L2Call>(window)) return window;
  }
  return {};
}

template <class Parameters>
SettingArguments read_texture(const void* parameters) {
  const auto& texture = *static_cast<const Parameters*>(parameters);
  if (texture.pResViewDesc == nullptr) return {};
  return TextureArguments{reinterpret_cast<const CUDA_RESOURCE_DESC*>(texture.pResDesc),
                          reinterpret_cast<const CUDA_RESOURCE_VIEW_DESC*>(texture.pResViewDesc)};
}

// clang-format off
#define GPUWHY_DRIVER(name, reader, ...) \
  CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, \
  reader<name##_params __VA_OPT__(,) __VA_ARGS__>
#define GPUWHY_RUNTIME(name, reader, ...) \
  CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name, \
  reader<name##_params __VA_OPT__(,) __VA_ARGS__>
// clang-format on

constexpr SettingFunction all_setting_functions[] = {
    {GPUWHY_DRIVER(cuCtxSetLimit, read_limit)},
    {GPUWHY_DRIVER(cuStreamSetAttribute, read_attribute, L2Target::stream)},
    {GPUWHY_DRIVER(cuStreamSetAttribute_ptsz, read_attribute, L2Target::stream)},
    {GPUWHY_DRIVER(cuGraphKernelNodeSetAttribute, read_attribute, L2Target::graph_node)},
    {GPUWHY_DRIVER(cuLaunchKernelEx, read_launch)},
    {GPUWHY_DRIVER(cuLaunchKernelEx_ptsz, read_launch)},
    {GPUWHY_DRIVER(cuTexObjectCreate, read_texture)},
    // The runtime may refuse a call before the driver sees it.
    {GPUWHY_RUNTIME(cudaDeviceSetLimit_v3020, read_limit)},
    {GPUWHY_RUNTIME(cudaStreamSetAttribute_v11000, read_attribute, L2Target::stream)},
    {GPUWHY_RUNTIME(cudaStreamSetAttribute_ptsz_v11000, read_attribute, L2Target::stream)},
    {GPUWHY_RUNTIME(cudaGraphKernelNodeSetAttribute_v11000, read_attribute, L2Target::graph_node)},
    {GPUWHY_RUNTIME(cudaLaunchKernelExC_v11060, read_launch)},
    {GPUWHY_RUNTIME(cudaLaunchKernelExC_ptsz_v11060, read_launch)},
    {GPUWHY_RUNTIME(cudaCreateTextureObject_v5000, read_texture)},
};

#undef GPUWHY_DRIVER
#undef GPUWHY_RUNTIME

}  // namespace

const SettingFunction* find_setting_function(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  for (const SettingFunction& function : all_setting_functions) {
    if (function.id == id && function.domain == domain) return &function;
  }
  return nullptr;
}

}  // namespace gpuwhy
