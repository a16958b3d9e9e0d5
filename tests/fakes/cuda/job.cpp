// A CUDA program whose arguments are its script, such as
//   fake_job init repeat 10 [ push step kernel gemm 500 sync pop ] exit 3
// Times are in microseconds. See `run_word` for the words.

#include <dlfcn.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "driver.hpp"

namespace {

using fake_cuda::expect;

class Script {
 public:
  explicit Script(std::span<char*> words) : words_{words} {}

  bool done() const { return words_.empty(); }

  const char* text() {
    expect(!done(), "the script ends early");
    const char* word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  int number() { return std::stoi(text()); }

  /// The words from [ to its ].
  Script block() {
    const std::span<char*> from = words_;
    std::size_t length = 0;
    for (int depth = 0; length == 0 || depth > 0; ++length) {
      const std::string_view word = text();
      depth += word == "[" ? 1 : word == "]" ? -1 : 0;
    }
    return Script{from.subspan(1, length - 2)};
  }

 private:
  std::span<char*> words_;
};

void run(Script script);

void sleep_for(int microseconds) {
  std::this_thread::sleep_for(std::chrono::microseconds{microseconds});
}

template <class Function>
Function* cupti_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  expect(handle != nullptr, "CUPTI cannot be loaded");
  return reinterpret_cast<Function*>(dlsym(handle, name));
}

void subscribe_first(const char* library) {
  CUpti_SubscriberHandle handle = nullptr;
  cupti_function<decltype(cuptiSubscribe)>(library, "cuptiSubscribe")(
      &handle, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
}

/// Calls through it are unseen by the tracer if it was looked up before CUDA started.
decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;

/// Without subscribing. Prints a line for each buffer that it is given.
void take_over_buffers() {
  register_buffers(
      [](std::uint8_t** bytes, std::size_t* size, std::size_t*) {
        *size = 1 << 20;
        *bytes = new std::uint8_t[*size];
      },
      [](CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {
        std::puts("buffer");
      });
}

/// Closes every descriptor but the standard ones, and opens `path` under all their numbers.
void reuse_descriptors(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT, 0666);
  for (int number = 3; number < 1000; ++number) dup2(file, number);
}

void execute(Script script) {
  std::vector<const char*> arguments{"fake_job"};
  while (!script.done()) arguments.push_back(script.text());
  arguments.push_back(nullptr);
  execv("/proc/self/exe", const_cast<char**>(arguments.data()));
  expect(false, "exec failed");
}

void use_every_kind_of_range() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  expect(nvtxRangePushW(L"wide é€😀") == 0, "the first push has depth 0");
  expect(nvtxDomainRangePushEx(domain, &event) == 0, "a domain has a stack of its own");
  expect(nvtxRangePop() == 0, "a pop gives the depth");
  sleep_for(1000);
  nvtxDomainRangePop(domain);
  expect(nvtxRangePop() < 0, "a pop too many fails");

  const nvtxRangeId_t started = nvtxRangeStartA("across threads");
  std::thread{[started] { nvtxRangeEnd(started); }}.join();
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = "extended";
  nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &event));
  nvtxMarkA("mark");
}

/// As NCCL makes a communicator: a plain push, and a pop that brings the rank.
void use_ranges_with_payloads() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const int rank = 3;
  const nvtxPayloadData_t payload{NVTX_PAYLOAD_ENTRY_TYPE_INT, sizeof rank, &rank};
  const auto named = [](const char* name) {
    return nvtxEventAttributes_t{.version = NVTX_VERSION,
                                 .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                 .message = {.ascii = name}};
  };
  const nvtxEventAttributes_t init = named("ncclCommInitRankConfig");
  const nvtxEventAttributes_t inner = named("inner");
  const nvtxEventAttributes_t started = named("started");
  expect(nvtxDomainIsEnabled(domain) == 1, "a tool that takes ranges enables the domain");
  const nvtxRangeId_t id = nvtxDomainRangeStartEx(domain, &started);
  nvtxDomainRangePushEx(domain, &init);
  expect(nvtxRangePushPayload(domain, &payload, 1) == 1, "a push with a payload is on the stack");
  nvtxDomainRangePushEx(domain, &inner);
  expect(nvtxRangePopPayload(domain, &payload, 1) == 2, "a pop with a payload gives the depth");
  expect(nvtxDomainRangePop(domain) == 1, "a plain pop ends a push with a payload");
  expect(nvtxRangePopPayload(domain, &payload, 1) == 0, "a pop with a payload ends a plain push");
  nvtxRangeEndPayload(domain, id, &payload, 1);
  nvtxMarkPayload(domain, &payload, 1);
}

