#pragma once

#include "model/frameworks/framework.hpp"

// With Flax, Optax and Orbax.
namespace gpuwhy::jax {

inline constexpr FrameRule dispatchers[]{
    {"/jax/_src/traceback_util.py"},
    {"/jax/_src/pjit.py"},
    {"/flax/linen/module.py"},
};

inline constexpr FrameRule saves[]{
    {"/orbax/checkpoint/", "save"},
    {"/orbax/checkpoint/", "wait_until_finished"},
    {"/flax/training/checkpoints.py", "save_checkpoint"},
    {"/flax/serialization.py", "to_bytes"},
};

inline constexpr AdviceRule advice[]{
    {"input-stall",
     "Prepare batches ahead in {workers} processes, as Grain or tf.data do, and jax.device_put the "
     "next one early."},
    {.finding = "pageable-copy",
     .text = "Leave data on the GPU, or jax.device_put the next batch during this step.",
     .needs_memory = true},
    {"host-sync",
     "Keep values on the GPU and read them once, later: no float(), print(), np.asarray() or "
     "block_until_ready() inside the loop."},
    {"launch-bound", "Put the whole step inside one jax.jit, the optimizer's update too."},
    {.finding = "launch-bound", .text = "Or use a larger batch.", .needs_memory = true},
    {"allocation-churn", "Let JAX keep its pool: leave XLA_PYTHON_CLIENT_ALLOCATOR=platform out."},
    {"no-tensor-cores",
     "If the precision suffices, compute in bfloat16, or leave jax_default_matmul_precision at its "
     "default."},
    {"checkpoint-stall",
     "Save less often, or with Orbax's asynchronous checkpointer, without waiting for it."},
    {"recompilation",
     "JAX_EXPLAIN_CACHE_MISSES=1 says what changed. Pad shapes to a few sizes, and call jax.jit "
     "once, outside the loop."},
    {"slow-startup",
     "Keep compiled code between runs (JAX_COMPILATION_CACHE_DIR), and load packages, weights and "
     "data from a local disk."},
};

inline constexpr Framework framework{{"/jax/"}, "/jax/_src/", dispatchers, saves, {}, advice};

}  // namespace gpuwhy::jax
