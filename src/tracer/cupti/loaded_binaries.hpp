#pragma once

#include <elf.h>

#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

/// The program or one of its libraries. Its entries and tables last only while it stays loaded.
struct LoadedBinary {
  std::string path;  ///< Empty for the program.
  std::string soname;
  std::vector<std::string> needed;
  Elf64_Addr base = 0;
  const Elf64_Dyn* dynamic = nullptr;

  bool links(std::string_view library_soname) const;

  /// Zero if the dynamic section has no such entry.
  Elf64_Xword entry(Elf64_Sxword tag) const;

  template <class Item>
  const Item* table(Elf64_Sxword tag) const {
    // The loader adds the base to these, unless their section is read-only.
    const Elf64_Addr address = entry(tag);
    return reinterpret_cast<const Item*>(address < base ? address + base : address);
  }
};

/// In the order of loading.
std::vector<LoadedBinary> loaded_binaries();

/// The start and end of the loaded segment that holds an address. Zeros if none does.
std::pair<std::uintptr_t, std::uintptr_t> segment_around(const void* address);

}  // namespace gpuwhy
