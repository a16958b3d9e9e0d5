#include "serve/repeated_task.hpp"

#include "monitor/sampling_thread.hpp"

namespace gpuwhy {

RepeatedTask::RepeatedTask(Work work)
    : thread_{start_sampling_thread([this, work = std::move(work)] {
        std::chrono::milliseconds pause{1000};
        do {
          try {
            pause = work(stop_);
          } catch (const std::exception&) {
            // Such as a lack of memory, which must not end the program that we are a guest in.
          }
        } while (stop_.wait(SampleClock::now() + pause));
      })} {}

RepeatedTask::~RepeatedTask() {
  stop_.raise();
  thread_.join();
}

}  // namespace gpuwhy
