#include "core/operations/get/cluster_read.hpp"

#include <algorithm>
#include <utility>

#include "core/api/kinds.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "core/operations/get/liveness.hpp"
#include "kubeio/meta/resource_names.hpp"

namespace core {

/// Wraps a callback, so that the read is not done until the callback has run.
template <class T, class Take>
kubeio::Reply<T> ClusterRead::pending_reply(Take take) {
  ++m_pending;
  return [this, take = std::move(take)](Result<T> result) {
    take(std::move(result));
    if (--m_pending == 0) {
      m_liveness.reset();
    }
  };
}

ClusterRead::ClusterRead(ClusterAccess& access, const ObjectRequest& request,
                         const RequestTargets& targets, std::string cluster)
    : m_access(access),
      m_request(request),
      m_targets(targets),
      m_cluster(std::move(cluster)),
      m_answers(request.kinds.size()) {
  m_calls.push_back(
      access.connect(m_cluster, pending_reply<std::shared_ptr<kubeio::Api>>([this](auto api) {
                       if (api) {
                         start(std::move(*api));
                         return;
                       }
                       for (std::size_t kind = 0; kind < m_answers.size(); ++kind) {
                         add_error(kind, api.error());
                       }
                     })));
}

void ClusterRead::start(std::shared_ptr<kubeio::Api> api) {
  m_api = std::move(api);
  if (m_cluster == k_control_plane.cluster) {
    m_discovery = m_targets.discovery;
  } else {
    m_liveness =
        check_liveness(m_access.loop(), *m_api, m_request.timeout / 2, m_request.timeout / 2,
                       [this](const Error& lost) { give_up(lost); });
  }
  for (std::size_t kind = 0; kind < m_answers.size(); ++kind) {
    if (const auto& type = m_targets.types[kind]) {
      read_types(kind, {*type}, m_cluster != k_control_plane.cluster);
    } else {
      discover_for(kind);
    }
  }
}

void ClusterRead::discover_for(std::size_t kind) {
  if (std::find(m_unresolved.begin(), m_unresolved.end(), kind) != m_unresolved.end()) {
    return;
  }
  m_unresolved.push_back(kind);
  if (m_discovery) {
    resolve(kind, *m_discovery);
  } else if (m_unresolved.size() == 1) {
    m_calls.push_back(m_api->discover(pending_reply<kubeio::Discovery>([this](auto discovery) {
      const auto& stored = m_discovery.emplace(std::move(discovery));
      for (const std::size_t waiting : m_unresolved) {
        resolve(waiting, stored);
      }
    })));
  }
}

void ClusterRead::resolve(std::size_t kind, const Result<kubeio::Discovery>& discovery) {
  const std::string& word = m_request.kinds[kind].word;
  auto types =
      discovery ? types_meant_by(word, *discovery, m_targets.types[kind]) : fail(discovery.error());
  if (!types) {
    add_error(kind, types.error());
    return;
  }
  if (!types->empty() && !kubeio::find_resource(*discovery, word)) {
    m_undiscovered = discovery->failed;
  }
  read_types(kind, std::move(*types), false);
}

/// With `is_assumed`, the type is the control plane's, and the member may not serve it.
void ClusterRead::read_types(std::size_t kind, std::vector<ResourceType> types, bool is_assumed) {
  Answer& answer = m_answers[kind];
  answer.types = std::move(types);
  const auto& names = m_request.kinds[kind].names;
  for (std::size_t type = 0; type < answer.types.size(); ++type) {
    for (std::size_t name = 0; name < std::max<std::size_t>(names.size(), 1); ++name) {
      const Query query = m_request.query_for(answer.types[type], names.empty() ? "" : names[name]);
      const auto take = [=, this](const Result<std::vector<Object>>& objects) {
        if (!objects && is_assumed && objects.error().reason == kubeio::k_no_such_api) {
          discover_for(kind);
        } else if (!objects) {
          add_error(kind, objects.error());
        } else if (objects->empty()) {
          check_namespace(query);
        } else {
          auto& found = m_answers[kind].objects[{type, name}];
          for (const Object& object : *objects) {
            found.push_back({m_cluster, query.type, object});
          }
        }
      };
      read(query, pending_reply<std::vector<Object>>(take));
    }
  }
}

/// Gets a named object if it can, because RBAC may allow `get` and forbid `list`.
void ClusterRead::read(const Query& query, kubeio::Reply<std::vector<Object>> reply) {
  if (query.name.empty() || query.as_table || (query.type.namespaced && query.ns.empty())) {
    m_calls.push_back(m_api->list(query, std::move(reply)));
    return;
  }
  m_calls.push_back(m_api->get({query.type, query.ns, query.name},
                               [reply = std::move(reply)](Result<std::optional<Object>> found) {
                                 reply(found.map([](const std::optional<Object>& object) {
                                   return object ? std::vector{*object} : std::vector<Object>();
                                 }));
                               }));
}

void ClusterRead::check_namespace(const Query& query) {
  if (query.name.empty() || query.ns.empty() || m_request.ignore_not_found ||
      !m_request.singles_out(m_cluster) || std::exchange(m_checks_namespace, true)) {
    return;
  }
  m_calls.push_back(m_api->get({kinds::k_namespace, "", query.ns},
                               pending_reply<std::optional<Object>>([this](const auto& found) {
                                 m_lacks_namespace = found && !*found;
                               })));
}

void ClusterRead::add_error(std::size_t kind, const Error& error) {
  m_answers[kind].has_failed = true;
  // An unreachable member fails every request for the same cause.
  if (std::none_of(m_errors.begin(), m_errors.end(),
                   [&](const Error& earlier) { return earlier.cause == error.cause; })) {
    m_errors.push_back(m_access.explain(m_cluster, error));
  }
}

void ClusterRead::give_up(const Error& error) {
  for (std::size_t kind = 0; kind < m_answers.size(); ++kind) {
    add_error(kind, error);
  }
  m_calls.clear();
  m_pending = 0;
}

}  // namespace core
