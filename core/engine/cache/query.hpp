#pragma once

#include <string>

#include "core/api/aliases.hpp"
#include "kubeio/meta/selector.hpp"

// Keys for resources and objects, and client-side evaluation of a query.
namespace core {

/// Identifies a resource regardless of its API version, such as `deployments.apps`.
[[nodiscard]] std::string resource_key(const ResourceType& type);

/// Identifies an object within its resource type. Keys sort by namespace, then name.
[[nodiscard]] std::string object_key(const std::string& ns, const std::string& name);

/// Decides whether a query selects an object, as an API server would.
class QueryFilter {
 public:
  explicit QueryFilter(Query query);

  [[nodiscard]] const Query& query() const { return m_query; }
  [[nodiscard]] bool selects(const Object& object) const;

 private:
  Query m_query;
  kubeio::Selector m_labels;
};

}  // namespace core
