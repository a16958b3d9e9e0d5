#include "analysis/code/code_profile.hpp"

#include "analysis/code/borrow_code.hpp"
#include "analysis/code/xla_graphs.hpp"
#include "analysis/efficiency/mark_waste.hpp"
#include "analysis/efficiency/peaks.hpp"

namespace gpuwhy {
namespace {

/// An operator's work is spread over all that it launches, such as conversions and reductions.
void add_matrix_rates(std::span<CodeOp> ops, const Catalog& file, KernelTraitsTable& traits) {
  struct Call {
    double ns = 0;
    bool is_plain = false;
  };
  std::unordered_map<std::uint64_t, Call> calls;
  auto shaped = ops | std::views::filter([](const CodeOp& op) {
                  return op.code.matrix_inputs != 0 && !op.in_graph;
                });
  for (const CodeOp& op : shaped) {
    Call& call = calls[launch_key(op.process, op.code.matrix_launch)];
    call.ns += double(op.end - op.start);
    call.is_plain |= traits[op.name].is_plain;
  }
  std::map<std::pair<NameId, NameId>, std::optional<MatrixWork>> works;
  for (CodeOp& op : shaped) {
    const auto [entry, is_new] =
        works.try_emplace({op.code.matrix_operator, op.code.matrix_inputs});
    if (is_new)
      entry->second = matrix_work(file.names[entry->first.first], file.names[entry->first.second]);
    const std::optional<MatrixWork>& work = entry->second;
    const Call& call = calls[launch_key(op.process, op.code.matrix_launch)];
    if (!work || call.ns == 0) continue;
    op.rate = {*work, !call.is_plain};
    op.rate.flops /= call.ns;
    op.rate.bytes /= call.ns;
  }
}

CodeProfile::Time time_of(const CodeOp& op, const KernelTraits& kernel,
                          const std::optional<Peaks>& peaks) {
  const auto ns = double(op.end - op.start);
  const MatrixRate& rate = op.rate;
  CodeProfile::Time time{.ns = ns,
                         .count = 1,
                         .backward_ns = op.code.is_backward ? ns : 0,
                         .saved_ns = ns * (1 - op.waste.hopeful_left),
                         .saved_count = op.waste.hopeful_left == 0 ? 1.0 : 0.0,
                         .least_saved_ns = ns * (1 - op.waste.cautious_left),
                         .float32_ns = op.waste.may_be_float32 && !kernel.is_plain ? ns : 0,
                         .matrix_ns = kernel.is_matrix_work() ? ns : 0,
                         .plain_ns = kernel.is_plain ? ns : 0,
                         .unknown_ns = kernel.is_unknown && rate.flops == 0 ? ns : 0,
                         .shaped_ns = rate.flops > 0 ? ns : 0,
                         .flops = rate.flops * ns * (1 - rate.masked.value_or(0)),
                         .bytes = rate.bytes * ns};
  const std::optional<double> peak = peaks && rate.flops > 0
                                         ? peaks->flops(rate.element_bytes, rate.uses_tensor_cores)
                                         : std::nullopt;
  time.unshaped_ns = peak ? 0 : time.matrix_ns;
  if (!peak) return time;
  time.flops_peak_ns = time.flops / *peak * second;
  time.masked_peak_ns = (rate.flops * ns - time.flops) / *peak * second;
  if (rate.masked) {
    time.rated_ns = ns;
    time.limit_ns = std::max(time.flops_peak_ns, time.bytes / peaks->bytes_per_s * second);
  }
  return time;
}

}  // namespace

void CodeProfile::Time::add(const Time& more, double times) {
  for (double Time::*sum :
       {&Time::ns, &Time::count, &Time::backward_ns, &Time::saved_ns, &Time::saved_count,
        &Time::least_saved_ns, &Time::float32_ns, &Time::matrix_ns, &Time::plain_ns,
        &Time::unknown_ns, &Time::unshaped_ns, &Time::shaped_ns, &Time::flops, &Time::bytes,
        &Time::flops_peak_ns, &Time::masked_peak_ns, &Time::rated_ns, &Time::limit_ns}) {
    this->*sum += times * more.*sum;
  }
}

void CodeProfile::merge(const CodeProfile& other, double times, StackTable& code,
                        const Catalog& file) {
  std::pair<StackId, StackId> last_moved;
  for (const auto& [own, time] : other.sites) {
    if (own.stack != last_moved.first) last_moved = {own.stack, code.stack(own.stack, file)};
    Site site = own;
    site.stack = last_moved.second;
    for (NameId* name : {&site.annotation, &site.operation, &site.kernel})
      *name = code.name(*name, file);
    sites[site].add(time, times);
  }
}

CodeProfile::Time CodeProfile::total(WorkPart part) const {
  Time all;
  for (const auto& [site, time] : sites) {
    if (site.part == part) all.add(time);
  }
  return all;
}

CodeProfile profile_code(const PlannedFile& file, GpuId gpu, Sweep& sweep, const SweptGpu& swept) {
  const Catalog& catalog = file.source.catalog();
  std::vector<CodeOp> ops = read_code_sample(file, gpu, swept);
  add_matrix_rates(ops, catalog, sweep.traits);
  borrow_code(ops, catalog);
  name_xla_graph_kernels(ops, file.source, sweep.traits);
  mark_waste(std::span{ops}, sweep.traits);
  const std::optional<Peaks> peaks = peaks_of(catalog.gpus[gpu]);
  CodeProfile profile;
  for (const CodeOp& op : ops) {
    if (op.weight == 0) continue;
    const CodeProfile::Site site{
        op.code.stack,     op.code.annotation,
        op.code.operation, op.name,
        op.kind,           part_of(sweep.kinds(op)),
        op.waste.kind,     op.waste.kind == WasteKind::unaligned ? op.rate.odd_side : 0};
    profile.sites[site].add(time_of(op, sweep.traits[op.name], peaks), op.weight);
  }
  return profile;
}

}  // namespace gpuwhy
