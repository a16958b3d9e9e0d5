#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Report report_on_tables(EventTables tables) {
  Analysis analysis;
  analysis.add(*make_memory_source(std::move(tables)));
  return analysis.report();
}

const Finding& finding_named(const Report& report, const std::string& id) {
  return report.findings.at(std::ranges::find(report.findings, id, &Finding::id) -
                            report.findings.begin());
}

TEST(Replay, TheCautiousEndKeepsToThePowerLimit) {
  const auto gain_at = [](double power_w) {
    SimulatedJob job;
    job.tables.rows<GpuReading>().push_back({.utilization = 0, .power_w = 100});
    job.repeat(200, [](SimulatedJob& own) {
      own.at(10).work(30 * millisecond);
      own.kernel("gemm", 10 * millisecond);
      own.sync();
    });
    job.read_counters({.utilization = 0.25, .power_w = power_w, .power_limit_w = 700});
    return finding_named(job.report(), "host-work").speedup.value_or(Speedup{});
  };
  EXPECT_GT(gain_at(200).low, 2.2);
  EXPECT_NEAR(gain_at(400).low, 2, 0.01);
  EXPECT_EQ(gain_at(400).high, gain_at(200).high);
}

TEST(Replay, TracingThatABusyGpuHidesIsTakenOutOfTheHostToo) {
  const auto gain = [](bool has_windows) {
    SimulatedJob job;
    job.tracing_cost = 5 * microsecond;
    job.tables.catalog.processes[0].cupti = "13.0";
    if (has_windows) job.in_windows(1000, 10'000);
    job.repeat(1000, [](SimulatedJob& own) {
      for (int i = 0; i < 100; ++i) {
        own.work(10 * microsecond);
        own.kernel(i == 0 ? "embed" : "ampere_sgemm_128x64_nn", 60 * microsecond);
      }
    });
    return finding_named(job.report(), "no-tensor-cores").speedup.value_or(Speedup{}).high;
  };
  EXPECT_GT(gain(false), 2);
  EXPECT_NEAR(gain(true) / gain(false), 1, 0.03);
}

TEST(Replay, TheRangeHoldsWhetherTracingCostTheHostLittleOrMuch) {
  const auto report_with = [](Nanos tracing_cost, Nanos kernel_time) {
    SimulatedJob job;
    job.tracing_cost = tracing_cost;
    job.tables.catalog.processes[0].cupti = tracing_cost > 0 ? "13.0" : "";
    job.repeat(200, [&](SimulatedJob& own) {
      for (int i = 0; i < 100; ++i) {
        own.work(25 * microsecond);
        own.kernel(i == 0 ? "embed" : "ampere_sgemm_128x64_nn", kernel_time);
      }
    });
    return job.report();
  };
  const double gain = report_with(0, 90 * microsecond).steps->mean_s /
                      report_with(0, 10 * microsecond).steps->mean_s;
  for (const Nanos cost : {5 * microsecond, 14 * microsecond, 24 * microsecond}) {
    const Speedup predicted =
        finding_named(report_with(cost, 90 * microsecond), "no-tensor-cores").speedup.value();
    EXPECT_LE(predicted.low, gain * 1.01) << cost;
    EXPECT_GE(predicted.high, gain * 0.99) << cost;
  }
}

TEST(Replay, AnUnevenLoaderDoesNotPassForProofThatTracingIsFree) {
  SimulatedJob job;
  job.tracing_cost = 20 * microsecond;
  job.tables.catalog.processes[0].cupti = "13.0";
  int step = 0;
  job.in_windows(15'000, 40'000).repeat(160, [&](SimulatedJob& own) {
    // By chance, the traced batches load quicker by as much as tracing costs.
    const Nanos luck = own.is_traced() ? 9 * millisecond : 0;
    own.at(10, "torch/utils/data/dataloader.py")
        .work((160 + 20 * (step++ % 5)) * millisecond - luck);
    for (int i = 0; i < 500; ++i) {
      own.at(20).work(30 * microsecond);
      own.kernel(i == 0 ? "embed" : "layer", 20 * microsecond);
    }
  });
  const Speedup gain = finding_named(job.report(), "input-stall").speedup.value();
  EXPECT_LE(gain.low, 217.5 / 17.5);
  EXPECT_GE(gain.high, 217.5 / 17.5);
}

TEST(Replay, AGpuThatIsBusyATenthOfTheTimeGainsAtMostTenfold) {
  const auto step = [](SimulatedJob& job) {
    for (int i = 0; i < 100; ++i) {
      job.work(45 * microsecond);
      job.kernel(i == 0 ? "embed" : "layer", 5 * microsecond);
    }
  };
  const Report report = SimulatedJob{}.repeat(100, step).report();
  EXPECT_NEAR(report.findings.at(0).speedup->high, 10, 0.05);
  EXPECT_LE(report.findings[0].speedup->high * *report.stats.gpu_utilization, 1 + 1e-9);
  // A graph leaves a microsecond between its nodes.
  EXPECT_NEAR(report.findings[0].speedup->low, 50 / 6.0, 0.05);
}

TEST(Replay, QuickerKernelsGainOnlyUntilTheHostIsTheSlowerSide) {
  const auto step = [](SimulatedJob& job) {
    job.at(10).work(8 * millisecond);
    job.at(11).kernel("ampere_sgemm_128x64_nn", 10 * millisecond);
    job.kernel("relu", 10 * microsecond);
  };
  const Speedup gain =
      *finding_named(SimulatedJob{}.repeat(100, step).report(), "no-tensor-cores").speedup;
  EXPECT_NEAR(gain.low, 1.25, 0.02);
  EXPECT_NEAR(gain.high, 1.25, 0.02);
}

/// Each step uploads for 6 ms on one stream, and then computes for 4 ms on another.
EventTables upload_then_compute(bool has_dependencies) {
  SimulatedJob job;
  job.repeat(60, [](SimulatedJob& j) {
    j.upload(300 << 20);
    j.call(CallKind::other, microsecond);
    j.kernel("compute", 4 * millisecond);
    j.sync();
  });
  EventTables tables = job.recorded();
  for (GpuOp& op : tables.rows<GpuOp>()) {
    op.stream = op.kind == OpKind::copy ? 1 : 2;
    if (op.kind != OpKind::copy || !has_dependencies) continue;
    for (const auto& [kind, stream] : {std::pair{DependencyKind::event_record, 1U},
                                       std::pair{DependencyKind::stream_wait, 2U}}) {
      tables.rows<Dependency>().push_back({op.start, 7, op.correlation + 1, stream, 0, kind});
    }
  }
  return tables;
}

TEST(Replay, FollowsAWaitAcrossStreamsWhetherOrNotItWasRecorded) {
  for (const bool has_dependencies : {true, false}) {
    const Report report = report_on_tables(upload_then_compute(has_dependencies));
    EXPECT_NEAR(report.replay->error, 0, 0.001);
    const double upload_s = to_seconds(report.copies.at(0).total_ns) / 60;
    EXPECT_NEAR(report.findings.at(0).speedup->low,
                report.steps->mean_s / (report.steps->mean_s - upload_s / 2), 0.01);
  }
}

TEST(Replay, ARecordedWaitHoldsOnceAFixMakesItMatter) {
  // The kernel waits for a 4 ms upload, which today ends long before the host launches it.
  const auto gain = [](bool has_dependencies) {
    SimulatedJob job;
    job.repeat(60, [](SimulatedJob& j) {
      j.upload(200 << 20);
      j.call(CallKind::other, microsecond);
      j.at(10).work(12 * millisecond);
      j.at(11).kernel("compute", 4 * millisecond);
      j.sync();
    });
    EventTables tables = job.recorded();
    for (GpuOp& op : tables.rows<GpuOp>()) {
      op.stream = op.kind == OpKind::copy ? 1 : 2;
      if (op.kind != OpKind::copy || !has_dependencies) continue;
      tables.rows<Dependency>().push_back(
          {op.start, 7, op.correlation + 1, 1, 0, DependencyKind::event_record});
      tables.rows<Dependency>().push_back(
          {op.start, 7, op.correlation + 1, 2, 0, DependencyKind::stream_wait});
    }
    return finding_named(report_on_tables(tables), "host-work").speedup->low;
  };
  EXPECT_NEAR(gain(true), 16 / 8.2, 0.03);
  EXPECT_GT(gain(false), gain(true));
}

TEST(Replay, ThatMissesTheMeasuredTimeGivesTheLossButNoGain) {
  SimulatedJob job;
  job.repeat(60, [](SimulatedJob& j) {
    j.kernel("ampere_sgemm_128x64_nn", 5 * millisecond);
    j.kernel("relu", millisecond);
    j.work(12 * millisecond);
  });
  EventTables tables = job.recorded();
  tables.rows<HostCall>().clear();
  const Report report = report_on_tables(tables);
  EXPECT_LT(report.replay->error, -0.4);
  EXPECT_FALSE(finding_named(report, "no-tensor-cores").speedup);
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("(42%)"));
}

