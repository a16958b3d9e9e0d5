#include "tracer/setting_log.hpp"

#include <cstring>
#include <functional>
#include <numeric>

#include "model/array_geometry.hpp"
#include "tracer/guest.hpp"

namespace gpuwhy {

SettingLog::SettingLog(StackSampler& stacks, LastingRows& lasting)
    : stacks_{stacks}, lasting_{lasting} {
  shielded([this] { driver_.emplace(); });
}

void SettingLog::on_call(const SettingFunction& function, const CUpti_CallbackData& call) {
  if (!driver_ || call.functionParams == nullptr) return;
  const SettingArguments arguments = function.read(call.functionParams);
  if (std::holds_alternative<std::monostate>(arguments)) return;

  const auto* l2_call = std::get_if<L2Call>(&arguments);
  thread_local std::optional<std::uint64_t> set_aside_before;
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (l2_call != nullptr && l2_call->target == L2Target::set_aside) {
      set_aside_before = set_aside();
    }
    return;
  }
  // The driver's call inside a runtime call has the same id.
  thread_local Correlation previous = 0;
  CUdevice device = 0;
  if (std::exchange(previous, call.correlationId) == call.correlationId ||
      driver_->device(&device) != CUDA_SUCCESS) {
    return;
  }
  const auto stamped = [&](auto row) {
    row.start = wire::now();
    row.error = *static_cast<const std::uint32_t*>(call.functionReturnValue);
    row.correlation = call.correlationId;
    row.gpu = static_cast<std::uint8_t>(device);
    return row;
  };
  if (l2_call != nullptr) return add_l2(stamped(*l2_call), set_aside_before);
  add_view(stamped(ViewCall{}), std::get<TextureArguments>(arguments),
           function.domain == CUPTI_CB_DOMAIN_RUNTIME_API);
}

std::optional<std::uint64_t> SettingLog::set_aside() const {
  std::size_t bytes = 0;
  if (driver_->limit(&bytes, CU_LIMIT_PERSISTING_L2_CACHE_SIZE) != CUDA_SUCCESS) return {};
  return bytes;
}

void SettingLog::add_l2(L2Call row, std::optional<std::uint64_t> set_aside_before) {
  std::unique_lock lock{mutex_};
  const bool is_first = !set_aside_is_known_[row.gpu];
  set_aside_is_known_[row.gpu] = true;
  lock.unlock();
  if (row.target == L2Target::set_aside) {
    row.set_aside_before = set_aside_before;
    row.set_aside_after = set_aside();
  } else if (is_first) {
    row.set_aside_before = row.set_aside_after = set_aside();
  }
  stacks_.sample_some(row.bytes * 31 + row.hit_ratio_bits + row.error, row.correlation);
  keep(l2_calls_, row);
}

void SettingLog::add_view(ViewCall row, const TextureArguments& texture, bool of_runtime) {
  // The runtime ignores the reserved words, and before CUDA 13 had none.
  const std::size_t size = of_runtime ? offsetof(ResourceView, reserved) : sizeof row.view;
  std::memcpy(static_cast<void*>(&row.view), texture.view, size);
  auto& reserved = row.view.reserved;
  reserved = {std::accumulate(reserved.begin(), reserved.end(), 0U, std::bit_or{})};

  if (texture.resource != nullptr && row.error != CUDA_ERROR_INVALID_HANDLE) {
    const CUresourcetype type = texture.resource->resType;
    if (type == CU_RESOURCE_TYPE_LINEAR || type == CU_RESOURCE_TYPE_PITCH2D) {
      row.resource = ViewedResource::linear;
    } else if (const std::optional<ArrayShape> array = describe(*texture.resource)) {
      row.resource = ViewedResource::array;
      row.array = *array;
    }
  }
  stacks_.sample_some(row.view.width * 31 + static_cast<unsigned>(row.view.format) * 7 + row.error,
                      row.correlation);
  keep(view_calls_, row);
}

std::optional<ArrayShape> SettingLog::describe(const CUDA_RESOURCE_DESC& resource) const {
  constexpr std::uint32_t most_levels = 32;
  CUarray array = nullptr;
  std::uint32_t levels = 0;
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    array = resource.res.array.hArray;
  } else if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    CUmipmappedArray chain = resource.res.mipmap.hMipmappedArray;
    // No call gives the number of levels.
    for (CUarray level = nullptr;
         chain && levels < most_levels && driver_->level(&level, chain, levels) == CUDA_SUCCESS;) {
      if (levels++ == 0) array = level;
    }
  }
  CUDA_ARRAY3D_DESCRIPTOR found{};
  if (array == nullptr || driver_->describe_array(&found, array) != CUDA_SUCCESS) return {};
  return described_shape(found, levels);
}

template <class Row>
void SettingLog::keep(std::vector<Row>& rows, const Row& row) {
  if (lasting_.offer(row)) return;
  const std::lock_guard lock{mutex_};
  if (rows.size() < wire::max_payload / sizeof row) {
    rows.push_back(row);
  } else {
    dropped_ = true;
  }
}

void SettingLog::send(Channel& channel) {
  std::unique_lock lock{mutex_};
  const std::vector<L2Call> l2_calls = std::exchange(l2_calls_, {});
  const std::vector<ViewCall> view_calls = std::exchange(view_calls_, {});
  bool whole = !std::exchange(dropped_, false);
  lock.unlock();
  whole &= l2_calls.empty() || channel.offer(wire::rows_of<L2Call>, bytes_of<L2Call>(l2_calls));
  whole &=
      view_calls.empty() || channel.offer(wire::rows_of<ViewCall>, bytes_of<ViewCall>(view_calls));
  if (whole || std::exchange(loss_was_noted_, true)) return;
  channel.send(wire::Type::lost_settings, {});
}

}  // namespace gpuwhy
