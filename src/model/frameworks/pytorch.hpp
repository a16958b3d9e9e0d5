#pragma once

#include "model/frameworks/framework.hpp"

namespace gpuwhy::pytorch {

inline constexpr FrameRule dispatchers[]{
    {"/torch/nn/modules/module.py", "_call_impl"},
    {"/torch/nn/modules/module.py", "_wrapped_call_impl"},
    {"/torch/utils/data/dataloader.py"},
    {"/torch/utils/data/_utils/fetch.py"},
    {"/torch/utils/data/_utils/worker.py"},
    {"/torch/utils/data/dataset.py"},
    {"/torchvision/transforms/transforms.py", "__call__"},
    {"/torchvision/transforms/v2/_container.py"},
    {"/torch_geometric/data/dataset.py", "__getitem__"},
    {"/torch_geometric/transforms/base_transform.py"},
    {"/torch_geometric/transforms/compose.py"},
};

inline constexpr FrameRule saves[]{
    {"/torch/serialization.py", "save"},
    {"/torch/distributed/checkpoint/state_dict_saver.py"},
    {"/safetensors/torch.py", "save_file"},
    {"/safetensors/torch.py", "save_model"},
};

inline constexpr FrameRule next_batch{"/torch/utils/data/dataloader.py", "__next__"};
inline constexpr SettingRule settings[]{
    {"num_workers", next_batch, "self._num_workers"},
    {"pin_memory", next_batch, "self._pin_memory"},
    {"persistent_workers", next_batch, "self._persistent_workers"},
    {"dataset_kind", next_batch, "self._dataset_kind"},  // 1 for an IterableDataset.
    {"fused", {"/torch/optim/adam.py", "adam"}, "fused"},
};

inline constexpr AdviceRule advice[]{
    {"input-stall",
     "The DataLoader's num_workers is {value}. Raise it to {workers}.",
     {"num_workers"}},
    {"input-stall",
     "Load ahead, in parallel: a DataLoader with num_workers={workers} or more.",
     {"num_workers", "|?|"}},
    {"input-stall",
     "Keep the workers between epochs with persistent_workers=True.",
     {"persistent_workers", "|False|"}},
    {"input-stall", "Set pin_memory=True.", {"pin_memory", "|False|"}},
    {"pageable-copy",
     "Keep the data in pinned memory (pin_memory=True, .pin_memory()) and copy it with "
     "non_blocking=True."},
    {"host-sync",
     "Keep values on the GPU and read them once, later: no .item(), .cpu(), float(), print() or "
     "`if tensor:` inside the loop."},
    {"launch-bound",
     "Compile the step (torch.compile(mode=\"reduce-overhead\")), or capture it in a CUDA graph."},
    {.finding = "launch-bound", .text = "Or use a larger batch.", .needs_memory = true},
    {"allocation-churn",
     "Let the allocator keep its cache: no empty_cache() in the loop. If shapes vary, set "
     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {"no-tensor-cores",
     "If the precision suffices, use 16-bit types (torch.autocast around the forward pass), or "
     "from Ampere on TF32 (torch.set_float32_matmul_precision(\"high\"))."},
    {"unfused-attention",
     "Use F.scaled_dot_product_attention. If this is it, its types or its mask rule the fused "
     "kernels out. Results change by rounding."},
    {"unfused-elementwise",
     "Wrap the model in torch.compile. If it is, TORCH_LOGS=graph_breaks says why these are left. "
     "Results change by rounding."},
    {"unfused-optimizer",
     "Pass fused=True to the optimizer. Results change by rounding.",
     {"fused"}},
    {"unfused-optimizer",
     "Pass fused=True if the optimizer takes it, as Adam and AdamW do. Else wrap its step in "
     "torch.compile. Results change by rounding.",
     {"fused", "|?|"}},
    {"layout-conversion",
     "Convert the model and its inputs with .to(memory_format=torch.channels_last). Results change "
     "by rounding."},
    {"checkpoint-stall",
     "Save less often, or in the background (torch.distributed.checkpoint.async_save)."},
    {"recompilation",
     "TORCH_LOGS=recompiles says what changed. For shapes, pad them to a few sizes, or compile "
     "with dynamic=True."},
    {"slow-startup",
     "Load packages, weights and data from a local disk. If the job compiles, keep that code "
     "between runs (TORCHINDUCTOR_CACHE_DIR)."},
};

inline constexpr Framework framework{{"/torch/"}, "at::native::", dispatchers,
                                     saves,       settings,       advice};

}  // namespace gpuwhy::pytorch
