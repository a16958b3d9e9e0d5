#include "run/job_status.hpp"

#include <sys/prctl.h>

#include <csignal>

namespace gpuwhy {

void take_default_action(int signal) {
  struct sigaction by_default {};
  struct sigaction previous {};
  by_default.sa_handler = SIG_DFL;
  ::sigaction(signal, &by_default, &previous);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::raise(signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &only, nullptr);
  ::sigaction(signal, &previous, nullptr);
}

void die_by(int signal) {
  ::prctl(PR_SET_DUMPABLE, 0);
  take_default_action(signal);
}

}  // namespace gpuwhy
