#pragma once

#include <string>

#include "core/api/aliases.hpp"
#include "kubeio/meta/selector.hpp"

namespace core {

/// What every version of a resource has in common, such as `deployments.apps`.
[[nodiscard]] std::string resource_key(const ResourceType& type);

/// An object's place among those of its type. Keys sort by namespace, then name.
[[nodiscard]] std::string object_key(const std::string& ns, const std::string& name);

/// Answers for an object what a server would: whether the query selects it.
class QueryFilter {
 public:
  explicit QueryFilter(Query query);

  [[nodiscard]] const Query& query() const { return m_query; }
  /// Whether an object of this name could be selected, depending on its content.
  [[nodiscard]] bool covers(const ObjectRef& ref) const;
  [[nodiscard]] bool selects(const Object& object) const;

 private:
  Query m_query;
  kubeio::Selector m_labels;
};

}  // namespace core
