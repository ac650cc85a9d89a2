// The cuts of a grid under Adaptive.
#include "yoke/partitioners/adaptive.hpp"

namespace yoke {

std::shared_ptr<Balancer> Adaptive::balancer() const { return nullptr; }

}  // namespace yoke
