/* gpuwhy's C API, in C99. Link with -lgpuwhy, or open libgpuwhy.so.0.
 *
 * A call that can fail returns a gpuwhy_status, and on failure leaves its results unwritten. Text
 * is UTF-8. No pointer may be NULL unless its comment allows it, but every _destroy and _free takes
 * NULL. Structs and numbers change only with the soname. */

#ifndef GPUWHY_GPUWHY_H
#define GPUWHY_GPUWHY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors and text */

typedef int32_t gpuwhy_status;

#define GPUWHY_OK 0
#define GPUWHY_ERROR_INPUT 1    /* An argument that gpuwhy cannot accept. */
#define GPUWHY_ERROR_DRIVER 2   /* The NVIDIA driver fails, or a call that needs it finds none. */
#define GPUWHY_ERROR_CALLBACK 3 /* The caller's own function asked to stop. */
#define GPUWHY_ERROR_SYSTEM 4   /* Anything else, such as a lack of memory or threads. */

/* The cause of this thread's last failure, valid until its next one. Empty before the first. */
const char* gpuwhy_last_error(void);

/* Such as "1.2.3". */
const char* gpuwhy_version(void);

/* Frees text that was given as `char*`. Text given as `const char*` is not the caller's to free. */
void gpuwhy_text_free(char* text);

/* Steps */

/* Tells `gpuwhy run` that a step has ended, in which this process did `items`; 0 if it counts none.
 * Without a profiler it returns at once. */
void gpuwhy_step(uint64_t items);

/* GPUs */

typedef struct gpuwhy_gpu_list gpuwhy_gpu_list;

/* The text lives as long as its list. */
typedef struct gpuwhy_gpu_info {
  const char* model;
  const char* uuid;
  const char* bus_id;
} gpuwhy_gpu_info;

/* In NVML's order. With no driver the list is empty. */
gpuwhy_status gpuwhy_list_gpus(gpuwhy_gpu_list** list, uint64_t* count);
gpuwhy_status gpuwhy_gpu_list_get(const gpuwhy_gpu_list* list, uint64_t index,
                                  gpuwhy_gpu_info* gpu);
void gpuwhy_gpu_list_destroy(gpuwhy_gpu_list* list);

/* Monitor */

/* Samples in the background until it is destroyed. Any number of threads may use it at once. */
typedef struct gpuwhy_monitor gpuwhy_monitor;

typedef struct gpuwhy_metrics_options {
  uint64_t metrics_interval_ms; /* From 10 to a day. */
  int32_t allow_metrics;        /* 0 switches the next two off. */
  int32_t allow_gpu_metrics;
  int32_t allow_cpu_metrics;
} gpuwhy_metrics_options;

/* Each is NaN where it is unknown. */
typedef struct gpuwhy_stats {
  double gpu_utilization; /* 0 to 1, like the next. */
  double memory_usage;
  double throughput; /* Operations a second. */
} gpuwhy_stats;

typedef struct gpuwhy_host_usage {
  double cpu_s;           /* NaN where it is unknown. */
  int64_t peak_rss_bytes; /* -1 where it is unknown. */
} gpuwhy_host_usage;

/* With NULL `options`, everything is sampled every 2000 ms. */
gpuwhy_status gpuwhy_monitor_create(const gpuwhy_metrics_options* options,
                                    gpuwhy_monitor** monitor);
gpuwhy_status gpuwhy_monitor_count(gpuwhy_monitor* monitor, uint64_t operations);
gpuwhy_status gpuwhy_monitor_stats(const gpuwhy_monitor* monitor, gpuwhy_stats* stats);
gpuwhy_status gpuwhy_monitor_host_usage(const gpuwhy_monitor* monitor, gpuwhy_host_usage* usage);

/* Why GPU figures are unknown or are not this program's alone, one reason a line. */
gpuwhy_status gpuwhy_monitor_notes(const gpuwhy_monitor* monitor, char** notes);
void gpuwhy_monitor_destroy(gpuwhy_monitor* monitor);

/* Three lines, with no final newline. */
gpuwhy_status gpuwhy_stats_report(const gpuwhy_stats* stats, char** report);

/* Resource views. These calls need no GPU. */

/* A dimension that the array lacks is 0. */
typedef struct gpuwhy_array_shape {
  uint32_t format; /* A CUarray_format. */
  uint32_t channels;
  uint64_t width;
  uint64_t height;
  uint64_t depth;
  uint32_t layers; /* A whole cubemap is one layer. */
  uint32_t levels;
  int32_t cubemap;
} gpuwhy_array_shape;

/* In the layout of CUDA_RESOURCE_VIEW_DESC. */
typedef struct gpuwhy_resource_view {
  uint32_t format; /* A CUresourceViewFormat. */
  uint64_t width;
  uint64_t height;
  uint64_t depth;
  uint32_t first_mipmap_level;
  uint32_t last_mipmap_level;
  uint32_t first_layer;
  uint32_t last_layer;
  uint32_t reserved[16];
} gpuwhy_resource_view;

