#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

/// A series' labels, escaped. One with an empty value is left out, which means the same.
class Labels {
 public:
  Labels with(std::string_view name, std::string_view value) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// A page in Prometheus' text format. Samples may come in any order. One that is absent or not
/// finite is left out, and the others are plain decimals, as perf_analyzer needs.
class Page {
 public:
  using Value = std::optional<double>;

  // Names and help texts are literals.
  void gauge(std::string_view name, std::string_view help, const Labels& labels, Value value) {
    add(name, "gauge", help, labels, value);
  }
  void counter(std::string_view name, std::string_view help, const Labels& labels, Value value) {
    add(name, "counter", help, labels, value);
  }

  std::string text() const;

 private:
  void add(std::string_view name, std::string_view type, std::string_view help,
           const Labels& labels, Value value);

  std::vector<std::string> families_;
  std::map<std::string_view, std::size_t> positions_;
};

inline Page::Value scaled(Page::Value value, double factor) {
  return value ? Page::Value{*value * factor} : std::nullopt;
}

}  // namespace gpuwhy
