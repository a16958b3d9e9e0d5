#pragma once

#include "top/view.hpp"

namespace gpuwhy::top {

/// A byte that was typed, or one of these.
namespace key {
constexpr int enter = '\n';
constexpr int escape = 27;
constexpr int backspace = 127;
enum : int { up = 256, down, left, right, page_up, page_down, home, end };
}  // namespace key

/// Acts on a key. False if it ends the program.
bool press(int pressed, View& view, const Frame& frame);

/// The foot of the screen: a question, the outcome of the last key, or else the main keys.
Lines prompt(const View& view, int width);

Lines help(int width);

}  // namespace gpuwhy::top
