#pragma once

#include "model/frameworks/framework.hpp"

namespace gpuwhy::transformers {

inline constexpr std::string_view trainer_file = "/transformers/trainer.py";
inline constexpr FrameRule train{trainer_file, "train"};

inline constexpr FrameRule trainer_dispatchers[]{
    train,
    {trainer_file, "_inner_training_loop"},
    {trainer_file, "_run_epoch"},
    {trainer_file, "_maybe_log_save_evaluate"},
    {trainer_file, "get_batch_samples"},
    {"/transformers/trainer_callback.py", "call_event"},
    {"/transformers/trainer_utils.py", "__call__"},
};

inline constexpr FrameRule trainer_saves[]{
    {trainer_file, "_save_checkpoint"},
    {trainer_file, "save_model"},
    {"/transformers/modeling_utils.py", "save_pretrained"},
};

inline constexpr FrameRule trainer_logs[]{{trainer_file, "log"}};
inline constexpr FrameRule trainer_evaluates[]{{trainer_file, "_evaluate"}};

inline constexpr SettingRule trainer_settings[]{
    {"dataloader_num_workers", train, "self.args.dataloader_num_workers"},
    {"dataloader_pin_memory", train, "self.args.dataloader_pin_memory"},
    {"dataloader_persistent_workers", train, "self.args.dataloader_persistent_workers"},
    {"per_device_train_batch_size", train, "self.args.per_device_train_batch_size"},
    {"gradient_accumulation_steps", train, "self.args.gradient_accumulation_steps"},
    {"gradient_checkpointing", train, "self.args.gradient_checkpointing"},
    {"logging_nan_inf_filter", train, "self.args.logging_nan_inf_filter"},
    {"torch_empty_cache_steps", train, "self.args.torch_empty_cache_steps"},
    {"torch_compile", train, "self.args.torch_compile"},
    {"optim", train, "self.args.optim._value_"},
    {"bf16", train, "self.args.bf16"},
    {"save_strategy", train, "self.args.save_strategy._value_"},
    {"save_steps", train, "self.args.save_steps"},
    {"save_only_model", train, "self.args.save_only_model"},
    {"logging_steps", train, "self.args.logging_steps"},
    {"eval_strategy", train, "self.args.eval_strategy._value_"},
    {"eval_steps", train, "self.args.eval_steps"},
    {"load_best_model_at_end", train, "self.args.load_best_model_at_end"},
};

inline constexpr std::string_view filter_advice =
    "logging_nan_inf_filter is {value}, which reads the loss in every step. Set it to False.";

inline constexpr AdviceRule trainer_advice[]{
    {"input-stall",
     "dataloader_num_workers is {value}. Raise it to {workers}.",
     {"dataloader_num_workers"}},
    {"input-stall",
     "Set TrainingArguments' dataloader_num_workers to {workers} or more.",
     {"dataloader_num_workers", "|?|"}},
    {"input-stall",
     "Keep the workers between epochs with dataloader_persistent_workers=True.",
     {"dataloader_persistent_workers", "|False|"}},
    {"input-stall", "Set dataloader_pin_memory=True.", {"dataloader_pin_memory", "|False|"}},
    {"pageable-copy", "Set dataloader_pin_memory=True.", {"dataloader_pin_memory", "|False|"}},
    {.finding = "launch-bound",
     .text = "per_device_train_batch_size is {value}. Raise it, if memory allows.",
     .about = {"per_device_train_batch_size"},
     .needs_memory = true},
    {.finding = "launch-bound",
     .text = "Lower gradient_accumulation_steps from {value} to match.",
     .about = {"gradient_accumulation_steps", "!|1|"},
     .needs_memory = true},
    {.finding = "launch-bound",
     .text = "Without gradient_checkpointing, the forward pass is launched only once.",
     .about = {"gradient_checkpointing", "|True|"},
     .needs_memory = true},
    {"launch-bound", "torch_compile=True makes fewer launches.", {"torch_compile", "|False|"}},
    {.finding = "host-sync",
     .text = "logging_steps is {value}, and each log reads the loss. Raise it.",
     .about = {"logging_steps"},
     .at = {trainer_file, "_maybe_log_save_evaluate"}},
    {.finding = "host-sync",
     .text = filter_advice,
     .about = {"logging_nan_inf_filter", "|True|"},
     .at = {trainer_file, "_run_epoch"}},
    {.finding = "host-sync",
     .text = filter_advice,
     .about = {"logging_nan_inf_filter", "|True|"},
     .at = {trainer_file, "_inner_training_loop"}},
    {"unfused-elementwise",
     "Set torch_compile=True. Results change by rounding.",
     {"torch_compile", "|False|"}},
    {"unfused-optimizer",
     "optim is {value}. Set it to \"adamw_torch_fused\". Results change by rounding.",
     {"optim", "|adamw_torch|"}},
    {"allocation-churn",
     "torch_empty_cache_steps is {value}. Leave it out.",
     {"torch_empty_cache_steps", "!|None|"}},
    {"no-tensor-cores",
     "If the precision suffices, set bf16=True, or from Ampere on tf32=True.",
     {"bf16", "|False|"}},
    {"checkpoint-stall",
     "save_strategy is {value}. Save by steps, and less often.",
     {"save_strategy", "|epoch|best|"}},
    {"checkpoint-stall",
     "save_steps is {value}. Raise it{to_period}.",
     {"save_steps"},
     {"save_strategy", "|steps|"}},
    {"checkpoint-stall",
     "If you need not resume, save_only_model=True writes less.",
     {"save_only_model", "|False|"}},
    {.finding = "logging-stall",
     .text = "logging_steps is {value}. Raise it{to_period}.",
     .about = {"logging_steps"},
     .under = trainer_logs[0]},
    {"evaluation-stall",
     "eval_strategy is {value}. Evaluate by steps, and less often, or on fewer examples.",
     {"eval_strategy", "|epoch|"}},
    {"evaluation-stall",
     "eval_steps is {value}. Raise it{to_period}, or evaluate on fewer examples.",
     {"eval_steps"},
     {"eval_strategy", "|steps|"}},
    {"evaluation-stall",
     "With load_best_model_at_end, save_steps must stay a multiple of eval_steps.",
     {"load_best_model_at_end", "|True|"},
     {"eval_strategy", "|steps|"}},
};

inline constexpr Framework trainer{.frame = train,
                                   .dispatchers = trainer_dispatchers,
                                   .saves = trainer_saves,
                                   .settings = trainer_settings,
                                   .advice = trainer_advice,
                                   .logs = trainer_logs,
                                   .evaluates = trainer_evaluates,
                                   .accumulation = "gradient_accumulation_steps"};

inline constexpr FrameRule generating{"/transformers/generation/utils.py", "generate"};
inline constexpr FrameRule generate_dispatchers[]{
    generating,
    {"/transformers/generation/utils.py", "_sample"},
    {"/transformers/generation/utils.py", "_beam_search"},
};

inline constexpr SettingRule generate_settings[]{
    {"use_cache", generating, "generation_config.use_cache"},
    {"cache_implementation", generating, "generation_config.cache_implementation"},
};

inline constexpr AdviceRule generate_advice[]{
    {"launch-bound", "Set use_cache=True.", {"use_cache", "|False|"}},
    {"launch-bound",
     "Pass cache_implementation=\"static\", so that generate can compile the decode step.",
     {"cache_implementation", "!|static|"}},
    {.finding = "launch-bound",
     .text = "More prompts in a batch take about the same time.",
     .needs_memory = true},
};

inline constexpr Framework generate{generating,     {}, generate_dispatchers, {}, generate_settings,
                                    generate_advice};

inline constexpr FrameRule eager_attention{"/transformers/", "eager_attention_forward"};
inline constexpr SettingRule attention_settings[]{
    {"attn_implementation", eager_attention, "module.config._attn_implementation_internal"},
};

inline constexpr AdviceRule attention_advice[]{
    {"unfused-attention",
     "attn_implementation is {value}. Set it to \"sdpa\". Results change by rounding.",
     {"attn_implementation", "|eager|"}},
    {"unfused-attention",
     "Load the model with attn_implementation=\"sdpa\". Results change by rounding.",
     {"attn_implementation", "|?|"}},
};

inline constexpr Framework attention{
    .frame = eager_attention, .settings = attention_settings, .advice = attention_advice};

}  // namespace gpuwhy::transformers
