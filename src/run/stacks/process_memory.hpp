#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace gpuwhy {

using Address = std::uint64_t;

/// What was read makes no sense, as when the process changed it meanwhile.
struct Unreadable {
  int error = 0;  ///< The errno value, if the reading itself failed.
};

/// Another process's memory, which may hold anything.
class Memory {
 public:
  virtual ~Memory() = default;

  /// Throws Unreadable.
  virtual void copy(Address from, void* to, std::size_t size) const = 0;

  std::string bytes(Address from, std::size_t size) const {
    std::string text(size, '\0');
    if (size > 0) copy(from, text.data(), size);
    return text;
  }
};

/// Reads without stopping the process.
class ProcessMemory : public Memory {
 public:
  explicit ProcessMemory(pid_t process) : process_{process} {}
  void copy(Address from, void* to, std::size_t size) const override;

 private:
  pid_t process_;
};

/// Reads each page once, so that neighbouring frames cost one system call and are of one moment.
class PageCache : public Memory {
 public:
  explicit PageCache(const Memory& memory) : memory_{memory} {}

  void copy(Address from, void* to, std::size_t size) const override;
  void clear() { used_ = 0; }

  template <class Value = Address>
  Value at(Address address) const {
    Value value{};
    copy(address, &value, sizeof value);
    return value;
  }

 private:
  static constexpr std::size_t page_bytes = 4096;
  static constexpr std::size_t most_pages = 16;

  const char* page_at(Address start) const;

  const Memory& memory_;
  mutable std::vector<std::array<char, page_bytes>> pages_{most_pages};
  mutable std::array<Address, most_pages> starts_{};
  mutable std::size_t used_ = 0;
};

}  // namespace gpuwhy
