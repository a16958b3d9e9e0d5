#include "monitor/host/user_names.hpp"

#include <pwd.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <vector>

#include "monitor/sampling_thread.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_user_names = 4096;
constexpr std::chrono::milliseconds user_name_timeout{200};

struct UserNames {
  std::mutex mutex;
  std::condition_variable answered;
  std::map<std::uint32_t, std::string> by_uid;
  bool asking = false;
  SampleClock::time_point hope_until;
};

std::string ask_for_user_name(std::uint32_t uid) {
  std::vector<char> buffer(16384);
  passwd entry{};
  passwd* found = nullptr;
  ::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? printable(found->pw_name) : std::to_string(uid);
}

}  // namespace

std::string user_name(std::uint32_t uid) {
  // Never destroyed, since a look-up may outlive main.
  static UserNames& names = *new UserNames;
  std::unique_lock lock{names.mutex};
  while (!names.by_uid.contains(uid)) {
    // One look-up at a time, so that threads cannot pile up behind a service that hangs.
    if (!names.asking) {
      try {
        start_sampling_thread([uid] {
          std::string name = ask_for_user_name(uid);
          const std::lock_guard answering{names.mutex};
          if (names.by_uid.size() >= most_user_names) names.by_uid.clear();
          names.by_uid[uid] = std::move(name);
          names.asking = false;
          names.answered.notify_all();
        }).detach();
      } catch (const std::system_error&) {
        return std::to_string(uid);
      }
      names.asking = true;
      names.hope_until = SampleClock::now() + user_name_timeout;
    }
    if (SampleClock::now() >= names.hope_until) return std::to_string(uid);
    names.answered.wait_until(lock, names.hope_until);
  }
  return names.by_uid.at(uid);
}

}  // namespace gpuwhy
