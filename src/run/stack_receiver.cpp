#include "run/stack_receiver.hpp"

#include "run/wire_reading.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

void StackReceiver::receive_names(std::string_view payload) {
  for (std::string& name : wire::texts_in(payload)) names_.push_back(std::move(name));
}

void StackReceiver::receive_frames(std::string_view payload) {
  for (const wire::Frame& frame : wire::records_in<wire::Frame>(payload)) {
    wire::require(frame.file < names_.size() && frame.function < names_.size(), "an unknown name");
    const StackId caller = stack_of(frame.caller);
    const std::string& file = names_[frame.file];
    const bool is_native = frame.kind == wire::FrameKind::native;
    const ResolvedFrame resolved = is_native ? resolver_.native_frame(file, frame.position)
                                             : resolver_.python_frame(file, names_[frame.function],
                                                                      frame.position, caller == 0);
    stacks_.push_back(writer_.intern(StackFrame{
        caller, writer_.intern(resolved.file), writer_.intern(resolved.function),
        writer_.intern(resolved.source), is_native ? 0 : static_cast<std::uint32_t>(frame.position),
        resolved.users_own, frame.kind == wire::FrameKind::generator}));
  }
}

StackId StackReceiver::stack_of(StackId sent) const {
  wire::require(sent < stacks_.size(), "an unknown stack");
  return stacks_[sent];
}

}  // namespace gpuwhy
