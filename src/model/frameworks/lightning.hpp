#pragma once

#include "model/frameworks/framework.hpp"

// Paths leave out the package's name, which is lightning/pytorch or pytorch_lightning.
namespace gpuwhy::lightning {

inline constexpr FrameRule fit{"/trainer/trainer.py", "_fit_impl"};

inline constexpr FrameRule dispatchers[]{
    fit,
    {"/trainer/trainer.py", "_run"},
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

inline constexpr FrameRule logs[]{{"/logger_connector/logger_connector.py", "log_metrics"}};
inline constexpr FrameRule evaluates[]{{"/loops/evaluation_loop.py", "run"}};

inline constexpr SettingRule settings[]{
    {"precision", fit, "self._accelerator_connector._precision_flag"},
    {"log_every_n_steps", fit, "self.log_every_n_steps"},
    {"accumulate_grad_batches", fit, "self.accumulate_grad_batches"},
    {"val_check_interval", fit, "self.val_check_interval"},
    {"check_val_every_n_epoch", fit, "self.check_val_every_n_epoch"},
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
     "ModelCheckpoint's every_n_train_steps is {value}. Raise it{to_period}.",
     {"every_n_train_steps", "!|0|"}},
    {"checkpoint-stall",
     "ModelCheckpoint's every_n_epochs is {value}. Raise it.",
     {"every_n_epochs", "!|0|"}},
    {"checkpoint-stall", "Trainer(plugins=[AsyncCheckpointIO()]) saves in the background."},
    {.finding = "logging-stall",
     .text = "log_every_n_steps is {value}. Raise it{to_period}.",
     .about = {"log_every_n_steps"},
     .under = logs[0]},
    {"evaluation-stall",
     "val_check_interval is {value}. Raise it, or set limit_val_batches.",
     {"val_check_interval", "!|1|None|"}},
    {"evaluation-stall",
     "check_val_every_n_epoch is {value}. Raise it, or set limit_val_batches.",
     {"check_val_every_n_epoch"},
     {"val_check_interval", "|1|"}},
};

inline constexpr Framework framework{.frame = fit,
                                     .dispatchers = dispatchers,
                                     .saves = saves,
                                     .settings = settings,
                                     .advice = advice,
                                     .logs = logs,
                                     .evaluates = evaluates,
                                     .accumulation = "accumulate_grad_batches"};

}  // namespace gpuwhy::lightning
