#include <zlib.h>
#include <zstd.h>

#include <thread>

#include "recording/format.hpp"
#include "recording/json_traces.hpp"
#include "recording/random_run.hpp"

namespace gpuwhy {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string gzipped(std::string_view text) {
  const testing::TemporaryFolder folder;
  gzFile file = gzopen((folder / "packed").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return read_file(folder / "packed").value_or("");
}

std::string zstd_packed(std::string_view text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

std::string launches_and_kernels(int count) {
  std::vector<std::string> events;
  for (int id = 1; id <= count; ++id) {
    events.push_back(json_call("cudaLaunchKernel", id * 10, 1, id));
    events.push_back(json_kernel(R"(k\u00e9\ud83d\ude00\")", id * 10 + 2, 3, id));
  }
  return json_trace(events);
}

std::string kernel_name_in(std::string_view json_text) {
  const EventTables read = read_bytes(json_trace({json_kernel(json_text, 0, 1)}));
  return read.catalog.names[read.rows<GpuOp>().at(0).name];
}

TEST(TraceText, GivesOneResultHoweverItIsSpelt) {
  const std::string kernel = json_kernel("k", 1500, 2);
  const std::string plain = json_trace({kernel});
  const EventTables expected = read_bytes(plain);
  ASSERT_EQ(expected.rows<GpuOp>().size(), 1);
  for (const std::string& text : {
           "\xEF\xBB\xBF\r\n {\r\n\t\"traceEvents\" : [\r\n" + kernel + "\r\n]\r\n}\r\n",
           "[" + kernel + "]",
           "[" + kernel + ",]",
           "[" + kernel,
           "[" + kernel + ",\n",
           plain + std::string(100, '\0'),
           json_trace({R"({"args":{"a":NaN,"b":-Infinity,"c":inf,"d":N/A,"e":1e999,"device":null,
                           "f":[{"name":"not this","ts":true}]},"dur":"2","ts":1.5E+3,"tid":"7",
                           "pid":0.0,"name":"k","cat":"Kernel","ph":"X"})"}),
           gzipped(plain),
           gzipped(plain.substr(0, 30)) + gzipped(plain.substr(30)) + std::string(9, '\0'),
           zstd_packed(plain),
           zstd_packed(plain.substr(0, 30)) + zstd_packed(plain.substr(30)),
       }) {
    SCOPED_TRACE(text);
    expect_same(read_bytes(text), expected);
  }
}

TEST(TraceText, KeepsWhatItCanOfMalformedNames) {
  EXPECT_EQ(kernel_name_in("a\tb\nc\x1B"), "a\tb\nc\x1B");
  EXPECT_EQ(kernel_name_in(std::string_view{"a\0b", 3}), (std::string{"a\0b", 3}));
  EXPECT_EQ(kernel_name_in(R"(a "quoted" "word")"), R"(a "quoted" "word")");
  EXPECT_EQ(kernel_name_in(R"(\"\\\/\b\f\n\r\t\u0041\u20ac)"), "\"\\/\b\f\n\r\tA€");
  EXPECT_EQ(kernel_name_in("a\xFF\xC3"), "a\uFFFD\uFFFD");
  EXPECT_EQ(kernel_name_in(R"(C:\users\x \ud83d \udc80\\)"), "C:\\users\\x \uFFFD \uFFFD\\");
  EXPECT_EQ(kernel_name_in(std::string(1 << 20, 'x') + "\\n").size(), recording::max_text_bytes);
}

TEST(TraceText, ReadsEscapesThatLieAcrossBlocks) {
  const std::string kernel = json_kernel(R"(\ud83d\ude00\")", 0, 1);
  const std::size_t block_end = (64 << 10) - kernel.find('\\');
  for (std::size_t spaces = block_end - 30; spaces < block_end + 2; ++spaces) {
    const EventTables read = read_bytes("[" + std::string(spaces, ' ') + kernel + "]");
    ASSERT_THAT(names_of(read.rows<GpuOp>(), read.catalog), ElementsAre("😀\""));
  }
}

TEST(TraceText, ReadsKeysAndNumbersThatLieAcrossBlocks) {
  const std::string kernel =
      R"({"ph" : "X", cat: kernel, "name":"k","ts":12.5,"dur" :2.125,"pid":0})";
  const EventTables expected = read_bytes("[" + kernel + "]");
  ASSERT_EQ(expected.rows<GpuOp>().at(0).end, 2125);
  for (std::size_t before = 0; before <= kernel.size() + 1; ++before) {
    expect_same(read_bytes("[" + std::string((64 << 10) - before, ' ') + kernel + "]"), expected);
  }
}

TEST(CutTrace, GivesTheWholeEventsBeforeAnyCut) {
  const std::string text = launches_and_kernels(2);
  const std::size_t first_kernel_end = text.find("}}", text.find("\"kernel\"")) + 2;
  const std::size_t last_kernel_end = text.rfind("}}") + 2;
  for (std::size_t size = text.find('[') + 1; size < text.size(); ++size) {
    SCOPED_TRACE(size);
    const EventTables read = read_bytes(text.substr(0, size));
    ASSERT_FALSE(read.catalog.complete);
    ASSERT_THAT(note_ids(read.catalog), Contains("cut-trace"));
    ASSERT_EQ(read.rows<GpuOp>().size(), (size >= first_kernel_end) + (size >= last_kernel_end));
  }
}

TEST(CutTrace, IsWholeOnlyUntilTheFirstLaunchWithoutAKernel) {
  std::string text =
      json_trace({json_call("cudaLaunchKernel", 100, 1, 1), json_kernel("a", 102, 1, 1),
                  json_call("cudaLaunchKernel", 110, 1, 2), json_kernel("b", 150, 1, 3)});
  text.pop_back();
  EXPECT_EQ(read_bytes(text).catalog.processes.at(0).whole_until, 10'000);
}

TEST(CutTrace, IsNoticedInCompressedDataAndInAZeroedTail) {
  const std::string text = launches_and_kernels(1500);
  const std::string gzip = gzipped(text);
  const std::string zstd = zstd_packed(text);
  const std::string open_array = "[" + json_kernel("k", 0, 1) + ",";
  for (const std::string& bytes : {gzip.substr(0, gzip.size() / 2), zstd.substr(0, zstd.size() - 9),
                                   open_array + std::string(99, '\0'), open_array + "{\"ph\""}) {
    const EventTables read = read_bytes(bytes);
    EXPECT_FALSE(read.catalog.complete);
    EXPECT_FALSE(read.rows<GpuOp>().empty());
  }
}

TEST(AnyInput, IsRefusedWithItsCause) {
  const std::string trace = launches_and_kernels(1);
  std::string damaged = gzipped(trace);
  damaged[damaged.size() - 6] ^= 1;
  const std::pair<std::string, const char*> cases[] = {
      {"", "it is empty"},
      {"hello", "not a gpuwhy recording"},
      {R"({"schema": 1})", "no traceEvents"},
      {R"([{"a": 1}])", "no traceEvents"},
      {R"({"schemaVer)", "ends before any trace event"},
      {"[\n{\"ph\": \"X\",\n\"name\": \"a\" \"ts\": 1}]", "malformed at line 3, near"},
      {trace + trace, "one trace"},
      {std::string(100'000, '['), "deeper than the limit of 128"},
      {damaged, "gzip data cannot be unpacked"},
      {gzipped(gzipped(trace)), "Unpack it first"},
      {"NVIDIA Tegra Profiler Report 2026", "`nsys export --type sqlite /"},
      {std::string{"\xFF\xFE{\0}\0", 6}, "iconv"},
  };
  for (const auto& [bytes, cause] : cases) EXPECT_THAT(refusal_of(bytes), HasSubstr(cause));
}

TEST(AnyInput, IsRefusedWhenItUnpacksToFarMoreThanATraceWould) {
  const std::string frame = zstd_packed(std::string(1 << 20, '\0'));
  std::string bytes = zstd_packed(recording::magic);
  for (int megabyte = 0; megabyte < 10'000; ++megabyte) bytes += frame;
  EXPECT_THAT(refusal_of(bytes), HasSubstr("limit of 500 times"));
}

EventTables read_through_pipe(const std::string& bytes) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  const FileDescriptor saved{::dup(STDIN_FILENO)};
  ::dup2(FileDescriptor{ends[0]}.get(), STDIN_FILENO);
  const std::jthread writer{[&] { write_all(FileDescriptor{ends[1]}.get(), bytes); }};
  EventTables read = read_tables("-");
  ::dup2(saved.get(), STDIN_FILENO);
  return read;
}

TEST(AnyInput, MayComeThroughAPipeOrCompressed) {
  EXPECT_EQ(read_through_pipe(launches_and_kernels(1000)).rows<GpuOp>().size(), 1000);
  const RandomRun run{1, 2, 3};
  expect_same(read_through_pipe(run.bytes), run.tables);
  expect_same(read_bytes(gzipped(run.bytes)), run.tables);
}

}  // namespace
}  // namespace gpuwhy
