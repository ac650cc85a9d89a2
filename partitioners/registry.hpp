#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "yoke/partitioners/partitioner.hpp"

namespace yoke {

/// Makes the partitioner that `--partitioner` names, such as "static:0.25". Throws std::invalid_argument.
std::unique_ptr<Partitioner> make_partitioner(std::string_view text);

/// The valid forms, for help and error messages.
std::string partitioner_choices();

}  // namespace yoke