TEST(Replay, TakesTheTracersTimeOutOfAGraphsNodes) {
  const auto replay = [](SimulatedJob& job) {
    // Traced, each node of 1.2 µs takes 2.
    std::vector<std::string> nodes(500, "node");
    job.graph(nodes, job.is_traced() ? 2000 : 1200);
    job.sync();
  };
  const Report windowed = SimulatedJob{}.in_windows(10, 200).repeat(2000, replay).report();
  const Report truth = SimulatedJob{}
                           .repeat(200,
                                   [](SimulatedJob& job) {
                                     job.graph(std::vector<std::string>(500, "node"), 1200);
                                     job.sync();
                                   })
                           .report();
  EXPECT_NEAR(windowed.steps->mean_s / truth.steps->mean_s, 1, 0.01);
  EXPECT_NEAR(*windowed.stats.gpu_utilization, *truth.stats.gpu_utilization, 0.01);
}

TEST(Replay, LeavesAGraphsNodesAsTheyAreIfTheHostExplainsTheSlowdown) {
  const auto replay = [](SimulatedJob& job) {
    job.graph(std::vector<std::string>(200, "node"), 2400,
              (job.is_traced() ? 400 : 19) * microsecond);
    job.sync();
  };
  const Report report = SimulatedJob{}.in_windows(10, 200).repeat(2000, replay).report();
  EXPECT_NEAR(*report.stats.gpu_utilization, 200 * 2.4e-6 / report.steps->mean_s, 0.02);
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Replay, PromisesNoGainFromWhatTracingAddsToAGraphsLaunch) {
  const auto gain = [](Nanos launching) {
    SimulatedJob job;
    job.tables.catalog.processes[0].cupti = "libcupti.so.13";
    job.repeat(200, [=](SimulatedJob& run) {
      run.work(200 * microsecond);
      run.graph(std::vector<std::string>(200, "node"), 3 * microsecond, launching);
      run.sync();
    });
    return finding_named(job.report(), "host-sync").speedup.value().high;
  };
  EXPECT_NEAR(gain(400 * microsecond), gain(19 * microsecond), 0.05);
}

