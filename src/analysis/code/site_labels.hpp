#pragma once

#include "analysis/code/code_profile.hpp"

namespace gpuwhy {

/// Names the sites of a profile as a user would. It remembers what it has named.
class SiteLabels {
 public:
  struct Labels {
    Place place;
    std::string module;
    std::string operation;
  };

  explicit SiteLabels(const Catalog& code) : code_{code} {}

  Labels operator()(const CodeProfile::Site& site);

 private:
  std::string operation_of(const CodeProfile::Site& site);

  const Catalog& code_;
  std::map<StackId, Labels> stacks_;
  std::map<NameId, std::string> kernels_;
};

/// What a kernel does, in a word or two: "add" for one of PyTorch's element-wise templates.
std::string kernel_operation(std::string_view name);

}  // namespace gpuwhy
