#pragma once

#include <fcntl.h>

#include <random>

#include "recording/tables.hpp"
#include "recording/writer.hpp"
#include "support/files.hpp"

namespace gpuwhy {

inline FileDescriptor create_file(const std::string& path) {
  return FileDescriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
}

/// A recording in which every field is random, and the tables that it should read as.
class RandomRun {
 public:
  /// Each round adds `rows` rows to every table and flushes. With `shuffled`, the rows of every
  /// round are spread over the whole run.
  RandomRun(unsigned seed, int rounds, int rows, bool shuffled = false) : random_{seed} {
    const testing::TemporaryFolder folder;
    Catalog& catalog = tables.catalog;
    catalog.run = {Origin::recording,
                   {"python", "", "träin.py"},
                   "node",
                   "1.2",
                   -5,
                   1.5,
                   0,
                   "77",
                   "0,1",
                   {"step", 4096.0, "tokens"}};
    RecordingWriter writer{create_file(folder / "run"), catalog.run};
    for (int id = 0; id < 2; ++id) {
      catalog.gpus.push_back(
          {id, "H100", "GPU-" + std::to_string(id), "0000:3b:00.0", any(), 132, 90, 1980.0, false});
      catalog.processes.push_back({100 + id, "python", id, "13.0", 0, std::nullopt});
      writer.describe_gpu(catalog.gpus.back());
      writer.add_process(catalog.processes.back());
    }
    for (int round = 0; round < rounds; ++round) {
      catalog.names.push_back("name " + std::to_string(round));
      const NameId name = writer.intern(catalog.names.back());
      catalog.stacks.push_back({below(name), name, below(name), below(name), name, flip(), flip()});
      writer.intern(catalog.stacks.back());
      for (int row = 0; row < rows; ++row) {
        // Starts are distinct, so that there is one right order.
        const Nanos slot = shuffled ? below(rounds * 1000) : round * 1000 + below(1000);
        add_rows(writer, slot * millisecond + round * rows + row, name + 1);
      }
      for (ProcessId id = 0; id < 2 && !shuffled; ++id) {
        catalog.processes[id].whole_until = (round + 1) * second;
        writer.update_process(id, catalog.processes[id]);
      }
      writer.flush();
    }
    catalog.notes.push_back({"an-id", "A text."});
    writer.add_note(catalog.notes.back());
    catalog.end = RunEnd{(rounds + 1) * second, 137, 9, 2.5, any()};
    writer.finish(*catalog.end);
    bytes = read_file(folder / "run", 1 << 30).value_or("");
    sort(tables.rows<GpuOp>(), tables.rows<HostCall>(), tables.rows<Range>(),
         tables.rows<StackSample>(), tables.rows<MemoryEvent>(), tables.rows<Hole>(),
         tables.rows<GpuReading>(), tables.rows<HostReading>(), tables.rows<L2Call>(),
         tables.rows<ViewCall>());
  }

  EventTables tables;
  std::string bytes;

 private:
  // A seed must give the same run with every compiler, so no two draws are unsequenced.
  std::uint64_t any() {
    const std::uint64_t bits = random_();
    return bits >> below(64);
  }
  std::uint32_t any32() { return static_cast<std::uint32_t>(any()); }
  std::uint16_t any16() { return static_cast<std::uint16_t>(any()); }
  std::uint32_t below(std::uint32_t limit) { return random_() % limit; }
  std::uint16_t id() { return below(2); }
  bool flip() { return below(2) == 1; }
  std::optional<double> figure() { return maybe(static_cast<double>(any()) / 7); }

  template <class Value>
  std::optional<Value> maybe(Value value) {
    return flip() ? std::optional{value} : std::nullopt;
  }

