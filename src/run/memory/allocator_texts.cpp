#include "run/memory/allocator_texts.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

template <class Number>
Number leading_number(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Of a text that starts as in "1,024 bytes", "20.00 MiB" or "8.00GiB".
std::optional<std::uint64_t> leading_size(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,"), text.size());
  std::string digits{text.substr(0, end)};
  std::erase(digits, ',');
  const std::size_t unit_at = text.find_first_not_of(' ', end);
  if (digits.empty() || unit_at == text.npos) return std::nullopt;
  const std::size_t power = std::string_view{"BKMGTP"}.find(char(std::toupper(text[unit_at])));
  if (power == text.npos) return std::nullopt;
  return std::uint64_t(std::min(std::ldexp(leading_number<double>(digits), 10 * power), 0x1p62));
}

std::optional<std::string_view> text_after(std::string_view text, std::string_view words) {
  const std::size_t at = text.find(words);
  return at != text.npos ? std::optional{text.substr(at + words.size())} : std::nullopt;
}

std::optional<std::uint64_t> size_after(std::string_view text, std::string_view words) {
  return leading_size(text_after(text, words).value_or(""));
}

/// The number and its unit are the two words before these.
std::optional<std::uint64_t> size_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  const std::size_t unit = end == text.npos || end == 0 ? text.npos : text.rfind(' ', end - 1);
  if (unit == text.npos || unit == 0) return std::nullopt;
  return leading_size(text.substr(text.rfind(' ', unit - 1) + 1));
}

void read_gpu(std::string_view message, std::string_view words, AllocatorState& row) {
  const std::optional<std::string_view> rest = text_after(message, words);
  row.is_gpu_known = rest.has_value();
  row.gpu = leading_number<GpuId>(rest.value_or(""));
}

void read_pytorchs_error(std::string_view message, AllocatorState& row) {
  row.requested = size_after(message, "Tried to allocate ");
  row.limit = size_before(message, " allowed;");
  row.in_use = size_before(message, " is allocated by PyTorch");
  row.unused = size_before(message, " is reserved by PyTorch but unallocated");
  read_gpu(message, "GPU ", row);
  // Before PyTorch 2.1.
  if (const auto reserved = size_before(message, " reserved in total")) {
    row.in_use = size_before(message, " already allocated");
    row.unused = *reserved - std::min(*reserved, row.in_use.value_or(*reserved));
  }
}

std::optional<AllocatorState> read_error(std::string_view message) {
  AllocatorState row{.is_error = true};
  if (message.starts_with("CUDA out of memory.")) {
    read_pytorchs_error(message, row);
  } else if (message.starts_with("Out of memory allocating ")) {
    row.allocator = Allocator::cupy;
    row.requested = size_after(message, "allocating ");
    row.limit = size_after(message, "limit set to: ");
  } else if (contains(message, "RESOURCE_EXHAUSTED: ")) {
    // Its CPU backend has other words.
    row.allocator = Allocator::jax;
    row.requested = size_after(message, "while trying to allocate ");
    if (!row.requested) row.requested = size_after(message, "Failed to allocate request for ");
    if (!row.requested) return std::nullopt;
    read_gpu(message, "device ordinal ", row);
  } else {
    return std::nullopt;
  }
  return row;
}

PythonStack read_frames(std::span<const std::string> texts) {
  PythonStack stack;
  for (; texts.size() >= 3; texts = texts.subspan(3)) {
    PythonCode code{.file = texts[0], .name = texts[1], .lines{0, "", 1}};
    code.hash = code.hash_of_names();
    stack.push_back({std::make_shared<const PythonCode>(std::move(code)),
                     leading_number<std::uint32_t>(texts[2])});
  }
  std::ranges::reverse(stack);
  return stack;
}

}  // namespace

std::vector<ReportedAllocatorState> read_allocator_texts(std::span<const std::string> texts) {
  std::vector<ReportedAllocatorState> told;
  if (texts.size() >= 4 && texts[0] == "error") {
    std::optional<AllocatorState> row = read_error(texts[1]);
    if (!row) return told;
    row->layers = leading_number<std::uint32_t>(texts[3]);
    row->layer = std::min(leading_number<std::uint32_t>(texts[2]), row->layers);
    told.push_back({*row, read_frames(texts.subspan(4))});
  } else if (!texts.empty() && texts[0] == "peaks") {
    for (std::size_t at = 1; at + 1 < texts.size(); at += 2) {
      const auto in_use = leading_number<std::uint64_t>(texts[at]);
      const auto reserved = leading_number<std::uint64_t>(texts[at + 1]);
      if (reserved == 0 || in_use > reserved) continue;
      told.push_back({{.in_use = in_use,
                       .unused = reserved - in_use,
                       .gpu = GpuId(at / 2),
                       .is_gpu_known = true}});
    }
  }
  return told;
}

}  // namespace gpuwhy
