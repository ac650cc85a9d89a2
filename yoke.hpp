// The one include for a program with its own codelets or partitioners.
#pragma once

#include "yoke/partitioners/adaptive.hpp"
#include "yoke/partitioners/balancer.hpp"
#include "yoke/partitioners/dmda.hpp"
#include "yoke/partitioners/dynamic.hpp"
#include "yoke/partitioners/guided.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/partitioners/shared_counter.hpp"
#include "yoke/partitioners/static.hpp"
#include "yoke/runtime/channel.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/group_kernel.hpp"
#include "yoke/runtime/item_kernel.hpp"
#include "yoke/runtime/neighbours.hpp"
#include "yoke/runtime/runtime.hpp"
#include "yoke/runtime/slabs.hpp"
#include "yoke/runtime/text_kernel.hpp"
