#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "top/screen.hpp"

struct screen;

namespace gpuwhy::top {

/// The terminal on standard input and output, which is put back as it was when this ends.
class Display {
 public:
  /// Null if the terminal cannot place its cursor. Sets the locale and the environment, so call it
  /// before any thread starts.
  static std::unique_ptr<Display> open(const TextStyle& style);

  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display();

  Size size() const;
  void show(const Lines& lines) const;

  struct Events {
    std::vector<int> keys;
    bool needs_redraw = false;
    bool closed = false;
  };

  /// Returns early for a key or a signal.
  Events wait(std::chrono::milliseconds limit) const;

 private:
  Display(::screen* terminal, const TextStyle& style);

  ::screen* terminal_;
  TextStyle style_;
};

}  // namespace gpuwhy::top
