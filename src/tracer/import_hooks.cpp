#include "tracer/import_hooks.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

namespace gpuwhy {
namespace {

#if defined(__aarch64__)
constexpr unsigned import_relocations[] = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT};
#else
constexpr unsigned import_relocations[] = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT};
#endif

template <class Item>
Item* at_address(Elf64_Addr address) {
  return reinterpret_cast<Item*>(address);
}

struct LoadedBinary {
  std::string path;
  Elf64_Addr base = 0;
  const Elf64_Dyn* dynamic = nullptr;
  Elf64_Addr read_only_start = 0;
  Elf64_Addr read_only_end = 0;

  Elf64_Xword entry(Elf64_Sxword tag) const {
    const Elf64_Dyn* found = dynamic;
    while (found->d_tag != DT_NULL && found->d_tag != tag) ++found;
    return found->d_tag == tag ? found->d_un.d_val : 0;
  }

  template <class Item>
  const Item* table(Elf64_Sxword tag) const {
    // The loader adds the base to these, unless their section is read-only.
    const Elf64_Addr address = entry(tag);
    return at_address<const Item>(address < base ? address + base : address);
  }

  bool links(std::string_view library) const {
    for (const Elf64_Dyn* needed = dynamic; needed->d_tag != DT_NULL; ++needed) {
      if (needed->d_tag != DT_NEEDED) continue;
      const std::string_view name = table<char>(DT_STRTAB) + needed->d_un.d_val;
      if (name.starts_with(library)) return true;
    }
    return false;
  }
};

struct BinariesLinking {
  std::string_view library;
  std::vector<LoadedBinary> found;
};

int add_if_linking(dl_phdr_info* info, std::size_t, void* data) {
  LoadedBinary binary{.base = info->dlpi_addr};
  for (const Elf64_Phdr& segment : std::span{info->dlpi_phdr, info->dlpi_phnum}) {
    const Elf64_Addr start = binary.base + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) binary.dynamic = at_address<Elf64_Dyn>(start);
    if (segment.p_type != PT_GNU_RELRO) continue;
    binary.read_only_start = start;
    binary.read_only_end = start + segment.p_memsz;
  }
  auto& search = *static_cast<BinariesLinking*>(data);
  if (binary.dynamic != nullptr && binary.links(search.library)) {
    binary.path = info->dlpi_name;
    search.found.push_back(std::move(binary));
  }
  return 0;
}

void write_slot(const LoadedBinary& binary, Elf64_Addr address, void* value) {
  const auto page_size = static_cast<Elf64_Addr>(::sysconf(_SC_PAGESIZE));
  const Elf64_Addr page = address / page_size * page_size;
  // The loader leaves the last, partial page writable.
  const bool is_read_only =
      address >= binary.read_only_start && page + page_size <= binary.read_only_end;
  void* memory = at_address<void>(page);
  if (is_read_only && ::mprotect(memory, page_size, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref{*at_address<void*>(address)}.store(value);
  if (is_read_only) ::mprotect(memory, page_size, PROT_READ);
}

void hook_relocations(const LoadedBinary& binary, std::span<const Elf64_Rela> relocations,
                      std::span<const ImportHook> hooks) {
  const auto* symbols = binary.table<Elf64_Sym>(DT_SYMTAB);
  const char* names = binary.table<char>(DT_STRTAB);
  for (const Elf64_Rela& relocation : relocations) {
    if (std::ranges::count(import_relocations, ELF64_R_TYPE(relocation.r_info)) == 0) continue;
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    if (symbol.st_shndx != SHN_UNDEF) continue;
    const std::string_view name = names + symbol.st_name;
    for (const ImportHook& hook : hooks) {
      if (hook.symbol != name) continue;
      write_slot(binary, binary.base + relocation.r_offset, hook.replacement);
    }
  }
}

}  // namespace

void hook_imports(std::string_view library, std::span<const ImportHook> hooks) {
  BinariesLinking search{library};
  ::dl_iterate_phdr(add_if_linking, &search);
  for (const LoadedBinary& binary : search.found) {
    // This waits for a binary that is still being loaded, and keeps it from being unloaded.
    const char* path = binary.path.empty() ? nullptr : binary.path.c_str();
    if (::dlopen(path, RTLD_LAZY | RTLD_NOLOAD) == nullptr) continue;
    for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      const std::size_t count = binary.entry(size) / sizeof(Elf64_Rela);
      hook_relocations(binary, {binary.table<Elf64_Rela>(table), count}, hooks);
    }
  }
}

}  // namespace gpuwhy
