#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "core/api/aliases.hpp"
#include "core/engine/plan/endpoint.hpp"

namespace core {

/// The writes whose results the cache does not show yet, by endpoint, kind and namespace.
class UnansweredWrites {
 public:
  /// The write counts until the handle is destroyed, which must be before this object is.
  [[nodiscard]] kubeio::CancelHandle add(const Endpoint& endpoint, const ObjectRef& ref,
                                         Time queued) {
    const auto group = m_times.try_emplace({endpoint, ref.type.kind, ref.ns}).first;
    return {this, [this, group, entry = group->second.insert(queued)](const void* /*unowned*/) {
              group->second.erase(entry);
              if (group->second.empty()) {
                m_times.erase(group);
              }
            }};
  }

  /// The name in `ref` is ignored.
  [[nodiscard]] bool has_any(const Endpoint& endpoint, const ObjectRef& ref, Time queued_by) const {
    const auto group = m_times.find({endpoint, ref.type.kind, ref.ns});
    return group != m_times.end() && *group->second.begin() <= queued_by;
  }

 private:
  std::map<std::tuple<Endpoint, std::string, std::string>, std::multiset<Time>> m_times;
};

}  // namespace core
