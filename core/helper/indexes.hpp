#pragma once

#include "core/engine/cache/view.hpp"

// The indexes that several controllers and commands share.
namespace core {

/// Bindings by every cluster that they name: as a target, a requirer's target, or in an eviction.
extern const Index k_bindings_by_cluster;

}  // namespace core