Report report_on_uploads(std::optional<UploadRepeat> repeat) {
  SimulatedJob job;
  job.repeat(60, [](SimulatedJob& j) {
    j.upload(800 << 20, true);
    train(j);
  });
  for (const GpuOp& op : job.tables.rows<GpuOp>()) {
    if (op.kind == OpKind::copy)
      job.tables.rows<CheckedUpload>().push_back({op.start, op.correlation, 0, repeat});
  }
  return job.report();
}

TEST(Replay, AnUploadThatNeverChangesCanGoAltogether) {
  const Report constant = report_on_uploads(UploadRepeat::unchanged);
  EXPECT_THAT(constant.findings.at(0).evidence, HasSubstr("the same bytes"));
  EXPECT_NEAR(constant.findings[0].speedup->high, constant.steps->mean_s / 0.010, 0.1);
  const Finding fresh = report_on_uploads(std::nullopt).findings.at(0);
  EXPECT_THAT(fresh.fix, Not(HasSubstr("Leave")));
  EXPECT_LT(fresh.speedup->high, 0.7 * constant.findings[0].speedup->high);
}

TEST(Replay, MigrationsAreAFindingAndNoSteps) {
  SimulatedJob job;
  job.at(12).kernel("stencil", 100 * millisecond);
  const GpuOp kernel = job.tables.rows<GpuOp>()[0];
  for (Nanos at = kernel.start + 1; at < kernel.start + 80 * millisecond; at += 100 * microsecond) {
    job.tables.rows<GpuOp>().push_back({.start = at,
                                        .end = at + 50 * microsecond,
                                        .bytes = 1 << 16,
                                        .kind = OpKind::copy,
                                        .direction = CopyDirection::host_to_device,
                                        .migration = Migration::fault});
  }
  const Report report = job.report();
  EXPECT_FALSE(report.steps);
  ASSERT_THAT(finding_ids(report), ElementsAre("page-faults"));
  EXPECT_EQ(report.findings[0].place.where, "train.py:12");
  EXPECT_NEAR(report.findings[0].speedup->high, 100 / 21.0, 0.05);
}

TEST(Replay, SendsAndReceivesAreABubbleUnlessTheyAreAnAllToAll) {
  const auto findings_in = [](const char* range) {
    SimulatedJob job;
    job.repeat(40, [&](SimulatedJob& j) {
      j.kernel("stage", 4 * millisecond);
      j.range(range, [&] { j.kernel("ncclDevKernel_SendRecv", 6 * millisecond); });
    });
    return finding_ids(job.report());
  };
  EXPECT_THAT(findings_in("nccl:recv"), ElementsAre("pipeline-bubble"));
  EXPECT_THAT(findings_in("nccl:all_to_all"), ElementsAre("exposed-communication"));
}

TEST(Replay, NoFindingComesFromASliverOfTheRun) {
  SimulatedJob job;
  job.repeat(20, [](SimulatedJob& j) {
    j.at(10).work(9 * millisecond);
    j.kernel("small", millisecond);
  });
  job.tables.rows<Hole>().push_back({job.now() + 2 * millisecond, job.now() + 10 * second, 5000});
  job.work(10 * second);
  job.kernel("last", millisecond);
  EXPECT_THAT(job.report().findings, IsEmpty());
  EXPECT_THAT(job.report().bound, HasSubstr("Too little"));
}

}  // namespace
}  // namespace gpuwhy::testing
