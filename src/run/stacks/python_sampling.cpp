#include "run/stacks/python_sampling.hpp"

#include <fmt/format.h>

#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

Note note_on_version(const wire::Interpreter& interpreter) {
  const std::string_view version{interpreter.version.data(), interpreter.version.size()};
  return {
      "no-python-stacks",
      fmt::format("No lines are named: gpuwhy cannot read the stacks of Python {}. It reads "
                  "CPython 3.{} to 3.{}.",
                  printable(version.substr(0, version.find_first_of({" \0", 2}))),
                  cpython_layouts[0].minor_version, std::end(cpython_layouts)[-1].minor_version)};
}

Note note_on_refusal(int error) {
  return {"no-python-stacks",
          fmt::format("No lines are named: the system does not let gpuwhy read the job's memory "
                      "({}). Run both as one user, with kernel.yama.ptrace_scope at 0 or 1. A "
                      "container may need --cap-add SYS_PTRACE.",
                      error_text(error))};
}

}  // namespace

PythonSampling::PythonSampling(RecordingWriter& writer, Nanos origin, pid_t pid, ProcessId id,
                               wire::SharedMemory& shared)
    : writer_{writer}, origin_{origin}, id_{id}, frames_{writer, pid}, shared_{shared} {
  shared_.sampling.verdict.change(
      wire::SamplingPage::undecided,
      start(pid) ? wire::SamplingPage::readable : wire::SamplingPage::unreadable);
}

bool PythonSampling::start(pid_t pid) {
  const wire::Interpreter interpreter = shared_.sampling.interpreter;
  const CPythonLayout* layout = layout_of(interpreter);
  if (layout == nullptr) {
    writer_.add_note(note_on_version(interpreter));
    return false;
  }
  try {
    threads_.emplace(pid, *layout, interpreter, shared_);
  } catch (const Unreadable& failure) {
    if (failure.error != ESRCH) writer_.add_note(note_on_refusal(failure.error));
    return false;
  }
  workers_.emplace(pid, *layout, interpreter);
  return true;
}

template <class Row>
void PythonSampling::write(std::vector<std::pair<Row, PythonStack>> samples) {
  std::vector<Row> rows;
  for (auto& [row, stack] : samples) {
    // The job can write any time into the page.
    if (row.start < origin_ || row.start > end_of(row)) continue;
    if (!stack.empty() && stack.back().code->file == wire::exit_script_file) continue;
    row.start -= origin_;
    if constexpr (HasEnd<Row>) row.end -= origin_;
    row.process = id_;
    row.stack = frames_.intern(stack);
    if (row.stack != 0) rows.push_back(row);
  }
  writer_.append<Row>(rows);
}

void PythonSampling::write_samples(const std::vector<pid_t>& traced) {
  if (!threads_ || !workers_) return;
  workers_->leave_out(traced);
  // The folders were found before the samples that lie in them.
  auto samples = threads_->take_samples();
  for (const std::string& folder : threads_->take_cache_folders()) frames_.add_cache_folder(folder);
  write(std::move(samples));
  write(workers_->take_samples());
  write(threads_->take_crashes());
  for (const auto& [seen, stack] : threads_->take_settings()) {
    JobSetting row{seen.start - origin_, writer_.intern(seen.name), writer_.intern(seen.value)};
    row.stack = frames_.intern(stack);
    row.where = writer_.intern(frames_.line_that_sets(seen.name, seen.value));
    row.process = id_;
    writer_.append_row(row);
  }
}

void PythonSampling::finish() {
  if (!threads_ || !workers_) return;
  shared_.sampling.verdict.store(wire::SamplingPage::unreadable);
  threads_->stop();
  workers_->stop();
  write_samples({});
}

}  // namespace gpuwhy
