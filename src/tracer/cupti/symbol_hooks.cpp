#include "tracer/cupti/symbol_hooks.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "tracer/cupti/loaded_binaries.hpp"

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

Elf64_Addr page_size() { return static_cast<Elf64_Addr>(::sysconf(_SC_PAGESIZE)); }
Elf64_Addr page_of(Elf64_Addr address) { return address / page_size() * page_size(); }

struct PageSearch {
  Elf64_Addr address;
  int protection = PROT_NONE;
};

int find_protection(dl_phdr_info* info, std::size_t, void* data) {
  auto& search = *static_cast<PageSearch*>(data);
  bool is_sealed = false;
  for (const Elf64_Phdr& segment : std::span{info->dlpi_phdr, info->dlpi_phnum}) {
    const Elf64_Addr start = info->dlpi_addr + segment.p_vaddr;
    if (search.address - start >= segment.p_memsz) continue;
    // The loader leaves the last, partial page writable.
    is_sealed |=
        segment.p_type == PT_GNU_RELRO && search.address < page_of(start + segment.p_memsz);
    if (segment.p_type != PT_LOAD) continue;
    search.protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                        ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  }
  if (is_sealed) search.protection = PROT_READ;
  return search.protection;
}

/// Writes into a loaded binary, unless the system forbids that.
void write_word(Elf64_Addr address, Elf64_Addr value) {
  PageSearch search{address};
  if (::dl_iterate_phdr(find_protection, &search) == PROT_NONE) return;
  void* page = at_address<void>(page_of(address));
  if (::mprotect(page, page_size(), search.protection | PROT_WRITE) != 0) return;
  std::atomic_ref{*at_address<Elf64_Addr>(address)}.store(value);
  ::mprotect(page, page_size(), search.protection);
}

Elf64_Addr address_of(const void* pointer) { return reinterpret_cast<Elf64_Addr>(pointer); }

void hook_relocations(const LoadedBinary& binary, std::span<const Elf64_Rela> relocations,
                      std::span<const SymbolHook> hooks) {
  const auto* symbols = binary.table<Elf64_Sym>(DT_SYMTAB);
  const char* names = binary.table<char>(DT_STRTAB);
  for (const Elf64_Rela& relocation : relocations) {
    if (std::ranges::count(import_relocations, ELF64_R_TYPE(relocation.r_info)) == 0) continue;
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    if (symbol.st_shndx != SHN_UNDEF) continue;
    const std::string_view name = names + symbol.st_name;
    for (const SymbolHook& hook : hooks) {
      if (hook.symbol != name) continue;
      write_word(binary.base + relocation.r_offset, address_of(hook.replacement));
    }
  }
}

}  // namespace

void hook_imports(void* library, std::span<const SymbolHook> hooks) {
  const link_map* loaded = nullptr;
  if (::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) return;
  const std::vector<LoadedBinary> binaries = loaded_binaries();
  const auto linked = std::ranges::find(binaries, loaded->l_ld, &LoadedBinary::dynamic);
  if (linked == binaries.end()) return;
  for (const LoadedBinary& binary : binaries) {
    if (!binary.links(linked->soname)) continue;
    // This waits for a binary that is still being loaded, and keeps it from being unloaded.
    const char* path = binary.path.empty() ? nullptr : binary.path.c_str();
    if (::dlopen(path, RTLD_LAZY | RTLD_NOLOAD) == nullptr) continue;
    for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      const std::size_t count = binary.entry(size) / sizeof(Elf64_Rela);
      hook_relocations(binary, {binary.table<Elf64_Rela>(table), count}, hooks);
    }
  }
}

void hook_export(const void* function, void* replacement) {
  Dl_info place{};
  void* entry = nullptr;
  const bool found = ::dladdr1(function, &place, &entry, RTLD_DL_SYMENT) != 0;
  if (!found || entry == nullptr || place.dli_saddr != function) return;
  // The loader adds the library's base to this.
  const Elf64_Addr& offset = static_cast<const Elf64_Sym*>(entry)->st_value;
  write_word(address_of(&offset), offset + address_of(replacement) - address_of(function));
}

}  // namespace gpuwhy
