#include "analysis/memory/holdings.hpp"

#include "analysis/call_sites.hpp"
#include "model/frameworks/framework.hpp"

namespace gpuwhy {
namespace {

constexpr FrameRule model_loading_rules[]{{"/torch/nn/modules/module.py", "_apply"},
                                          {"/torch/nn/modules/", "__init__"},
                                          {"/torch/serialization.py", "load"},
                                          {"/transformers/core_model_loading.py"},
                                          {"/model_loader/"},
                                          {"/safetensors/"},
                                          {"/", "from_pretrained"}};

struct ProcessHoldings {
  std::map<std::uint64_t, MemoryEvent> by_address;
  std::uint64_t bytes = 0;

  void add(const MemoryEvent& event) {
    bytes = event.released ? bytes - std::min(bytes, event.bytes) : bytes + event.bytes;
    if (event.released) {
      by_address.erase(event.address);
    } else if (event.address != 0) {
      by_address[event.address] = event;
    }
  }
};

}  // namespace

bool loads_a_model(StackId stack, const Catalog& catalog) {
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const StackFrame& frame = catalog.stacks[stack];
    const auto matches = [&](const FrameRule& rule) {
      return rule.matches(catalog.names[frame.file], catalog.names[frame.function]);
    };
    if (!frame.users_own && std::ranges::any_of(model_loading_rules, matches)) return true;
  }
  return false;
}

Holdings::Holdings(const EventSource& source, GpuId gpu, Nanos time) : catalog_{source.catalog()} {
  std::map<ProcessId, ProcessHoldings> all;
  for (Cursor rows{source.rows<MemoryEvent>()}; const MemoryEvent* row = rows.next(time);) {
    const bool is_alive = catalog_.processes[row->process].ended.value_or(max_time) >= time;
    if (row->gpu == gpu && row->kind == MemoryKind::device && is_alive) all[row->process].add(*row);
  }
  CallStacks stacks;
  for (const auto& [process, held] : all) {
    bytes_ += held.bytes;
    largest_ = std::max(largest_, held.bytes);
    for (const auto& [address, event] : held.by_address)
      stacks.want(process, event.call, event.start);
  }
  stacks.read(source);
  for (const auto& [process, held] : all) {
    for (const auto& [address, event] : held.by_address) {
      const StackId stack = stacks.of(process, event.call);
      if (stack != 0) blocks_.push_back({event.start, event.bytes, stack});
    }
  }
}

std::vector<AllocationSite> Holdings::sites(Nanos since) const {
  std::map<StackId, AllocationSite> by_stack;
  for (const Block& block : blocks_) {
    if (block.made < since) continue;
    by_stack[block.stack].bytes += block.bytes;
    ++by_stack[block.stack].count;
  }
  std::map<std::string, AllocationSite> by_line;
  for (const auto& [stack, part] : by_stack) {
    const Place place = place_of_stack(stack, catalog_);
    if (place.where.empty()) continue;
    AllocationSite& site = by_line[place.where];
    site = {{place.where, place.source}, site.bytes + part.bytes, site.count + part.count};
  }
  std::vector<AllocationSite> sorted;
  sorted.reserve(by_line.size());
  for (auto& [where, site] : by_line) sorted.push_back(std::move(site));
  std::ranges::stable_sort(sorted, std::greater{}, &AllocationSite::bytes);
  return sorted;
}

bool Holdings::is_mostly_loaded(Nanos since) const {
  double balance = 0;
  for (const Block& block : blocks_) {
    if (block.made < since) continue;
    balance += (loads_a_model(block.stack, catalog_) ? 1 : -1) * double(block.bytes);
  }
  return balance > 0;
}

}  // namespace gpuwhy
