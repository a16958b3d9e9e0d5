#include "render/report/code_table.hpp"

#include <gmock/gmock.h>

namespace gpuwhy::testing {
namespace {

std::string label_of(const std::string& module, const std::string& operation) {
  Report report;
  report.code = {{"src/train.py:30", "model(x)", module, operation, "", 2},
                 {"src/train.py:31", "loss.backward()", "", "aten::sum", "", 1}};
  return code_table(report, 6).at(1).at(0);
}

TEST(CodeTable, ALongLabelLosesItsOuterModuleBeforeItsOperator) {
  EXPECT_EQ(label_of("net.mlp.up", "aten::linear"), "train.py:30 · mlp.up · linear");
  EXPECT_EQ(label_of("net.encoder_layer_*.self_attention", "aten::linear"),
            "train.py:30 · self_attention · linear");
}

TEST(CodeTable, ANumberAloneIsCalledALayer) {
  EXPECT_EQ(label_of("3", "aten::linear"), "train.py:30 · layer 3 · linear");
  EXPECT_EQ(label_of("features.3", "aten::conv2d"), "train.py:30 · features.3 · conv2d");
}

}  // namespace
}  // namespace gpuwhy::testing