  template <class... Row>
  static void sort(std::vector<Row>&... rows) {
    (std::sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.start < b.start; }), ...);
  }

  void add_rows(RecordingWriter& writer, Nanos start, NameId names) {
    const auto add = [&]<class Row>(std::vector<Row>& table, const Row& row) {
      table.push_back(row);
      writer.append_row(row);
    };
    const Nanos end = start + below(1000);
    const LaunchShape shape{
        {any32(), any32(), any32()}, {any16(), any16(), any16()}, any16(), any32()};
    GpuOp op{start,
             end,
             any(),
             below(names),
             any32(),
             any32(),
             shape,
             id(),
             id(),
             static_cast<OpKind>(below(3)),
             static_cast<CopyDirection>(below(6)),
             flip(),
             flip()};
    if (!tables.rows<GpuOp>().empty() && flip()) {
      op = tables.rows<GpuOp>()[below(tables.rows<GpuOp>().size())];
      std::tie(op.start, op.end, op.correlation) = std::tuple{start, end, any32()};
    }
    add(tables.rows<GpuOp>(), op);
    add(tables.rows<HostCall>(), HostCall{start, end, below(names), any32(), any32(), id(),
                                          static_cast<CallKind>(below(11))});
    add(tables.rows<Range>(),
        Range{start, end, below(names), any32(), id(), static_cast<RangeKind>(below(2))});
    add(tables.rows<StackSample>(),
        StackSample{start, end, below(names), any32(), any32(), id(), flip()});
    add(tables.rows<MemoryEvent>(),
        MemoryEvent{start, any(), id(), id(), static_cast<MemoryKind>(below(3)), flip()});
    add(tables.rows<Hole>(), Hole{start, end, any(), id(), static_cast<HoleReason>(below(3))});
    const GpuActivity activity{figure(), figure(), figure(), figure(), figure(), figure(),
                               figure(), figure(), figure(), figure(), figure()};
    add(tables.rows<GpuReading>(),
        GpuReading{start, id(), figure(), any32(), activity, figure(), figure(), figure(), figure(),
                   figure(), maybe(any32()), maybe(any()), maybe(any()), maybe(any32()),
                   maybe(any32())});
    add(tables.rows<HostReading>(), HostReading{start, figure(), maybe(any())});
    std::swap(random_, later_random_);
    const auto property = [&] { return static_cast<AccessProperty>(any32()); };
    add(tables.rows<L2Call>(),
        L2Call{start, any(), any(), any(), any32(), property(), property(), maybe(any()),
               maybe(any()), any32(), any32(), id(), id(), static_cast<L2Target>(below(4))});
    const ArrayShape array{
        static_cast<ArrayFormat>(any32()), any32(), any(), any(), any(), any32(), any32(), flip()};
    const ResourceView view{static_cast<ViewFormat>(any32()),
                            any(),
                            any(),
                            any(),
                            any32(),
                            any32(),
                            any32(),
                            any32(),
                            {any32()}};
    add(tables.rows<ViewCall>(), ViewCall{start, array, view, any32(), any32(), id(), id(),
                                          static_cast<ViewedResource>(below(3))});
    std::swap(random_, later_random_);
  }

  std::mt19937_64 random_;
  /// For what the kept file of version 1 lacks, so that its seed still gives its rows.
  std::mt19937_64 later_random_{7};
};

inline void expect_same(const EventTables& actual, const EventTables& expected) {
  EXPECT_TRUE(actual.catalog == expected.catalog);
  EXPECT_TRUE(actual.rows<GpuOp>() == expected.rows<GpuOp>());
  EXPECT_TRUE(actual.rows<HostCall>() == expected.rows<HostCall>());
  EXPECT_TRUE(actual.rows<Range>() == expected.rows<Range>());
  EXPECT_TRUE(actual.rows<StackSample>() == expected.rows<StackSample>());
  EXPECT_TRUE(actual.rows<MemoryEvent>() == expected.rows<MemoryEvent>());
  EXPECT_TRUE(actual.rows<Hole>() == expected.rows<Hole>());
  EXPECT_TRUE(actual.rows<GpuReading>() == expected.rows<GpuReading>());
  EXPECT_TRUE(actual.rows<HostReading>() == expected.rows<HostReading>());
  EXPECT_TRUE(actual.rows<L2Call>() == expected.rows<L2Call>());
  EXPECT_TRUE(actual.rows<ViewCall>() == expected.rows<ViewCall>());
}

}  // namespace gpuwhy
