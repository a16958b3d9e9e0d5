#include <gmock/gmock.h>

#include <random>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

/// Ranks on hosts whose clocks differ by hours.
class SimulatedRanks {
 public:
  static constexpr std::uint64_t bytes = 50'000'000;

  std::vector<SimulatedJob> jobs;
  bool has_orders = true;

  explicit SimulatedRanks(int count) : jobs(count) {
    for (int rank = 0; rank < count; ++rank) {
      jobs[rank].tables.catalog.run.rank = rank;
      jobs[rank].tables.catalog.run.world_size = count;
      jobs[rank].tables.catalog.names.emplace_back("ncclAllReduce");
    }
  }

  /// Each rank runs `work`, and then waits until the last has, and for the transfer.
  void all_reduce(Nanos transfer, const std::function<void(SimulatedJob&, int)>& work) {
    Nanos last = 0;
    for (int rank = 0; SimulatedJob & job : jobs) {
      work(job, rank++);
      job.sync();
      last = std::max(last, job.now());
    }
    ++order_;
    for (SimulatedJob& job : jobs) {
      const Nanos start = job.now();
      job.kernel("ncclDevKernel_AllReduce", last - start + transfer);
      if (job.is_traced()) {
        job.tables.rows<CollectiveCall>().push_back({start, job.now(), 9, has_orders ? order_ : 0,
                                                     bytes, 1, 0, 1, std::uint32_t(jobs.size())});
      }
      job.sync();
    }
  }

  /// A step in which one rank computes for longer.
  void step(int late_rank, Nanos more = 10 * millisecond, Nanos transfer = millisecond) {
    all_reduce(transfer, [=](SimulatedJob& job, int rank) {
      job.kernel("backward", 10 * millisecond + (rank == late_rank ? more : 0));
    });
  }

  Report report() const {
    Analysis analysis;
    for (Nanos offset = 0; const SimulatedJob& job : jobs) {
      EventTables tables = job.recorded();
      offset += 3600 * second;
      for_each_table([&]<class Row>() {
        for (Row& row : tables.rows<Row>()) {
          row.start += offset;
          if constexpr (HasEnd<Row>) row.end += offset;
        }
      });
      tables.catalog.end = RunEnd{job.now() + offset};
      analysis.add(*make_memory_source(std::move(tables)));
    }
    return analysis.report();
  }

 private:
  std::uint64_t order_ = 0;
};

double waiting_share_of(const CollectiveTotal& total) {
  return double(total.waiting_ns.value()) / double(total.total_ns);
}

TEST(Collectives, TellWaitingFromTransferAndNameTheLastRank) {
  SimulatedRanks ranks{4};
  for (int step = 0; step < 40; ++step) ranks.step(2);
  const CollectiveTotal total = ranks.report().collectives.at(0);
  EXPECT_EQ(total.name, "all-reduce");
  EXPECT_EQ(total.count, 40);
  EXPECT_EQ(total.bytes, 40 * SimulatedRanks::bytes);
  EXPECT_NEAR(double(total.waiting_ns.value()), 40 * 7.5e6, 1e3);
  EXPECT_NEAR(total.bus_bytes_per_s.value(), 1.5 * 50e9, 1e6);
  EXPECT_EQ(total.latest_rank, 2);
  EXPECT_EQ(total.late_cause, "gpu-work");
  EXPECT_FALSE(total.is_partial);
}

TEST(Collectives, ExplainRanksThatWaitForInputByTurns) {
  SimulatedRanks ranks{4};
  for (int step = 0; step < 48; ++step) {
    ranks.all_reduce(millisecond, [step](SimulatedJob& job, int rank) {
      job.at(5).work(10 * millisecond);  // Longer, but the same on all.
      job.at(6).kernel("embed", 100 * microsecond);
      job.at(7, "torch/utils/data/dataloader.py").work(step % 4 == rank ? 30 * millisecond : 0);
      train(job);
    });
  }
  const Report report = ranks.report();
  EXPECT_EQ(report.collectives.at(0).latest_rank, std::nullopt);
  EXPECT_EQ(report.collectives[0].late_cause, "input");
  const Finding& finding = report.findings.at(0);
  EXPECT_EQ(finding.title, "The ranks wait for whichever of them is last");
  EXPECT_EQ(finding.place.where, "train.py:7");
  EXPECT_THAT(finding.evidence, HasSubstr("longer than the others: waiting for input"));
  EXPECT_NEAR(finding.speedup.value().high, 51.0 / 21, 0.15);
}