CUlaunchAttribute window_from(Script& script) {
  static char table;
  const auto bytes = static_cast<std::size_t>(script.number()) << 20;
  CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW};
  attribute.value.accessPolicyWindow = {&table, bytes, std::stof(script.text()),
                                        CU_ACCESS_PROPERTY_PERSISTING,
                                        CU_ACCESS_PROPERTY_STREAMING};
  return attribute;
}

/// Over three levels of two layers of 16 by 8 blocks. A width of 0 stands for no view.
void make_bc1_texture(std::size_t width) {
  CUDA_ARRAY3D_DESCRIPTOR array{16, 8, 2, CU_AD_FORMAT_UNSIGNED_INT32, 2, CUDA_ARRAY3D_LAYERED};
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_MIPMAPPED_ARRAY};
  resource.res.mipmap.hMipmappedArray = reinterpret_cast<CUmipmappedArray>(&array);
  const CUDA_RESOURCE_VIEW_DESC view{CU_RES_VIEW_FORMAT_UNSIGNED_BC1, width, 32, 2, 0, 2, 0, 1};
  const CUDA_TEXTURE_DESC sampler{};
  CUtexObject texture = 0;
  cuTexObjectCreate(&texture, &resource, &sampler, width == 0 ? nullptr : &view);
}

bool run_memory_word(std::string_view word, Script& script) {
  if (word == "buffer") {  // NAME KIND BYTES
    const char* name = script.text();
    const char* kind = script.text();
    fake_cuda_make_buffer(name, kind, script.number());
  } else if (word == "fill") {  // NAME SEED
    const char* name = script.text();
    fake_cuda_fill_buffer(name, script.number());
  } else if (word == "change") {  // NAME OFFSET BYTES
    const char* name = script.text();
    const int offset = script.number();
    fake_cuda_change_buffer(name, offset, script.number());
  } else if (word == "stage") {  // FROM TO
    const char* from = script.text();
    fake_cuda_copy_buffer(from, script.text());
  } else if (word == "send") {  // NAME, like the next
    fake_cuda_upload_buffer(script.text());
  } else if (word == "fetch") {
    fake_cuda_download_buffer(script.text());
  } else if (word == "keep") {  // MIB of device memory
    fake_cuda_allocate(script.number());
  } else if (word == "fail-to-pin") {
    fake_cuda_fail_to_pin();
  } else if (word == "managed-variable") {
    fake_cuda_load_managed_variable();
  } else if (word == "migrate") {  // COUNTER CAUSE BYTES, by CUPTI's numbers
    const int counter = script.number();
    const int cause = script.number();
    fake_cuda_migrate(counter, cause, script.number());
  } else if (word == "decompress") {  // BYTES
    fake_cuda_decompress(script.number());
  } else {
    return false;
  }
  return true;
}

bool run_stream_word(std::string_view word, Script& script) {
  if (word == "stream") {  // NUMBER, for this thread's next words
    fake_cuda_set_stream(script.number());
  } else if (word == "record") {  // EVENT, like the next three
    fake_cuda_record_event(script.number());
  } else if (word == "stream-wait") {
    fake_cuda_wait_for_event(script.number());
  } else if (word == "event-sync") {
    fake_cuda_synchronize_event(script.number());
  } else if (word == "poll") {
    fake_cuda_poll_event(script.number());
  } else if (word == "stream-sync") {
    fake_cuda_synchronize_stream();
  } else if (word == "host-function") {  // TIME
    fake_cuda_launch_host_function(script.number());
  } else if (word == "wild-record") {
    fake_cuda_record_in_wild_stream();
  } else if (word == "capture") {  // [ ... ]
    fake_cuda_set_capturing(1);
    run(script.block());
    fake_cuda_set_capturing(0);
  } else {
    return false;
  }
  return true;
}

bool run_setting_word(std::string_view word, Script& script) {
  if (word == "set-aside") {  // MIB
    cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, std::size_t(script.number()) << 20);
  } else if (word == "stack-limit") {
    cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096);
  } else if (word == "window") {  // MIB RATIO, like the next
    const CUlaunchAttribute window = window_from(script);
    fake_cuda_set_window_by_runtime(&window.value);
  } else if (word == "launch-window") {
    CUlaunchAttribute attributes[] = {{CU_LAUNCH_ATTRIBUTE_PRIORITY}, window_from(script)};
    const CUlaunchConfig config{.attrs = attributes, .numAttrs = 2};
    cuLaunchKernelEx(&config, nullptr, nullptr, nullptr);
  } else if (word == "texture") {  // WIDTH
    make_bc1_texture(script.number());
  } else {
    return false;
  }
  return true;
}

