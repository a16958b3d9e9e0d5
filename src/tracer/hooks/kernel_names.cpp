#include "tracer/hooks/kernel_names.hpp"

#include <array>
#include <cstring>

#include "tracer/name_table.hpp"
#include "tracer/scramble.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_lasting_name_bytes = 4 << 20;
constexpr std::size_t max_known_addresses = 1 << 16;

struct RecentName {
  const void* address = nullptr;
  const char* name = nullptr;
  std::uint32_t generation = 0;
};

/// Spares most launches the lock.
RecentName& recent_name_at(const void* address) {
  thread_local std::array<RecentName, 512> recent_names{};
  return recent_names[scrambled(reinterpret_cast<std::uintptr_t>(address)) % recent_names.size()];
}

}  // namespace

const char* KernelNames::find(const void* address, bool is_handle) {
  if (address == nullptr) return nullptr;
  RecentName& recent = recent_name_at(address);
  const std::uint32_t generation = generation_;
  if (recent.address != address || recent.generation != generation)
    recent = {address, look_up(address, is_handle), generation};
  return recent.name;
}

const char* KernelNames::look_up(const void* address, bool is_handle) {
  std::unique_lock lock{mutex_};
  if (const auto known = by_address_.find(address); known != by_address_.end())
    return known->second;
  lock.unlock();
  const char* text = is_handle ? ask_driver(address) : static_cast<const char*>(address);
  if (text == nullptr) return nullptr;
  const std::string name{text, ::strnlen(text, NameTable::max_name_bytes)};
  lock.lock();
  if (name_bytes_ < max_lasting_name_bytes && names_.insert(name).second)
    name_bytes_ += name.size() + sizeof(std::string);
  if (by_address_.size() == max_known_addresses) by_address_.clear();
  const auto kept = names_.find(name);
  return by_address_[address] = kept != names_.end() ? kept->c_str() : nullptr;
}

/// A launch takes either kind of handle.
const char* KernelNames::ask_driver(const void* handle) const {
  void* given = const_cast<void*>(handle);
  const char* name = nullptr;
  const bool is_named =
      driver_.function_name(&name, static_cast<CUfunction>(given)) == CUDA_SUCCESS ||
      driver_.kernel_name(&name, static_cast<CUkernel>(given)) == CUDA_SUCCESS;
  return is_named ? name : nullptr;
}

void KernelNames::forget_addresses() {
  const std::lock_guard lock{mutex_};
  by_address_.clear();
  ++generation_;
}

}  // namespace gpuwhy
