#include "run/stacks/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "support/file_descriptor.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// libdw holds all of it in memory.
constexpr std::uint64_t max_debug_info_bytes = 512 << 20;
constexpr std::string_view kernel_stub_prefix = "__device_stub_";

std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }

std::uint64_t unloaded_bytes(Elf* elf) {
  std::uint64_t bytes = 0;
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf, section)) != nullptr;) {
    if (::gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_ALLOC) != 0) continue;
    bytes += std::min(header.sh_size, max_debug_info_bytes);
  }
  return bytes;
}

std::string_view text_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return text_or_empty(::dwarf_formstring(::dwarf_attr_integrate(&entry, name, &attribute)));
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return ::dwarf_formudata(::dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : 0;
}

/// Clang writes no table of addresses, so each unit is asked.
std::optional<Dwarf_Die> unit_at(Dwarf* dwarf, std::uint64_t address) {
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       ::dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    if (::dwarf_haspc(&root, address) == 1) return root;
  }
  return std::nullopt;
}

/// The function at this address, and then each that was inlined into it.
bool find_functions(Dwarf_Die& parent, std::uint64_t address, std::vector<Dwarf_Die>& found,
                    int depth = 0) {
  constexpr int max_depth = 256;
  Dwarf_Die child;
  for (int end = depth < max_depth ? ::dwarf_child(&parent, &child) : 1; end == 0;
       end = ::dwarf_siblingof(&child, &child)) {
    const int tag = ::dwarf_tag(&child);
    if (::dwarf_haspc(&child, address) == 1) {
      if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) found.push_back(child);
      find_functions(child, address, found, depth + 1);
      return true;
    }
    // A lambda's code is described inside the function that defines it.
    if (found.empty() && find_functions(child, address, found, depth + 1)) return true;
  }
  return false;
}

}  // namespace

void DebugInfo::Close::operator()(Elf* elf) const { ::elf_end(elf); }
void DebugInfo::Close::operator()(Dwarf* dwarf) const { ::dwarf_end(dwarf); }

DebugInfo::DebugInfo(const std::string& path) {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  ::elf_version(EV_CURRENT);
  // Read, not mapped: a build that overwrote the file would end us with SIGBUS.
  elf_.reset(::elf_begin(file.get(), ELF_C_READ, nullptr));
  if (!elf_) return;
  read_symbols();
  if (unloaded_bytes(elf_.get()) < max_debug_info_bytes) {
    dwarf_.reset(::dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  }
  ::elf_cntl(elf_.get(), ELF_C_FDDONE);
}

void DebugInfo::read_symbols() {
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf_.get(), section)) != nullptr;) {
    // A stripped file still names the functions that it exports.
    if (::gelf_getshdr(section, &header) == nullptr ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) {
      continue;
    }
    Elf_Data* table = ::elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; ::gelf_getsym(table, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      const auto name = text_or_empty(::elf_strptr(elf_.get(), header.sh_link, symbol.st_name));
      functions_.push_back({symbol.st_value, symbol.st_size, name});
      if (contains(name, kernel_stub_prefix)) kernel_stubs_.push_back(name);
    }
  }
  std::ranges::stable_sort(functions_, {}, &Function::start);
}

std::string_view DebugInfo::function_at(std::uint64_t address) const {
  const auto next = std::ranges::upper_bound(functions_, address, {}, &Function::start);
  if (next == functions_.begin() || address - next[-1].start >= next[-1].size) return {};
  return next[-1].name;
}

std::vector<SourceLine> DebugInfo::lines_at(std::uint64_t address) const {
  std::optional<Dwarf_Die> unit = unit_at(dwarf_.get(), address);
  Dwarf_Line* row = unit ? ::dwarf_getsrc_die(&*unit, address) : nullptr;
  Dwarf_Files* files = nullptr;
  int line = 0;
  if (::dwarf_lineno(row, &line) != 0 || ::dwarf_getsrcfiles(&*unit, &files, nullptr) != 0) {
    return {};
  }
  const std::filesystem::path folder = text_of(*unit, DW_AT_comp_dir);
  const auto located = [&](const char* file) {
    return file != nullptr ? (folder / file).lexically_normal().string() : "";
  };
  std::vector<SourceLine> lines{{std::string{function_at(address)},
                                 located(::dwarf_linesrc(row, nullptr, nullptr)),
                                 static_cast<std::uint32_t>(line)}};
  std::vector<Dwarf_Die> functions;
  find_functions(*unit, address, functions);
  for (; functions.size() > 1; functions.pop_back()) {
    Dwarf_Die& inlined = functions.back();
    const std::string_view mangled = text_of(inlined, DW_AT_linkage_name);
    lines.back().function = mangled.empty() ? text_of(inlined, DW_AT_name) : mangled;
    const Dwarf_Word file = number_of(inlined, DW_AT_call_file);
    lines.push_back({std::string{function_at(address)},
                     located(::dwarf_filesrc(files, file, nullptr, nullptr)),
                     static_cast<std::uint32_t>(number_of(inlined, DW_AT_call_line))});
  }
  return lines;
}

bool DebugInfo::launches_its_kernel(std::string_view function) const {
  std::string stub = std::string{kernel_stub_prefix}.append(function);
  // Of a kernel that is static or in an unnamed namespace, only the end of the name is the same.
  for (const std::string_view local : {"_ZL", "_ZN12_GLOBAL__N_1"}) {
    if (function.starts_with(local)) stub = function.substr(local.size());
  }
  return std::ranges::any_of(kernel_stubs_, [&](auto name) { return contains(name, stub); });
}

}  // namespace gpuwhy