bool run_cuda_word(std::string_view word, Script& script) {
  if (word == "init") {
    expect(cuInit(0) == CUDA_SUCCESS, "cuInit failed");
  } else if (word == "device") {
    fake_cuda_set_device(script.number());
  } else if (word == "kernel" || word == "driver-kernel") {  // NAME TIME
    const char* name = script.text();
    (word == "kernel" ? fake_cuda_launch : fake_cuda_launch_by_driver)(name, script.number());
  } else if (word == "graph") {  // NAME KERNELS TIME
    const char* name = script.text();
    const int kernels = script.number();
    fake_cuda_launch_graph(name, kernels, script.number());
  } else if (word == "instantiate") {  // FLAGS
    cuGraphInstantiateWithFlags(nullptr, nullptr, script.number());
  } else if (word == "upload") {  // BYTES, like the next four
    fake_cuda_copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, script.number());
  } else if (word == "download") {
    fake_cuda_copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, script.number());
  } else if (word == "peer-copy") {
    fake_cuda_copy(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, script.number());
  } else if (word == "memset") {
    fake_cuda_memset(script.number());
  } else if (word == "allocate") {
    fake_cuda_allocate_and_free(script.number());
  } else if (word == "sync") {
    fake_cuda_synchronize();
  } else if (word == "get-device") {
    fake_cuda_get_device();
  } else if (word == "push") {
    nvtxRangePushA(script.text());
  } else if (word == "push-numbered") {
    static int count = 0;
    nvtxRangePushA((script.text() + std::to_string(++count)).c_str());
  } else if (word == "pop") {
    nvtxRangePop();
  } else if (word == "every-range") {
    use_every_kind_of_range();
  } else if (word == "payload-ranges") {
    use_ranges_with_payloads();
  } else if (word == "load") {  // LIBRARY, like the next two
    expect(dlopen(script.text(), RTLD_NOW) != nullptr, "a library cannot be loaded");
  } else if (word == "subscribe") {
    subscribe_first(script.text());
  } else if (word == "profiler") {  // One of its functions
    cupti_function<void()>("libprofiler.so", script.text())();
  } else if (word == "look-up") {
    register_buffers = cupti_function<decltype(cuptiActivityRegisterCallbacks)>(
        script.text(), "cuptiActivityRegisterCallbacks");
  } else if (word == "take-over") {
    take_over_buffers();
  } else {
    return run_setting_word(word, script) || run_stream_word(word, script) ||
           run_memory_word(word, script);
  }
  return true;
}

void run_word(std::string_view word, Script& script) {
  if (word == "repeat") {  // COUNT [ ... ]
    const int count = script.number();
    const Script block = script.block();
    for (int i = 0; i < count; ++i) run(block);
  } else if (word == "threads") {  // COUNT [ ... ]
    std::vector<std::jthread> threads(script.number());
    const Script block = script.block();
    for (std::jthread& thread : threads) thread = std::jthread{run, block};
  } else if (word == "fork") {  // [ ... ]
    const Script block = script.block();
    if (fork() != 0) return;
    run(block);
    std::exit(0);
  } else if (word == "exec") {  // [ ... ]
    execute(script.block());
  } else if (word == "wait") {
    for (int status = 0; wait(&status) > 0;) expect(status == 0, "a child failed");
  } else if (word == "sleep") {
    sleep_for(script.number());
  } else if (word == "say") {
    std::puts(script.text());
  } else if (word == "touch") {  // FILE
    close(creat(script.text(), 0666));
  } else if (word == "await") {  // FILE
    for (const char* path = script.text(); access(path, F_OK) != 0;) sleep_for(5000);
  } else if (word == "close-output") {
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
  } else if (word == "reuse-descriptors") {
    reuse_descriptors(script.text());
  } else if (word == "raise") {
    raise(script.number());
  } else if (word == "exit") {
    std::exit(script.number());
  } else if (word == "_exit") {
    _exit(script.number());
  } else {
    expect(run_cuda_word(word, script), "the script has an unknown word");
  }
}

void run(Script script) {
  while (!script.done()) run_word(script.text(), script);
}

}  // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  run(Script{{argv + 1, argv + argc}});
}