/* All zeros select the whole array in its own format. */
typedef struct gpuwhy_view_selection {
  uint32_t level_count; /* 0: all from the first on, like the next. */
  uint32_t layer_count;
  uint32_t first_level;
  uint32_t first_layer;
  uint32_t format;
} gpuwhy_view_selection;

/* Both texts are NULL for a valid view. */
typedef struct gpuwhy_view_problem {
  const char* rule; /* An id that never changes. */
  char* message;
  int32_t driver_accepts; /* The driver lets it pass, though the view is not what it says. */
} gpuwhy_view_problem;

/* A broken rule is a result, not a failure. A NULL `array` stands for linear or pitched memory. */
gpuwhy_status gpuwhy_validate_view(const gpuwhy_array_shape* array,
                                   const gpuwhy_resource_view* view, gpuwhy_view_problem* problem);
gpuwhy_status gpuwhy_derive_view(const gpuwhy_array_shape* array,
                                 const gpuwhy_view_selection* selection,
                                 gpuwhy_resource_view* view);

/* L2 policies. A `stream` is a cudaStream_t or CUstream, and NULL is the legacy default stream. */

typedef struct gpuwhy_l2_tuning gpuwhy_l2_tuning;
typedef struct gpuwhy_l2_scope gpuwhy_l2_scope;

#define GPUWHY_ACCESS_NORMAL 0
#define GPUWHY_ACCESS_STREAMING 1
#define GPUWHY_ACCESS_PERSISTING 2

#define GPUWHY_L2_WINDOW_HELPS 0
#define GPUWHY_L2_NO_WINDOW_HELPS 1
#define GPUWHY_L2_UNSUPPORTED 2
#define GPUWHY_L2_BUDGET_TOO_SHORT 3

typedef struct gpuwhy_buffer {
  uint64_t address;
  uint64_t num_bytes;
} gpuwhy_buffer;

typedef struct gpuwhy_l2_policy {
  gpuwhy_buffer window;    /* With no bytes, the stream's window is left as it is. */
  int64_t set_aside_bytes; /* With -1, the set-aside is. */
  float hit_ratio;
  uint32_t hit_prop; /* A GPUWHY_ACCESS_ value, like the next. */
  uint32_t miss_prop;
} gpuwhy_l2_policy;

typedef struct gpuwhy_l2_trial {
  gpuwhy_l2_policy policy;
  uint64_t buffer; /* Its place in the list of buffers. */
  uint64_t samples;
  double gain;
} gpuwhy_l2_trial;

/* What it points to lives as long as its tuning. */
typedef struct gpuwhy_l2_result {
  gpuwhy_l2_policy policy; /* Changes nothing unless a window helps. */
  double gain;             /* With its 95% interval. */
  double gain_low;
  double gain_high;
  const char* summary;
  const char* table; /* The summary, and the ten best trials. */
  const gpuwhy_l2_trial* trials;
  uint64_t trial_count;
  int32_t outcome; /* A GPUWHY_L2_ value. */
} gpuwhy_l2_result;

/* Runs on the calling thread, and returns 0 to go on. It must not unwind or jump out. */
typedef int32_t (*gpuwhy_callback)(void* context);

typedef struct gpuwhy_l2_work {
  gpuwhy_callback run;   /* Enqueues kernels on the stream. Called many thousands of times. */
  gpuwhy_callback reset; /* NULL, or puts the data back before every run and after the last. */
  void* context;         /* Passed to both. May be NULL. */
} gpuwhy_l2_work;

/* Finds the policy under which `work` runs fastest, within `budget_ms`, for which 1500 is usual.
 * The stream and the set-aside are left as they were, also on failure. */
gpuwhy_status gpuwhy_tune_l2(void* stream, const gpuwhy_buffer* buffers, uint64_t buffer_count,
                             const gpuwhy_l2_work* work, uint64_t budget_ms,
                             gpuwhy_l2_tuning** tuning);
gpuwhy_status gpuwhy_l2_tuning_result(const gpuwhy_l2_tuning* tuning, gpuwhy_l2_result* result);
void gpuwhy_l2_tuning_destroy(gpuwhy_l2_tuning* tuning);

/* The stream's window and its context's set-aside, as the driver has them now. */
gpuwhy_status gpuwhy_l2_current_policy(void* stream, gpuwhy_l2_policy* policy);

/* Holds a policy on a stream, which must outlive the scope. */
gpuwhy_status gpuwhy_l2_scope_begin(void* stream, const gpuwhy_l2_policy* policy,
                                    gpuwhy_l2_scope** scope);

/* `note` says why less was granted than was asked for, or is empty. It lives as the scope does. */
gpuwhy_status gpuwhy_l2_scope_granted(const gpuwhy_l2_scope* scope, gpuwhy_l2_policy* granted,
                                      const char** note);

/* Waits for the stream and restores what was there before. Frees the scope even if that fails. */
gpuwhy_status gpuwhy_l2_scope_end(gpuwhy_l2_scope* scope);

#ifdef __cplusplus
}
#endif

#endif
