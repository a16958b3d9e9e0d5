#pragma once

#include "gpuwhy/error.hpp"
#include "gpuwhy/gpu_info.hpp"
#include "gpuwhy/metrics_options.hpp"
#include "gpuwhy/monitor.hpp"
#include "gpuwhy/performance_stats.hpp"
