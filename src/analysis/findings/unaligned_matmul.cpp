#include <fmt/format.h>

#include "analysis/findings/wasted_work.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {

namespace {

/// Rows then start at multiples of 16 bytes in any type, and fill the kernels' tiles.
constexpr std::int64_t good_side_multiple = 64;

std::string rates_text(const Summary& run, const WastedWork& work) {
  if (2 * work.time.shaped_ns <= work.time.ns)
    return fmt::format(" The largest is {}.", shorten(kernel_title(work.cost.largest_name), 80));
  std::string text =
      fmt::format(" They reach {}", format_flops(work.time.flops / work.time.shaped_ns * second));
  const CodeProfile::Time all = run.gpu_code.total(WorkPart::compute);
  if (const double ns = all.shaped_ns - work.time.shaped_ns; ns > 0.01 * all.shaped_ns) {
    text += fmt::format(", and this job's aligned ones {}",
                        format_flops((all.flops - work.time.flops) / ns * second));
  }
  return text + ".";
}

}  // namespace

std::optional<Diagnosis> find_unaligned_matmul(const Summary& run) {
  const std::optional<WastedWork> work = wasted_work(run, WasteKind::unaligned);
  if (!work) return std::nullopt;
  const Cost& kernels = work->cost;
  Finding finding{.id = "unaligned-matmul",
                  .title = "Unaligned matrices force slow kernels",
                  .evidence = fmt::format("{} cannot load 16 bytes at once, and take {}.{}{}",
                                          how_often(kernels, kernels.count, "product"),
                                          time_lost(run.profile, kernels, kernels.ns),
                                          rates_text(run, *work), work->modules_text()),
                  .fix =
                      "Pad their sides, such as a vocabulary or a hidden size, to multiples of 64. "
                      "Results stay if the padding is masked."};
  if (const std::int64_t side = work->odd_side; side != 0) {
    // A short side would grow several times over.
    const std::int64_t multiple = side < 8 * good_side_multiple ? 8 : good_side_multiple;
    finding.title = fmt::format("A matrix side of {} forces slow kernels", format_whole(side));
    finding.fix =
        fmt::format("Pad that side to a multiple of {}: {}. Results stay if the padding is masked.",
                    multiple, format_whole((side / multiple + 1) * multiple));
  } else if (2 * work->time.shaped_ns > work->time.ns) {
    finding.fix =
        "Their sides are fine, so a matrix starts or strides at an odd address, as a slice may. "
        "Copy it, or slice at multiples of 8. Results stay.";
  }
  return diagnose_waste(run, *work, std::move(finding));
}

}  // namespace gpuwhy
