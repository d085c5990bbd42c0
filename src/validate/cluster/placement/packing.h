#pragma once

#include <cstdint>
#include <vector>

namespace jobgate::fit {

// Pods of a few sizes, and empty nodes of a few sizes. Each size has one whole number for each resource.
struct Packing {
  struct Pods {
    std::vector<int64_t> size;
    int64_t count = 0;
  };
  struct Nodes {
    std::vector<int64_t> size;
    int64_t count = 0;
    uint32_t takes = 0;  // A bit for each of `pods` that may go there.
  };

  std::vector<Pods> pods;  // At most 32.
  std::vector<Nodes> nodes;
};

// True only if there is no way to place all the pods. Small cases are solved exactly; in large ones it looks for a
// bound that they break. It adds the work that this took to `steps`.
bool CannotPack(const Packing& packing, int64_t* steps = nullptr);

}  // namespace jobgate::fit
