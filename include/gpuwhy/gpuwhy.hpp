#pragma once

#include "gpuwhy/access_policy.hpp"
#include "gpuwhy/array.hpp"
#include "gpuwhy/dds.hpp"
#include "gpuwhy/error.hpp"
#include "gpuwhy/gpu_info.hpp"
#include "gpuwhy/l2_policy.hpp"
#include "gpuwhy/l2_tuner.hpp"
#include "gpuwhy/metrics_options.hpp"
#include "gpuwhy/monitor.hpp"
#include "gpuwhy/performance_stats.hpp"
#include "gpuwhy/resource_view.hpp"
#include "gpuwhy/texture.hpp"
