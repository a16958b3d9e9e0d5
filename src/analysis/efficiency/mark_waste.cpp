#include "analysis/efficiency/mark_waste.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace gpuwhy {
namespace {

using Kernels = std::span<const StreamKernel>;

/// Adam makes 18 passes over values of the parameters' size, and a fused kernel 7. For RMSprop it
/// is 13 and 5.
constexpr float fused_adam_share = 7.F / 18;
/// Attention's products have about the same FLOPs. This leaves room for their shapes' efficiency.
constexpr Nanos most_product_ratio = 4;
/// The same few kernels so many times in a row are a loop over tensors, not a formula.
constexpr std::size_t least_loop_rounds = 8;
constexpr std::size_t longest_loop_body = 16;

void set_waste(const StreamKernel& kernel, WasteKind kind, float cautious, float hopeful) {
  kernel.waste->kind = kind;
  kernel.waste->cautious_left = cautious;
  kernel.waste->hopeful_left = hopeful;
}

double kernels_ns(Kernels kernels) {
  double ns = 0;
  for (const StreamKernel& kernel : kernels) ns += double(kernel.ns);
  return ns;
}

/// Calls `visit(first, end)` for each longest stretch of unmarked kernels that have one of `roles`.
void for_each_stretch(Kernels all, std::initializer_list<KernelRole> roles, const auto& visit) {
  const auto fits = [&](const StreamKernel& kernel) {
    return kernel.waste->kind == WasteKind::none &&
           std::ranges::count(roles, kernel.traits.role) > 0;
  };
  for (std::size_t first = 0, end = 0; first < all.size(); first = end + 1) {
    for (end = first; end < all.size() && fits(all[end]);) ++end;
    if (end > first) visit(first, end);
  }
}

/// A product, one softmax among element-wise kernels, and a product. Backward, two on either side.
void mark_attention(Kernels all) {
  using enum KernelRole;
  for_each_stretch(
      all, {elementwise, softmax, softmax_backward}, [&](std::size_t first, std::size_t end) {
        const Kernels scores = all.subspan(first, end - first);
        const auto is_softmax = [](const StreamKernel& kernel) {
          return kernel.traits.role != elementwise;
        };
        if (std::ranges::count_if(scores, is_softmax) != 1) return;
        const StreamKernel& middle = *std::ranges::find_if(scores, is_softmax);
        const std::size_t side = middle.traits.role == softmax ? 1 : 2;
        if (first < side || end + side > all.size()) return;
        const Kernels whole = all.subspan(first - side, scores.size() + 2 * side);
        const auto is_product = [](const StreamKernel& kernel) {
          return kernel.traits.role == product;
        };
        if (std::size_t(std::ranges::count_if(whole, is_product)) != 2 * side) return;
        const auto [shortest, longest] = std::ranges::minmax(
            whole | std::views::filter(is_product) | std::views::transform(&StreamKernel::ns));
        if (longest > most_product_ratio * shortest ||
            std::ranges::any_of(whole, &StreamKernel::is_single_product))
          return;
        // Attention's softmax passes over as much as its products do. A classifier's is far
        // smaller.
        if (10 * double(middle.ns) < (kernels_ns(whole) - kernels_ns(scores)) / double(side))
          return;
        for (const StreamKernel& kernel : whole) {
          set_waste(kernel, WasteKind::attention, is_product(kernel) || &kernel == &middle ? 1 : 0,
                    is_product(kernel) ? 0.5 : 0);
        }
        // A product needs its heads in one piece, whereas a fused kernel takes any strides.
        const auto mark_copies = [](auto&& beside) {
          for (const StreamKernel& kernel : beside) {
            if (!kernel.traits.is_copy) break;
            set_waste(kernel, WasteKind::attention, 1, 0);
          }
        };
        mark_copies(all.first(first - side) | std::views::reverse);
        mark_copies(all.subspan(end + side));
      });
}

/// From the first moving average to the last step of a parameter. A fused optimizer launches about
/// as many kernels as one operation on lists does, or one for some dozens of tensors.
void mark_optimizer(Kernels all) {
  for_each_stretch(
      all, {KernelRole::elementwise, KernelRole::many_tensors},
      [&](std::size_t first, std::size_t end) {
        const auto is = [&](std::size_t at, AdamPart part) { return all[at].traits.adam == part; };
        while (first < end && !is(first, AdamPart::lerp) && !is(first, AdamPart::addcmul)) ++first;
        while (first < end && !is(end - 1, AdamPart::addcdiv)) --end;
        const Kernels update = all.subspan(first, end - first);
        const auto has = [&](AdamPart part) {
          return std::ranges::count(update, part, [](auto& kernel) { return kernel.traits.adam; }) >
                 0;
        };
        if (!has(AdamPart::addcmul) || !has(AdamPart::sqrt)) return;
        const auto is_kept = [&](const StreamKernel& kernel) {
          return kernel.traits.role == KernelRole::many_tensors
                     ? kernel.traits.adam == AdamPart::addcdiv
                     : &kernel == &update.back();
        };
        double kept_ns = 0;
        for (const StreamKernel& kernel : update)
          kept_ns += is_kept(kernel) ? double(kernel.ns) : 0;
        if (kept_ns == 0) return;
        for (const StreamKernel& kernel : update) {
          const float left =
              is_kept(kernel) ? fused_adam_share * float(kernels_ns(update) / kept_ns) : 0;
          set_waste(kernel, WasteKind::optimizer, 2 * left, left);
        }
      });
}

void mark_single_kernels(Kernels all) {
  const auto converts = [](const StreamKernel& kernel) {
    return kernel.traits.role == KernelRole::layout;
  };
  const bool has_conversions = std::ranges::any_of(all, converts);
  // Around such a layer, PyTorch converts instead.
  const bool must_convert =
      std::ranges::any_of(all, [](const StreamKernel& kernel) { return kernel.traits.needs_nchw; });
  for (const StreamKernel& kernel : all) {
    if (converts(kernel)) {
      set_waste(kernel, WasteKind::layout, must_convert ? 1 : 0, 0);
    } else if (has_conversions && kernel.traits.is_nchw) {
      set_waste(kernel, WasteKind::layout, 1, 0.5);
    } else if (kernel.traits.load_bytes > 0 && kernel.waste->kind == WasteKind::none) {
      const float width = float(kernel.traits.load_bytes) / 16;
      set_waste(kernel, WasteKind::unaligned, std::sqrt(width), width);
    }
  }
}

/// A fused kernel reads and writes about what the longest of its parts does.
void mark_chain(Kernels chain) {
  std::vector<const StreamKernel*> longest;
  for (const StreamKernel& kernel : chain) {
    if (kernel.traits.role == KernelRole::elementwise) longest.push_back(&kernel);
  }
  if (chain.size() < 2) return;
  std::ranges::stable_sort(longest, std::greater{}, &StreamKernel::ns);
  const std::size_t cautious = std::max<std::size_t>(2, longest.size() / 4);
  // At best it becomes part of the kernel before or after it.
  for (std::size_t i = 0; i < longest.size(); ++i)
    set_waste(*longest[i], WasteKind::elementwise, i < cautious ? 1 : 0, 0);
}

/// The kernels of a loop over tensors that starts with the first, or 0. Fusing it saves few bytes.
std::size_t loop_length(Kernels kernels) {
  for (std::size_t body = 1; body <= std::min(longest_loop_body, kernels.size()); ++body) {
    std::size_t end = body;
    while (end < kernels.size() && kernels[end].name == kernels[end - body].name) ++end;
    if (end / body >= (body == 1 ? 3 : least_loop_rounds)) return end;
  }
  return 0;
}

void mark_elementwise(Kernels all) {
  for_each_stretch(all, {KernelRole::elementwise, KernelRole::normalization},
                   [&](std::size_t first, std::size_t end) {
                     for (std::size_t at = first; at < end;) {
                       const std::size_t loop = loop_length(all.subspan(at, end - at));
                       if (loop > 0) {
                         mark_chain(all.subspan(first, at - first));
                         first = at + loop;
                       }
                       at += std::max<std::size_t>(1, loop);
                     }
                     mark_chain(all.subspan(first, end - first));
                   });
}

/// Compilers' kernels name no type. They are taken to have that of most matrix work.
void mark_float32(Kernels all) {
  Nanos plain_lead = 0;
  for (const StreamKernel& kernel : all) {
    if (kernel.traits.is_plain) {
      plain_lead += kernel.ns;
    } else if (kernel.traits.is_matrix_work()) {
      plain_lead -= kernel.ns;
    }
  }
  for (const StreamKernel& kernel : all) {
    const KernelTraits& traits = kernel.traits;
    // Autocast leaves parameters, and so their update, as they are.
    kernel.waste->may_be_float32 = (traits.is_float32 || (!traits.is_narrow && plain_lead > 0)) &&
                                   traits.role != KernelRole::many_tensors &&
                                   kernel.waste->kind != WasteKind::optimizer;
  }
}

}  // namespace

void mark_stream_waste(Kernels kernels) {
  mark_attention(kernels);
  mark_optimizer(kernels);
  mark_single_kernels(kernels);
  mark_elementwise(kernels);
  mark_float32(kernels);
}

}  // namespace gpuwhy
