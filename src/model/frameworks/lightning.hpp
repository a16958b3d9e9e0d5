#pragma once

#include "model/frameworks/framework.hpp"

// Paths leave out the package's name, which is lightning/pytorch or pytorch_lightning.
namespace gpuwhy::lightning {

inline constexpr FrameRule fit{"/trainer/trainer.py", "_fit_impl"};

inline constexpr FrameRule dispatchers[]{
    fit,
    {"/trainer/trainer.py", "_run_stage"},
    {"/trainer/call.py"},
    {"/loops/fit_loop.py"},
    {"/loops/training_epoch_loop.py"},
    {"/loops/evaluation_loop.py"},
    {"/loops/fetchers.py"},
    {"/utilities/combined_loader.py"},
};

inline constexpr FrameRule saves[]{
    {"/callbacks/model_checkpoint.py", "_save_checkpoint"},
    {"/callbacks/model_checkpoint.py", "_save_topk_checkpoint"},
    {"/callbacks/model_checkpoint.py", "_save_last_checkpoint"},
    {"/trainer/trainer.py", "save_checkpoint"},
};

inline constexpr SettingRule settings[]{
    {"precision", fit, "self._accelerator_connector._precision_flag"},
    {"log_every_n_steps", fit, "self.log_every_n_steps"},
    {"accumulate_grad_batches", fit, "self.accumulate_grad_batches"},
    {"every_n_train_steps", saves[0], "self._every_n_train_steps"},
    {"every_n_epochs", saves[0], "self._every_n_epochs"},
};

inline constexpr AdviceRule advice[]{
    {"no-tensor-cores",
     "If the precision suffices, use Trainer(precision=\"bf16-mixed\").",
     {"precision", "|32-true|"}},
    {.finding = "host-sync",
     .text = "log_every_n_steps is {value}, and each log reads its values. Raise it.",
     .about = {"log_every_n_steps", "|1|"},
     .at = {"/utilities/apply_func.py"}},
    {.finding = "launch-bound",
     .text = "accumulate_grad_batches is {value}. Lower it, and use larger batches.",
     .about = {"accumulate_grad_batches", "!|1|"},
     .needs_memory = true},
    {"checkpoint-stall",
     "ModelCheckpoint's every_n_train_steps is {value}. Raise it.",
     {"every_n_train_steps", "!|0|"}},
    {"checkpoint-stall",
     "ModelCheckpoint's every_n_epochs is {value}. Raise it.",
     {"every_n_epochs", "!|0|"}},
    {"checkpoint-stall", "Trainer(plugins=[AsyncCheckpointIO()]) saves in the background."},
};

inline constexpr Framework framework{fit, {}, dispatchers, saves, settings, advice};

}  // namespace gpuwhy::lightning