/// DDP's 16 buckets are reduced on a stream of their own, while the backward pass goes on.
void add_overlapped_step(std::vector<SimulatedJob>& jobs, int late_rank, Nanos lateness) {
  constexpr Nanos bucket_work = 2 * millisecond;
  constexpr Nanos transfer = 200 * microsecond;
  const Nanos start = jobs[0].now();
  for (int rank = 0; SimulatedJob & job : jobs) {
    const Nanos delay = rank++ == late_rank ? lateness : 0;
    job.at(7, "torch/utils/data/dataloader.py").work(delay);
    job.at(8).kernel("forward", bucket_work);
    Nanos free = 0;
    for (int bucket = 2; bucket < 18; ++bucket) {
      job.kernel("backward", bucket_work);
      job.prefetch();
      GpuOp& op = job.tables.rows<GpuOp>().back();
      op.start = std::max(free, start + delay + bucket * bucket_work + 100 * microsecond);
      op.end = free = start + lateness + bucket * bucket_work + 100 * microsecond + transfer;
      op.kind = OpKind::kernel;
      op.name = 2;
    }
    job.call(CallKind::sync, free + 10 * microsecond - job.now());
  }
}

TEST(Collectives, DoNotTakeALateRanksCatchingUpForMoreWork) {
  SimulatedRanks ranks{4};
  for (SimulatedJob& job : ranks.jobs)
    job.tables.catalog.names.emplace_back("ncclKernel_AllReduce");
  for (int step = 0; step < 24; ++step) add_overlapped_step(ranks.jobs, step % 4, 20 * millisecond);
  const Report report = ranks.report();
  EXPECT_EQ(report.collectives.at(0).late_cause, "input");
  EXPECT_THAT(report.findings.at(0).evidence, HasSubstr("idle 20.0 ms longer"));
}

TEST(Collectives, ThatAreSlowOnAllRanksAtTimesAreNoWait) {
  SimulatedRanks ranks{4};
  for (int step = 0; step < 48; ++step) ranks.step(-1, 0, (step % 4 == 0 ? 2 : 12) * millisecond);
  const Report report = ranks.report();
  EXPECT_EQ(report.collectives.at(0).waiting_ns, 0);
  EXPECT_EQ(report.collectives[0].latest_share, std::nullopt);
  EXPECT_THAT(finding_ids(report), Contains("exposed-communication"));
  EXPECT_THAT(finding_ids(report), Not(Contains("straggler")));
}

/// Ranks that are late by turns, in steps of uneven length.
SimulatedRanks uneven_turns(unsigned seed, int steps, bool has_orders) {
  SimulatedRanks ranks{2};
  ranks.has_orders = has_orders;
  std::mt19937 random{seed};
  for (int step = 0; step < steps; ++step) ranks.step(step % 2, Nanos(random() % 20'000'000));
  return ranks;
}

TEST(Collectives, AreJoinedWhereOneTraceBeginsLater) {
  for (const bool has_orders : {true, false}) {
    SimulatedRanks ranks = uneven_turns(1, 80, has_orders);
    EventTables& late = ranks.jobs[1].tables;
    const Nanos start = late.rows<CollectiveCall>().at(6).end;
    std::erase_if(late.rows<GpuOp>(), [=](const GpuOp& op) { return op.start <= start; });
    const CollectiveTotal total = ranks.report().collectives.at(0);
    ASSERT_TRUE(total.waiting_ns) << has_orders;
    EXPECT_NEAR(total.bus_bytes_per_s.value(), 50e9, 1e6);
  }
}

TEST(Collectives, OfDifferentRunsAreNotJoined) {
  for (const bool has_orders : {true, false}) {
    SimulatedRanks ranks = uneven_turns(1, 80, has_orders);
    ranks.jobs[1] = uneven_turns(2, 80, has_orders).jobs[1];
    const CollectiveTotal total = ranks.report().collectives.at(0);
    EXPECT_EQ(total.waiting_ns, std::nullopt) << has_orders;
    EXPECT_TRUE(total.is_partial);
  }
}

