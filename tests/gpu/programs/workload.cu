// `workload MODE NUMBER` does GPU work whose amount the tests know.
#include <nvtx3/nvToolsExt.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

constexpr long long millisecond = 1'000'000;
constexpr size_t mebibyte = 1 << 20;

__device__ long long gpu_time() {
  long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__device__ void wait_for(long long nanoseconds) {
  for (const long long end = gpu_time() + nanoseconds; gpu_time() < end;) {
  }
}

__global__ void busy(long long nanoseconds) { wait_for(nanoseconds); }
__global__ void timed(long long nanoseconds) { wait_for(nanoseconds); }
__global__ void tick() {}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(99);
}

void synchronize() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

void fill_gpu_for(long long nanoseconds) {
  int multiprocessors = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  busy<<<multiprocessors, 256>>>(nanoseconds);
}

std::vector<cudaEvent_t> make_events(int count) {
  std::vector<cudaEvent_t> events(count);
  for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
  return events;
}

void ticks(int count) {
  for (int i = 0; i < count; ++i) tick<<<dim3(3, 2), 64>>>();
  synchronize();
}

/// Kernels of 1 ms with one always running, which is when CUPTI withholds its buffer.
void stream_of_kernels(int count) {
  const std::vector<cudaEvent_t> done = make_events(2);
  for (int i = 0; i < count; ++i) {
    fill_gpu_for(millisecond);
    check(cudaEventRecord(done[i % 2]));
    check(cudaEventSynchronize(done[(i + 1) % 2]));
  }
}

void pause_until_stdin_ends() {
  std::puts("ready");
  while (std::getchar() != EOF) {
  }
}

void known(int count) {
  char* device = nullptr;
  char* pinned = nullptr;
  std::vector<char> pageable(mebibyte);
  check(cudaMalloc(&device, 16 * mebibyte));
  check(cudaMallocHost(&pinned, 8 * mebibyte));
  check(cudaMemset(device, 0, 16 * mebibyte));
  for (int i = 0; i < 10; ++i) {
    check(cudaMemcpy(device, pageable.data(), 1'000'003, cudaMemcpyHostToDevice));
    check(cudaMemcpyAsync(device, pinned, 8 * mebibyte, cudaMemcpyHostToDevice));
    check(cudaMemcpyAsync(device + 8 * mebibyte, device, 4 * mebibyte, cudaMemcpyDeviceToDevice));
    check(cudaMemcpy(pinned, device, 2 * mebibyte, cudaMemcpyDeviceToHost));
  }
  ticks(count);
}

void events(int milliseconds) {
  constexpr int count = 50;
  const std::vector<cudaEvent_t> marks = make_events(2 * count);
  // The kernel is loaded and every launch queued in advance, or the events would time the host.
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, timed));
  fill_gpu_for(100 * millisecond);
  for (int i = 0; i < count; ++i) {
    check(cudaEventRecord(marks[2 * i]));
    timed<<<32, 128>>>(milliseconds * millisecond);
    check(cudaEventRecord(marks[2 * i + 1]));
  }
  synchronize();
  double total_ms = 0;
  for (int i = 0; i < count; ++i) {
    float elapsed_ms = 0;
    check(cudaEventElapsedTime(&elapsed_ms, marks[2 * i], marks[2 * i + 1]));
    total_ms += elapsed_ms;
  }
  std::printf("%f\n", total_ms);
}

void half_busy(int steps) {
  fill_gpu_for(0);
  synchronize();
  auto next = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i) {
    fill_gpu_for(10 * millisecond);
    synchronize();
    for (next += std::chrono::milliseconds{20}; std::chrono::steady_clock::now() < next;) {
    }
  }
}

void launch_bound(int steps) {
  for (int i = 0; i < steps; ++i) {
    busy<<<1, 1>>>(0);
    ticks(200);
  }
}

void gpu_bound(int step_microseconds) {
  for (int i = 0; i < 50; ++i) {
    fill_gpu_for(step_microseconds * 1000LL);
    ticks(1);
  }
}

void one_thread(int steps) {
  for (int i = 0; i < steps; ++i) busy<<<1, 1>>>(50 * millisecond);
  synchronize();
}

void hold(int mebibytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, mebibytes * mebibyte));
  ticks(10);
  pause_until_stdin_ends();
  check(cudaFree(memory));
  ticks(10);
}

void ranges(int steps) {
  for (int i = 0; i < steps; ++i) {
    nvtxRangePushA("outer");
    tick<<<1, 1>>>();
    nvtxRangePushA("inner \"é\"");
    fill_gpu_for(millisecond);
    nvtxRangePop();
    nvtxRangePop();
  }
  synchronize();
}

void graph(int launches) {
  cudaStream_t stream;
  cudaGraph_t captured;
  cudaGraphExec_t executable;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 7; ++i) tick<<<1, 1, 0, stream>>>();
  check(cudaStreamEndCapture(stream, &captured));
  check(cudaGraphInstantiate(&executable, captured, 0));
  for (int i = 0; i < launches; ++i) check(cudaGraphLaunch(executable, stream));
  synchronize();
}

void forks(int count) {
  ticks(count);
  // One child runs the exit handlers that it inherited, and one does not.
  for (const bool run_handlers : {true, false}) {
    const pid_t child = fork();
    if (child == 0) run_handlers ? std::exit(5) : _exit(5);
    int status = 0;
    waitpid(child, &status, 0);
    std::printf("child status %d\n", status);
  }
  ticks(count);
}

void executes(int count) {
  ticks(count);
  const std::string number = std::to_string(count);
  const char* words[] = {"/proc/self/exe", "fail", number.c_str(), nullptr};
  char* const* command = const_cast<char* const*>(words);
  if (fork() == 0) _exit(execv(words[0], command));
  posix_spawn(nullptr, words[0], nullptr, nullptr, command, environ);
  for (int status = 0; wait(&status) > 0;) std::printf("child status %d\n", WEXITSTATUS(status));
  ticks(count);
}

void fail(int count) {
  ticks(count);
  std::exit(7);
}

void exit_at_once(int count) {
  stream_of_kernels(count);
  _exit(3);
}

/// Its GPU is often idle, so that CUPTI is detached long before the end.
void vanish(int steps) {
  for (int step = 0; step < steps; ++step) ticks(50);
  void* last = nullptr;
  check(cudaMalloc(&last, 512 * mebibyte));
  std::raise(SIGKILL);
}

void kill_self(int count) {
  stream_of_kernels(count);
  std::raise(SIGKILL);
}

void await_interrupt(int count) {
  std::signal(SIGINT, SIG_DFL);  // A shell makes its background jobs ignore it.
  stream_of_kernels(count);
  std::puts("ready");
  stream_of_kernels(20'000);
}

void resume(int count) {
  ticks(1);
  pause_until_stdin_ends();
  ticks(count);
  sleep(1);  // Time for the tracer to try to hand them over.
  std::puts("done");
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(int)> modes{
      {"known", known},         {"events", events},  {"half", half_busy},
      {"hold", hold},           {"ranges", ranges},  {"graph", graph},
      {"fork", forks},          {"fail", fail},      {"one-thread", one_thread},
      {"_exit", exit_at_once},  {"kill", kill_self}, {"interrupt", await_interrupt},
      {"resume", resume},       {"exec", executes},  {"launch-bound", launch_bound},
      {"gpu-bound", gpu_bound}, {"vanish", vanish}};
  if (argc != 3 || modes.count(argv[1]) == 0) {
    std::fputs("usage: workload MODE NUMBER\n", stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  modes.at(argv[1])(std::atoi(argv[2]));
}
