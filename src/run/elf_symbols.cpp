#include "run/elf_symbols.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "support/file_descriptor.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::uint64_t max_table_bytes = 128 << 20;

/// Nothing unless the file holds all of the table.
template <class Table>
Table read_table(const FileDescriptor& file, std::uint64_t offset, std::uint64_t bytes) {
  if (bytes > max_table_bytes) return {};
  Table table;
  table.resize(bytes / sizeof(typename Table::value_type));
  const auto wanted = static_cast<ssize_t>(table.size() * sizeof(typename Table::value_type));
  const bool whole =
      ::pread(file.get(), table.data(), wanted, static_cast<off_t>(offset)) == wanted;
  return whole ? table : Table{};
}

}  // namespace

ElfSymbols::ElfSymbols(const std::string& path) {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  const auto headers = read_table<std::vector<Elf64_Ehdr>>(file, 0, sizeof(Elf64_Ehdr));
  if (headers.empty() || std::memcmp(headers[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      headers[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return;
  }
  const auto sections = read_table<std::vector<Elf64_Shdr>>(
      file, headers[0].e_shoff, headers[0].e_shnum * sizeof(Elf64_Shdr));
  const Elf64_Shdr* table = nullptr;
  for (const Elf64_Shdr& section : sections) {
    // A stripped file still names the functions that it exports.
    if (section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && table == nullptr)) {
      table = &section;
    }
  }
  if (table == nullptr || table->sh_link >= sections.size()) return;

  const Elf64_Shdr& strings = sections[table->sh_link];
  names_ = read_table<std::string>(file, strings.sh_offset, strings.sh_size);
  for (const auto& symbol :
       read_table<std::vector<Elf64_Sym>>(file, table->sh_offset, table->sh_size)) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0 &&
        symbol.st_name < names_.size()) {
      functions_.push_back({symbol.st_value, symbol.st_size, symbol.st_name});
    }
  }
  std::sort(functions_.begin(), functions_.end(),
            [](const Function& a, const Function& b) { return a.start < b.start; });
}

std::string_view ElfSymbols::function_at(std::uint64_t address) const {
  const auto next = std::partition_point(functions_.begin(), functions_.end(),
                                         [&](const Function& f) { return f.start <= address; });
  if (next == functions_.begin() || address - next[-1].start >= next[-1].size) return {};
  return names_.c_str() + next[-1].name;
}

bool ElfSymbols::launches_its_kernel(std::string_view function) const {
  return contains(names_, "__device_stub_" + std::string{function});
}

}  // namespace gpuwhy
