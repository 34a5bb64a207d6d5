#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "core/operations/get/object_request.hpp"

// `get` without a watch: asks all clusters at once, and combines their answers.
namespace core {

struct ObjectsRead {
  /// In the order of the clusters, and then of the request. No object is there twice.
  std::vector<FoundObject> objects;
  /// A kind or a named object that a cluster lacks is an error if the user has singled that cluster
  /// out, or if no cluster has it.
  std::vector<Error> errors;
  std::vector<Error> warnings;
  /// `PLURAL.GROUP` of each type that was read, whether or not it has objects.
  std::set<std::string> resources;
  std::size_t clusters = 0;    ///< How many were asked.
  bool is_namespaced = false;  ///< Whether any of the types has namespaces.
};

/// Runs the loop. Fails only if nothing could be asked, or if a signal arrives.
[[nodiscard]] Result<ObjectsRead> read_objects(ClusterAccess& access, const ObjectRequest& request);

}  // namespace core
