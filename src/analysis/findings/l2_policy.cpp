#include <fmt/format.h>

#include "analysis/findings/broken_rule.hpp"
#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_refused_l2_policy(const Summary& run) {
  BrokenRules broken;
  broken.add(run.settings.uses.windows);
  broken.add(run.settings.uses.set_asides);
  if (broken.first() == nullptr) return std::nullopt;
  return Diagnosis{
      {"l2-policy", "CUDA refused an L2 policy", broken.first()->place, broken.evidence(),
       "Correct the value, and check the call's result: a refused call changes nothing."},
      {Landmark::refused_l2_call}};
}

std::optional<Diagnosis> find_l2_misfit(const Summary& run) {
  const std::optional<L2Misfit>& misfit = run.settings.misfit;
  if (!misfit) return std::nullopt;
  const std::string set_aside = format_bytes(misfit->set_aside_bytes);
  const std::string persisting = format_bytes(misfit->persisting_bytes);
  if (misfit->overflows()) {
    return Diagnosis{
        {"l2-policy", "An L2 window overflows the set-aside", run.settings.misfit_place,
         fmt::format("It asks {} to persist in a set-aside of {}, so its lines may "
                     "evict each other.",
                     persisting, set_aside),
         "Lower the hit ratio or shorten the window, and time the job with and without "
         "it. gpuwhy::tune_l2 does both."},
        {Landmark::refused_l2_call}};
  }
  return Diagnosis{
      {"l2-policy", "The L2 set-aside is much larger than any window", run.settings.misfit_place,
       fmt::format("{} is set aside, and {}. That can slow all other accesses.", set_aside,
                   misfit->persisting_bytes == 0
                       ? "no window asks anything to persist"
                       : "the windows ask only " + persisting + " to persist"),
       "Set aside no more than should persist, and time the job with and without it. "
       "gpuwhy::tune_l2 does both."},
      {Landmark::refused_l2_call}};
}

}  // namespace gpuwhy