TEST(Collectives, AreJoinedInTraceWindowsThatDiffer) {
  SimulatedRanks ranks{2};
  ranks.jobs[0].in_windows(40, 200);
  ranks.jobs[1].in_windows(60, 300);
  for (int step = 0; step < 1000; ++step) ranks.step(1);
  const CollectiveTotal total = ranks.report().collectives.at(0);
  EXPECT_NEAR(waiting_share_of(total), 5.0 / 6, 0.01);
  EXPECT_NEAR(double(total.estimated_count), 1000, 20);
  EXPECT_EQ(total.latest_rank, 1);
}

TEST(Collectives, KeepTheirCallWhereTheLastLaunchHasNoRecord) {
  SimulatedRanks ranks{1};
  for (int step = 0; step < 10; ++step) ranks.step(0);
  std::vector<HostCall>& calls = ranks.jobs[0].tables.rows<HostCall>();
  calls.erase(calls.end() - 2);
  EXPECT_EQ(ranks.report().collectives.at(0).bytes, 10 * SimulatedRanks::bytes);
}

TEST(Collectives, OfALongJobAreSampledOverItsWholeLength) {
  SimulatedRanks ranks{2};
  for (int step = 0; step < 10'000; ++step)
    ranks.step(step < 8000 ? step % 2 : 1, step < 8000 ? 0 : millisecond);
  const CollectiveTotal total = ranks.report().collectives.at(0);
  EXPECT_EQ(total.count, 10'000);
  EXPECT_NEAR(double(total.waiting_ns.value()), 1e9, 2e7);
}

TEST(Collectives, GiveLowerBoundsWhereARankIsMissing) {
  SimulatedRanks ranks{3};
  for (int step = 0; step < 40; ++step) ranks.step(2);
  ranks.jobs.pop_back();
  const CollectiveTotal total = ranks.report().collectives.at(0);
  EXPECT_EQ(total.ranks, 3);
  EXPECT_TRUE(total.is_partial);
  EXPECT_EQ(total.latest_rank, std::nullopt);
}

TEST(Collectives, AStragglersGainCountsWhoIsLastInEachCollective) {
  SimulatedRanks ranks{3};
  for (int step = 0; step < 40; ++step) {
    ranks.all_reduce(100 * microsecond, [](SimulatedJob& job, int rank) {
      job.kernel("forward", (rank == 1 ? 30 : 10) * millisecond);
    });
    ranks.all_reduce(100 * microsecond, [](SimulatedJob& job, int rank) {
      job.kernel("backward", (rank == 0 ? 18 : 10) * millisecond);
    });
  }
  const Finding finding = ranks.report().findings.at(0);
  EXPECT_EQ(finding.title, "The other ranks wait for rank 1");
  // Halfway to the mean, the last ranks take 23.3 and 15.3 ms.
  EXPECT_NEAR(finding.speedup.value().low, 48.2 / 38.9, 0.02);
  EXPECT_NEAR(finding.speedup.value().high, 48.2 / 28.2, 0.02);
}

TEST(Collectives, ARankThatIsSlowerAtEverythingGetsAFinding) {
  SimulatedRanks ranks{4};
  for (int step = 0; step < 30; ++step) {
    ranks.all_reduce(100 * microsecond, [](SimulatedJob& job, int rank) {
      for (int i = 0; i < 100; ++i) {
        job.kernel("argmax", rank == 2 ? 15'000 : 10'000);
        job.read_back();
        job.work(rank == 2 ? 60'000 : 30'000);
      }
    });
  }
  const Finding finding = ranks.report().findings.at(0);
  EXPECT_EQ(finding.title, "The other ranks wait for rank 2");
  EXPECT_GT(finding.speedup.value().high, 1.3);
}

TEST(Collectives, ARankThatIsMarkedAsAStragglerAlwaysHasAFinding) {
  SimulatedRanks ranks{2};
  for (int step = 0; step < 40; ++step) ranks.step(1, millisecond, 100 * microsecond);
  const Report report = ranks.report();
  EXPECT_TRUE(report.ranks.at(1).straggler);
  EXPECT_THAT(finding_ids(report), Contains("straggler"));
}

}  // namespace
}  // namespace gpuwhy::testing
