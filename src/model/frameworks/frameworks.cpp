#include "model/frameworks/framework.hpp"

#include "model/frameworks/accelerate.hpp"
#include "model/frameworks/jax.hpp"
#include "model/frameworks/lightning.hpp"
#include "model/frameworks/pytorch.hpp"
#include "model/frameworks/transformers.hpp"

namespace gpuwhy {

std::span<const Framework* const> all_frameworks() {
  static constexpr const Framework* all[]{&transformers::attention, &transformers::generate,
                                          &transformers::trainer,   &lightning::framework,
                                          &accelerate::framework,   &pytorch::framework,
                                          &jax::framework};
  return all;
}

}  // namespace gpuwhy
