#include <cmath>

#include "l2/on_fake_card.hpp"

namespace gpuwhy::testing {
namespace {

const L2Limits some_limits{L2Support::full, 4000, 1000, 3000};
const MemoryRange some_allocation{reinterpret_cast<const void*>(0x1000), 500};

AccessPolicyWindow window_at(std::uintptr_t address, std::size_t bytes) {
  return pinning({reinterpret_cast<const void*>(address), bytes});
}

std::string verdict(const AccessPolicyWindow& window,
                    const std::optional<MemoryRange>& allocation = some_allocation) {
  const auto problem = check_window(window, some_limits, allocation);
  return problem ? ::testing::PrintToString(*problem) : "ok";
}

TEST(CheckWindow, NamesTheRuleAndTheValues) {
  AccessPolicyWindow window = window_at(0x1000, 1001);
  EXPECT_EQ(verdict(window),
            "window-too-large: num_bytes is 1001, but this GPU's largest window is 1000");
  window.num_bytes = 500;
  EXPECT_EQ(verdict(window), "ok");
  window.miss_prop = AccessProperty::persisting;
  EXPECT_EQ(verdict(window), "miss-prop: miss_prop is persisting, but must be normal or streaming");
  window.hit_prop = AccessProperty{7};
  EXPECT_THAT(verdict(window), HasSubstr("hit-prop: hit_prop is 7"));
  window.hit_ratio = 1.5;
  EXPECT_EQ(verdict(window), "hit-ratio: hit_ratio is 1.5, but must be from 0 to 1");
  for (const float ratio : {-0.01F, NAN, INFINITY}) {
    window.hit_ratio = ratio;
    EXPECT_THAT(verdict(window), HasSubstr("hit-ratio"));
  }
}

TEST(CheckWindow, KeepsAWindowInsideItsAllocation) {
  EXPECT_EQ(verdict(window_at(0x1000 + 499, 1)), "ok");
  EXPECT_EQ(verdict(window_at(0x1010, 485)),
            "past-allocation: num_bytes is 485, but only 484 bytes follow base_ptr 0x1010 in its "
            "allocation of 500 bytes at 0x1000");
  EXPECT_THAT(verdict(window_at(0x1000 + 500, 1)), HasSubstr("no-allocation"));
  EXPECT_THAT(verdict(window_at(0xfff, 2)), HasSubstr("no-allocation"));
  EXPECT_THAT(verdict(window_at(0x1000, 1), MemoryRange{}), HasSubstr("no-allocation"));
  EXPECT_THAT(verdict(window_at(0, 1), std::nullopt), HasSubstr("base_ptr is null"));
  EXPECT_EQ(verdict(window_at(0x9000, 1000), std::nullopt), "ok");
  EXPECT_EQ(verdict({}), "ok");
}

TEST(CheckSetAside, KnowsTheLargestAndWhoCannotChangeIt) {
  EXPECT_EQ(check_set_aside(3000, some_limits), std::nullopt);
  EXPECT_EQ(check_set_aside(3001, some_limits),
            (L2Problem{"set-aside-too-large",
                       "the set-aside is 3001 bytes, but this GPU's largest is 3000"}));
  EXPECT_THAT(check_set_aside(1, {L2Support::fixed_set_aside})->message, HasSubstr("MPS"));
  EXPECT_THAT(check_set_aside(1, {L2Support::no_set_aside})->message, HasSubstr("MIG"));
  EXPECT_THAT(check_set_aside(1, {L2Support::none})->message, HasSubstr("Ampere"));
}

TEST(AccessPolicyWindow, PrintsItsFields) {
  EXPECT_EQ(::testing::PrintToString(L2Policy{window_at(0x1000, 64)}),
            "L2Policy{window=AccessPolicyWindow{base_ptr=0x1000, num_bytes=64, hit_ratio=1, "
            "hit_prop=persisting, miss_prop=streaming}, set_aside_bytes=unchanged}");
}

using Windows = OnFakeCard;

TEST_F(Windows, AreSetOnAStreamAndCleared) {
  set_stream_window(&stream, pinning(table));
  EXPECT_EQ(held(), (L2Policy{pinning(table), 3 * step}));
  EXPECT_EQ(current_l2_policy(&stream), held());
  set_stream_window(&stream, {});
  EXPECT_EQ(held(), untouched);
}

TEST_F(Windows, OnTheNullStreamStartThePrimaryContext) {
  set_stream_window(nullptr, pinning(table));
  EXPECT_EQ(window_of(card.primary.legacy_stream), pinning(table));
}

TEST_F(Windows, ThatBreakARuleChangeNothing) {
  const auto set = [&](const MemoryRange& range) {
    return refusal([&] { set_stream_window(&stream, pinning(range)); });
  };
  EXPECT_THAT(set(output), HasSubstr("window-too-large: num_bytes is 419430400"));
  EXPECT_THAT(set({table.base_ptr, table.num_bytes + 1}), HasSubstr("past-allocation"));
  EXPECT_THAT(set({this, 8}), HasSubstr("no-allocation"));
  EXPECT_EQ(held(), untouched);
}

TEST_F(Windows, MayBeOnHostMemoryThatTheGpuReaches) {
  card.reaches_host_memory = true;
  set_stream_window(&stream, pinning({this, 8}));
  EXPECT_EQ(stream.window.base_ptr, this);
}

TEST_F(Windows, FillALaunchAttributeAndLeaveTheStream) {
  const auto attribute = launch_attribute<CUlaunchAttribute>(&stream, pinning(table));
  EXPECT_EQ(attribute.id, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW);
  EXPECT_EQ(std::bit_cast<AccessPolicyWindow>(attribute.value.accessPolicyWindow), pinning(table));
  EXPECT_EQ(held(), untouched);
  EXPECT_THROW(launch_attribute<CUlaunchAttribute>(&stream, pinning(output)), InputError);
}

TEST_F(Windows, ReachEveryKernelOfAGraphAndItsChildren) {
  CUgraph_st empty;
  CUgraph_st child{{{}, {CU_GRAPH_NODE_TYPE_GRAPH, &empty}}};
  CUgraph_st graph{{{CU_GRAPH_NODE_TYPE_MEMSET}, {}, {CU_GRAPH_NODE_TYPE_GRAPH, &child}}};
  EXPECT_THROW(set_graph_window(&graph, pinning(output)), InputError);
  EXPECT_EQ(set_graph_window(&graph, pinning(table)), 2);
  EXPECT_EQ(window_of(child.nodes[0]), pinning(table));
  EXPECT_EQ(window_of(graph.nodes[1]), pinning(table));

  set_node_window(&graph.nodes[1], {});
  EXPECT_EQ(window_of(graph.nodes[1]), AccessPolicyWindow{});
  EXPECT_THAT(refusal([&] { set_node_window(graph.nodes.data(), {}); }),
              HasSubstr("only a kernel node"));
  EXPECT_THROW(set_graph_window(nullptr, {}), InputError);
  EXPECT_THROW(set_node_window(nullptr, {}), InputError);
}

TEST_F(Windows, BeforeAmpereAreRefusedButCanBeCleared) {
  card.major = 7;
  EXPECT_THAT(refusal([&] { set_stream_window(&stream, pinning(table)); }),
              HasSubstr("compute capability 8.0"));
  set_stream_window(&stream, {});
  EXPECT_EQ(current_l2_policy(&stream), L2Policy{});
  EXPECT_EQ(l2_limits(&stream), (L2Limits{L2Support::none, 50 * mib}));
}

}  // namespace
}  // namespace gpuwhy::testing
