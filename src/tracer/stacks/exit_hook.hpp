#pragma once

#include "tracer/channel.hpp"
#include "tracer/stacks/python_link.hpp"

namespace gpuwhy {

/// Has Python tell `run`, as it exits, what the frameworks' allocators know and CUDA does not: the
/// error that ended it, if that was for lack of memory, or else PyTorch's peaks. Needs no GIL.
void ask_allocators_at_exit(Channel& channel, const PythonLink& python);

}  // namespace gpuwhy
