#include "recording/import/pytorch_collectives.hpp"

#include <algorithm>

#include "recording/import/decimal.hpp"

namespace gpuwhy::recording {
namespace {

/// By the names of c10::ScalarType. 0 for one that is unknown.
std::uint32_t bytes_of_scalar_type(std::string_view type) {
  constexpr std::pair<std::string_view, std::uint32_t> sizes[] = {
      {"Byte", 1},   {"Char", 1},   {"Bool", 1},         {"Short", 2},
      {"UInt16", 2}, {"Half", 2},   {"BFloat16", 2},     {"Int", 4},
      {"UInt32", 4}, {"Float", 4},  {"ComplexHalf", 4},  {"Long", 8},
      {"UInt64", 8}, {"Double", 8}, {"ComplexFloat", 8}, {"ComplexDouble", 16}};
  for (const auto& [name, bytes] : sizes) {
    if (type == name) return bytes;
  }
  return type.starts_with("Float8_") || type.starts_with("Float4_") ? 1 : 0;
}

}  // namespace

bool CollectiveArguments::read(JsonText& text, std::string_view key) {
  using namespace std::string_view_literals;
  const auto word = [&text] { return text.value().value_or(""sv); };
  if (key == "Collective name"sv) {
    name_ = word();
  } else if (key == "Process Group Name"sv) {
    group_name_ = std::hash<std::string_view>{}(word());
  } else if (key == "Process Group Ranks"sv) {
    group_ranks_ = std::hash<std::string_view>{}(word());
  } else if (key == "Group size"sv) {
    set_count(ranks_, parse_decimal(word()));
  } else if (key == "In msg nelems"sv) {
    set_count(elements_in_, parse_decimal(word()));
  } else if (key == "Out msg nelems"sv) {
    set_count(elements_out_, parse_decimal(word()));
  } else if (key == "dtype"sv) {
    element_bytes_ = bytes_of_scalar_type(word());
  } else if (key == "Seq"sv) {
    set_count(order_, parse_decimal(word()));
  } else {
    return false;
  }
  return true;
}

std::optional<CollectiveCall> CollectiveArguments::call(TraceBuilder& builder) const {
  const CollectiveKind kind = name_.empty() ? CollectiveKind::other : collective_named(name_);
  if (kind == CollectiveKind::other) return std::nullopt;
  builder.count_event();
  CollectiveCall call{.communicator = group_name_ == 0 ? 0 : 31 * group_name_ + group_ranks_,
                      .order = kind == CollectiveKind::send_recv || group_name_ == 0 ? 0 : order_,
                      .name = builder.name(name_),
                      .ranks = ranks_};
  std::uint64_t elements = std::max(elements_in_, elements_out_);
  if (kind == CollectiveKind::all_to_all) elements = elements_in_;
  // Only the root has the whole array.
  call.is_part = kind == CollectiveKind::gather || kind == CollectiveKind::scatter;
  if (call.is_part) elements = kind == CollectiveKind::gather ? elements_in_ : elements_out_;
  if (__builtin_mul_overflow(elements, element_bytes_, &call.bytes)) call.bytes = 0;
  return call;
}

void PytorchCollectives::add_operator(const CollectiveArguments& arguments, const Range& range) {
  std::optional<CollectiveCall> call = arguments.call(builder_);
  if (!call) return;
  std::tie(call->start, call->end, call->thread, call->process) =
      std::tie(range.start, range.end, range.thread, range.process);
  builder_.tables().rows<CollectiveCall>().push_back(*call);
}

void PytorchCollectives::add_kernel(const CollectiveArguments& arguments) {
  if (const std::optional<CollectiveCall> call = arguments.call(builder_))
    of_kernels_.emplace_back(builder_.tables().rows<GpuOp>().size() - 1, *call);
}

void PytorchCollectives::finish() {
  std::vector<CollectiveCall> calls;
  for (auto [position, call] : of_kernels_) {
    const GpuOp& op = builder_.tables().rows<GpuOp>()[position];
    call.start = call.end = op.start;
    call.correlation = op.correlation;
    call.process = op.process;
    if (call.correlation != 0) calls.push_back(call);
  }
  if (!calls.empty()) builder_.tables().rows<CollectiveCall>() = std::move(calls);
}

void name_collectives_by_ranges(EventTables& tables) {
  std::vector<CollectiveCall>& calls = tables.rows<CollectiveCall>();
  const std::vector<std::string>& names = tables.catalog.names;
  const auto is_collective = [](const std::string& name) { return name.starts_with("nccl:"); };
  if (!calls.empty() || std::ranges::none_of(names, is_collective)) return;
  for (const Range& range : tables.rows<Range>()) {
    if (!is_collective(names[range.name])) continue;
    calls.push_back({.start = range.start,
                     .end = range.end,
                     .name = range.name,
                     .thread = range.thread,
                     .process = range.process});
  }
}

}  // namespace gpuwhy::recording
