#include "analysis/code/site_labels.hpp"

#include "analysis/code/module_path.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// The first of a template's arguments that says what PyTorch's generic kernel computes.
std::string_view functor_of(std::string_view title) {
  for (std::size_t at = title.find('<'); at < title.size();) {
    const std::size_t end = std::min(title.find_first_of("<>,(){} *&[]#", at), title.size());
    const std::string_view word = title.substr(at, end - at);
    at = end + 1;
    const bool is_wrapper = has_any_part(
        word, {"gpu_kernel", "UnaryFunctor", "BinaryFunctor", "ReduceOp", "func_wrapper",
               "Metadata", "OpListAlpha", "OpScalar", "UnaryOpF", "TernaryOp"});
    const bool names_work =
        has_any_part(word, {"Functor", "functor", "_kernel", "Kernel", "Ops", "Sqrt"}) ||
        word == "multiplies" || word == "divides" || word == "plus";
    if (names_work && !is_wrapper) return word;
  }
  return {};
}

std::string without_filler(std::string name) {
  for (const std::string_view filler :
       {"CUDAFunctorOnSelf_", "CUDAFunctorOnOther_", "CUDAFunctor_", "CUDAKernelImpl",
        "MathFunctor", "Functor", "_functor", "_kernel", "_cuda", "_impl", "launch_", "Ops"}) {
    if (const std::size_t at = name.find(filler); at != std::string::npos)
      name.erase(at, filler.size());
  }
  return name;
}

/// From XLA's "Thunk:#name=jit(step)/Dense_0/dot_general,hlo_op=gemm.3#".
std::string_view xla_name(std::string_view range) {
  const std::size_t at = range.find("name=");
  if (!range.starts_with("Thunk:#") || at == std::string_view::npos) return {};
  range.remove_prefix(at + 5);
  return range.substr(0, std::min(range.find(",hlo_op="), range.find('#')));
}

/// Flax numbers the layers of a kind: "Dense_0".
std::string without_layer_numbers(std::string_view path) {
  std::string folded;
  for (std::size_t at = 0; at < path.size(); ++at) {
    folded += path[at];
    const std::size_t end = std::min(path.find_first_not_of("0123456789", at + 1), path.size());
    if (path[at] != '_' || end == at + 1 || (end < path.size() && path[end] != '/')) continue;
    folded += '*';
    at = end - 1;
  }
  return folded;
}

bool is_xla_range(std::string_view range) {
  return range.starts_with("Thunk:#") || range.starts_with("XlaModule:#");
}

}  // namespace

std::string kernel_operation(std::string_view name) {
  const KernelRole role = traits_of_kernel(name).role;
  std::string title = kernel_title(name);
  std::string function = title.substr(0, title.find('<'));
  // Inductor's names list the operators that it fused.
  if (function.starts_with("triton_")) return function;
  if (role == KernelRole::product) return "matrix product";
  if (role == KernelRole::convolution) return "convolution";
  if (role == KernelRole::fused_attention) return "attention";
  if (role == KernelRole::layout) return "layout conversion";
  if (role == KernelRole::normalization)
    return has_any_part(function, {"batch", "bn_"}) ? "batch norm" : "normalization";
  if (has_any_part(function, {"softmax_warp_", "cunn_SoftMax"}))
    return role == KernelRole::other ? "log_softmax" : "softmax";
  if (function.starts_with("CatArrayBatchedCopy")) return "cat";
  const bool is_generic =
      contains(name, "at::native::") &&
      has_any_part(function, {"elementwise_kernel", "reduce_kernel", "multi_tensor_apply"});
  if (const std::string_view functor = is_generic ? functor_of(title) : ""; !functor.empty())
    return (function.starts_with("multi_tensor") ? "foreach " : "") +
           without_filler(std::string{functor});
  // XLA numbers its fusions.
  const std::size_t fusion = function.rfind("_fusion");
  if (fusion != std::string::npos &&
      function.find_first_not_of("_0123456789", fusion + 7) == std::string::npos)
    return function.substr(0, fusion + 7);
  return function.empty() || function == "Kernel" ? title : function;
}

std::string SiteLabels::operation_of(const CodeProfile::Site& site) {
  std::string_view name = range_family(code_.names[site.operation]);
  if (constexpr std::string_view node = "autograd::engine::evaluate_function: ";
      name.starts_with(node))
    name.remove_prefix(node.size());
  if (!name.empty() && !is_xla_range(name)) return std::string{name};
  if (site.kind != OpKind::kernel) return site.kind == OpKind::copy ? "copy" : "memset";
  const auto [known, is_new] = kernels_.try_emplace(site.kernel);
  if (is_new) known->second = kernel_operation(code_.names[site.kernel]);
  return known->second;
}

SiteLabels::Labels SiteLabels::operator()(const CodeProfile::Site& site) {
  const auto [known, is_new] = stacks_.try_emplace(site.stack);
  if (is_new) {
    Blame alone;
    alone.add_stack(site.stack, 1);
    known->second = {alone.place(code_), module_path(site.stack, code_)};
  }
  Labels labels = known->second;
  labels.operation = operation_of(site);
  const std::string& annotation = code_.names[site.annotation];
  if (labels.place.where.empty() && !is_xla_range(annotation))
    labels.place.where = range_family(annotation);
  const std::string_view path =
      xla_name(site.operation != 0 ? code_.names[site.operation] : annotation);
  if (const std::size_t slash = path.rfind('/'); slash != std::string_view::npos) {
    // A fusion of several operations is named for the scope that they share.
    const std::string_view last = path.substr(slash + 1);
    const bool is_scope = last.find_first_of("(ABCDEFGHIJKLMNOPQRSTUVWXYZ") != last.npos;
    labels.module = without_layer_numbers(is_scope ? path : path.substr(0, slash));
    if (!is_scope) labels.operation = last;
  }
  return labels;
}

}  // namespace gpuwhy
