#pragma once

#include "model/event_source.hpp"
#include "model/recent_job.hpp"

// Questions about a recording that is being written. `now` is the time since the start of its run.
namespace gpuwhy {

RecentJob analyse_recent(const EventSource& source, Nanos now, Nanos length);

/// For how long a job that has worked has not, if that is no pause between its steps. Else 0.
Nanos stalled_for(const EventSource& source, Nanos now, const Report& whole);

/// Whether the job has stalled, and how its last minute compares with `whole`, the report on it
/// all.
std::vector<Note> notes_on_lately(const EventSource& source, Nanos now, const Report& whole);

/// Whether the recording holds a trace window that opened after `since`, or enough of a long one.
bool has_window_since(const EventSource& source, Nanos since);

}  // namespace gpuwhy
