#include "tracer/cupti/loaded_binaries.hpp"

#include <link.h>

#include <algorithm>
#include <span>

namespace gpuwhy {
namespace {

/// The names are copied here, where the loader's lock keeps the binary from being unloaded.
int add_binary(dl_phdr_info* info, std::size_t, void* list) {
  LoadedBinary binary{.path = info->dlpi_name, .base = info->dlpi_addr};
  for (const Elf64_Phdr& segment : std::span{info->dlpi_phdr, info->dlpi_phnum}) {
    if (segment.p_type != PT_DYNAMIC) continue;
    binary.dynamic = reinterpret_cast<const Elf64_Dyn*>(binary.base + segment.p_vaddr);
  }
  if (binary.dynamic == nullptr) return 0;
  const char* names = binary.table<char>(DT_STRTAB);
  for (const Elf64_Dyn* entry = binary.dynamic; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_SONAME) binary.soname = names + entry->d_un.d_val;
    if (entry->d_tag == DT_NEEDED) binary.needed.emplace_back(names + entry->d_un.d_val);
  }
  static_cast<std::vector<LoadedBinary>*>(list)->push_back(std::move(binary));
  return 0;
}

}  // namespace

bool LoadedBinary::links(std::string_view library_soname) const {
  return std::ranges::find(needed, library_soname) != needed.end();
}

Elf64_Xword LoadedBinary::entry(Elf64_Sxword tag) const {
  const Elf64_Dyn* found = dynamic;
  while (found->d_tag != DT_NULL && found->d_tag != tag) ++found;
  return found->d_tag == tag ? found->d_un.d_val : 0;
}

std::vector<LoadedBinary> loaded_binaries() {
  std::vector<LoadedBinary> binaries;
  ::dl_iterate_phdr(add_binary, &binaries);
  return binaries;
}

std::pair<std::uintptr_t, std::uintptr_t> segment_around(const void* address) {
  using Bounds = std::pair<std::uintptr_t, std::uintptr_t>;
  const auto widen_to_segment = [](dl_phdr_info* info, std::size_t, void* data) {
    Bounds& bounds = *static_cast<Bounds*>(data);
    for (const Elf64_Phdr& segment : std::span{info->dlpi_phdr, info->dlpi_phnum}) {
      const Elf64_Addr start = info->dlpi_addr + segment.p_vaddr;
      if (segment.p_type != PT_LOAD || bounds.first - start >= segment.p_memsz) continue;
      bounds = {start, start + segment.p_memsz};
      return 1;
    }
    return 0;
  };
  Bounds bounds{reinterpret_cast<std::uintptr_t>(address), 0};
  return ::dl_iterate_phdr(widen_to_segment, &bounds) != 0 ? bounds : Bounds{};
}

}  // namespace gpuwhy
