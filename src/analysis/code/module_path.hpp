#pragma once

#include "model/catalog.hpp"

namespace gpuwhy {

/// "layers.*.mlp" for "layers.3.mlp".
std::string with_stars(std::string_view path);

/// "layers.*" for the frame of the module "layers.12", so that like layers are one.
std::string module_name(const StackFrame& frame, const Catalog& catalog);

/// "model.layers.*.self_attn". PyTorch's own traces name only classes: "Net/Block/Linear".
std::string module_path(StackId stack, const Catalog& catalog);

}  // namespace gpuwhy
