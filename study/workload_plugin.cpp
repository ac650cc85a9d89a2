#include "yoke/study/workload_plugin.hpp"

namespace yoke::plugin {

static_assert(kRelease == YOKE_VERSION, "a plugin of the last release must be refused");

template <>
void Library<library_layout()>::require() {}

}  // namespace yoke::plugin
