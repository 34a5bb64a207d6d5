#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "core/api/kinds.hpp"

// The aliases, resource types and `require` that all of tests/faults uses.
namespace faults {

using kubeio::CancelHandle;
using kubeio::Connection;
using kubeio::Duration;
using kubeio::Error;
using kubeio::fail;
using kubeio::Json;
using kubeio::Object;
using kubeio::ObjectRef;
using kubeio::Query;
using kubeio::ResourceType;
using kubeio::Result;
using kubeio::Time;
using kubeio::Verb;
using Words = std::vector<std::string>;

using namespace std::chrono_literals;

namespace kinds {
using namespace core::kinds;
inline const ResourceType k_pvc{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
inline const ResourceType k_pv{"v1", "PersistentVolume", "persistentvolumes", false};
inline const ResourceType k_sts{"apps/v1", "StatefulSet", "statefulsets", true};
}  // namespace kinds

/// Thrown when a check fails. It ends the current case.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw Violation(otherwise);
  }
}

}  // namespace faults
