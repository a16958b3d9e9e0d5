#include "recording/json_traces.hpp"

namespace gpuwhy {
namespace {

EventTables trace_of_operator(std::string_view name, std::string_view arguments) {
  return read_bytes(
      json_trace({json_event("cpu_op", name, 0, 5, arguments), json_kernel("k", 5, 10)}));
}

std::string inputs_of_operator(std::string_view name, std::string_view arguments) {
  const EventTables read = trace_of_operator(name, arguments);
  return read.catalog.names[read.rows<Range>().at(0).inputs];
}

TEST(PyTorchOperators, KeepTheInputsOfMatrixOperatorsAlone) {
  const char* arguments = R"("Input Dims":[[2,3,8,8],[8,3,3,3],[],[],[],[],[]],
      "Input type":["c10::BFloat16","c10::Half","","ScalarList","Scalar","Scalar","ScalarList"],
      "Concrete Inputs":["","","","[2, 2]","False","0.5","[False, True]"])";
  EXPECT_EQ(inputs_of_operator("aten::convolution", arguments),
            "bf16[2,3,8,8] f16[8,3,3,3] _ (2,2) 0 _ (0,1)");
  EXPECT_EQ(inputs_of_operator("aten::add", arguments), "");
}

TEST(PyTorchOperators, HaveNoInputsWhereTheListsAreAbsentOrNoLists) {
  EXPECT_EQ(inputs_of_operator("aten::mm", ""), "");
  EXPECT_EQ(inputs_of_operator("aten::mm", R"("Input Dims":7,"Input type":{"a":[1]})"), "");
  EXPECT_EQ(
      inputs_of_operator("aten::mm", R"("Input dims":[[[1]],3],"Input type":["float","int"])"),
      "f32[] other[]");
}

TEST(PyTorchOperators, TellTheFirstSequenceNumberFromNone) {
  const auto range_with = [](std::string_view arguments) {
    const Range range = trace_of_operator("MmBackward0", arguments).rows<Range>().at(0);
    return std::pair{range.sequence, range.is_backward};
  };
  EXPECT_EQ(range_with(R"("Sequence number":0,"Fwd thread id":1)"), std::pair(1U, true));
  EXPECT_EQ(range_with(R"("Sequence number":6,"Fwd thread id":0)"), std::pair(7U, false));
  EXPECT_EQ(range_with(R"("Sequence number":-1)"), std::pair(0U, false));
}

}  // namespace
}  // namespace gpuwhy
