#pragma once

#include <array>
#include <string>
#include <string_view>

/// Each target returns whether it could read its input, and throws if the code breaks a promise.
namespace gpuwhy::fuzz {

/// False where inputs are only replayed.
inline bool is_fuzzing = false;

/// Opens a recording, a trace or a testlog, and writes it in every format.
bool report_on(std::string_view bytes);

bool read_dds(std::string_view bytes);

/// The texts of the files of /proc and of a cgroup, each after a line `==> PATH`.
bool read_kernel_text(std::string_view bytes);

/// The memory of a Python process, from address 0, where its wire::Interpreter lies.
bool read_python_memory(std::string_view bytes);

/// What a tracer sends to `run`, from its Hello on, and what it leaves in their shared memory.
bool read_tracer_messages(std::string_view bytes);

struct Target {
  std::string_view name;  ///< Also its folder in seeds/.
  bool (*run)(std::string_view);
};

inline constexpr std::array targets{Target{"recording", report_on},
                                    Target{"trace", report_on},
                                    Target{"dds", read_dds},
                                    Target{"kernel-text", read_kernel_text},
                                    Target{"python-memory", read_python_memory},
                                    Target{"tracer-messages", read_tracer_messages}};

}  // namespace gpuwhy::fuzz
