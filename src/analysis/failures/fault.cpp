#include <fmt/format.h>

#include "analysis/call_sites.hpp"
#include "analysis/failures/describe_causes.hpp"
#include "analysis/failures/last_places.hpp"
#include "analysis/failures/read_causes.hpp"
#include "model/xid.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr const char* hardware_fix =
    "This is no fault of the job. Give the kernel log's Xid lines to the machine's operator, and "
    "run on another GPU.";

bool was_used_by_job(const EventSource& source, GpuId gpu) {
  for (Cursor ops{source.rows<GpuOp>()}; const GpuOp* op = ops.next();) {
    if (op->gpu == gpu) return true;
  }
  return false;
}

/// The first in that time on one of the job's GPUs, unless a later one ends jobs.
std::optional<SeenXid> xid_within(const EventSource& source, Interval time) {
  std::optional<SeenXid> found;
  std::map<GpuId, bool> is_used;
  for (Cursor rows{source.rows<GpuReading>(time)}; const GpuReading* row = rows.next();) {
    if (!row->xid) continue;
    if (!is_used.contains(row->gpu)) is_used[row->gpu] = was_used_by_job(source, row->gpu);
    const SeenXid seen{row->start, *row->xid, source.catalog().gpus[row->gpu].index};
    if (is_used[row->gpu] && describe_xid(seen.code).ends_jobs) return seen;
    if (is_used[row->gpu] && !found) found = seen;
  }
  return found;
}

/// One that no call returned: the job hung, or died in a call that is not watched.
std::optional<SeenXid> final_xid(const EventSource& source, const LastLaunches& launches,
                                 const Ending& ending) {
  const std::optional<RunEnd>& end = source.catalog().end;
  if (ending.has_succeeded || (ending.silence.length() == 0 && !end)) return std::nullopt;
  const Nanos stopped = ending.silence.length() > 0 ? ending.silence.start : end->wall;
  const std::optional<SeenXid> xid =
      xid_within(source, {stopped - judged_time, stopped + judged_time});
  const bool ended_it =
      xid && describe_xid(xid->code).ends_jobs && launches.end_at(xid->time, ending, true);
  return ended_it ? xid : std::nullopt;
}

std::string_view words_for_error(std::uint32_t error) {
  const StickyError* known = find_sticky_error(error);
  return known != nullptr ? known->what : "an error";
}

std::string xid_words(const SeenXid& xid) {
  return fmt::format("Xid {} ({}){}", xid.code, describe_xid(xid.code).meaning,
                     xid.gpu_index ? fmt::format(" on GPU {}", *xid.gpu_index) : "");
}

std::string fix_for_fault(const Fault& fault) {
  std::string which;
  if (!fault.unfinished.is_certain()) {
    which = " With CUDA_LAUNCH_BLOCKING=1, the report names the one kernel.";
  } else if (!fault.unfinished.has_own_line && !fault.unfinished.rows[0].where.empty()) {
    which = " With CUDA_LAUNCH_BLOCKING=1, the report names the line of the launch that fails.";
  }
  if (fault.error == assert_error) {
    return "The assert's text is in the job's output. Often an index, a token id or a label is "
           "out of range." +
           which;
  }
  if (fault.error == launch_timeout_error)
    return "Shorten the kernel, or use a GPU that drives no display." + which;
  return "Check the kernel's indices, sizes and pointers; compute-sanitizer shows the access." +
         which;
}

}  // namespace

void add_fault(const EventSource& source, const LastLaunches& launches, Ending& ending) {
  const Catalog& catalog = source.catalog();
  std::optional<Note> survived;
  for (Cursor rows{source.rows<FailedCall>()}; const FailedCall* row = rows.next();) {
    if (find_sticky_error(row->error) == nullptr) continue;
    const std::optional<int> rank = rank_of(row->process, catalog);
    // A rank that dies takes the memory that its peers use with it.
    if (!ending.crashes.empty() && ending.crashes[0].time < row->start) continue;
    // A process may reset its device, and go on.
    if (!launches.end_at(row->start, ending, rank.has_value(), row->process) ||
        launches.works_after(row->process, row->start + judged_time)) {
      survived = {"gpu-fault",
                  fmt::format("At {}, a kernel failed with {}, and its results are lost. That did "
                              "not end the job.",
                              format_seconds(to_seconds(row->start)), words_for_error(row->error))};
      continue;
    }
    CallStacks stacks;
    stacks.want(row->process, row->correlation, row->start);
    stacks.read(source);
    ending.fault = {row->start,
                    row->error,
                    {rank, place_of_stack(stacks.of(row->process, row->correlation), catalog)},
                    read_unfinished(source, row->process, {row->start, row->start}, row->error)};
    ending.xid = xid_within(source, {row->start - judged_time, row->start + judged_time});
    return;
  }
  if (survived) ending.notes.push_back(*survived);
  ending.xid = final_xid(source, launches, ending);
}

Failure describe_fault(const Fault& fault, const std::optional<SeenXid>& xid) {
  const std::string_view what = words_for_error(fault.error);
  Failure failure{.kind = "gpu-fault",
                  .title = fmt::format("A kernel failed with {}", what),
                  .evidence = fmt::format("CUDA returned error {} at {}.", fault.error,
                                          format_seconds(to_seconds(fault.time))),
                  .fix = fix_for_fault(fault)};
  if (xid) failure.evidence += fmt::format(" The driver reported {}.", xid_words(*xid));
  if (!fault.noticed.place.where.empty() || fault.noticed.rank)
    failure.ranks.push_back(rank_place(fault.noticed, "noticed it"));
  const StickyError* known = find_sticky_error(fault.error);
  if ((known != nullptr && known->is_of_hardware) || (xid && describe_xid(xid->code).ends_jobs)) {
    failure.title = fmt::format("The GPU failed with {}", what);
    failure.fix = hardware_fix;
  } else {
    add_kernels(fault.unfinished, failure);
  }
  return failure;
}

Failure describe_hardware_error(const SeenXid& xid) {
  return {.kind = "gpu-fault",
          .title = "The driver reported " + xid_words(xid),
          .evidence = fmt::format("That was at {}, and the job did not get past it.",
                                  format_seconds(to_seconds(xid.time))),
          .fix = hardware_fix};
}

}  // namespace gpuwhy
