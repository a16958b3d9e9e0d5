#pragma once

#include "model/report.hpp"
#include "render/markdown_page.hpp"
#include "render/text_style.hpp"

// What accounts for a change, between runs or within one, in the same words for every format.
namespace gpuwhy {

/// Something that changed. Nothing in it is escaped yet.
struct ChangeItem {
  std::string part;  ///< A TimePart's id, or empty.
  std::string text;  ///< "waiting for input: 1.00 ms → 5.00 ms".
  Place place;
};

std::vector<ChangeItem> change_items(const CodeChanges& changes);
std::vector<ChangeItem> change_items(const Slowdown& slowdown);

/// "Steps became 1.52× slower at 31.2 s: 10.0 ms → 15.2 ms".
std::string slowdown_title(const Slowdown& slowdown);

void print_changes(TextPage& page, const std::vector<ChangeItem>& items);
void list_changes(MarkdownPage& page, const std::vector<ChangeItem>& items);

}  // namespace gpuwhy
