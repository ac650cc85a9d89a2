#pragma once

#include "yoke/formats/tables/options.hpp"
