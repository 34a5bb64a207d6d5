#include "core/operations/get/cluster_watch.hpp"

#include <algorithm>

#include "core/engine/plan/endpoint.hpp"
#include "core/operations/get/liveness.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr Duration k_first_watch_retry = 500ms;
constexpr Duration k_longest_watch_retry = 5s;
/// Each attempt costs a discovery if the cluster does not serve the kind.
constexpr Duration k_unserved_watch_retry = 30s;

}  // namespace

ClusterWatch::ClusterWatch(ClusterAccess& access, const ObjectRequest& request, std::string cluster,
                           std::optional<ResourceType> expected, Handler handler)
    : m_access(access),
      m_request(request),
      m_cluster(std::move(cluster)),
      m_expected(std::move(expected)),
      m_handler(std::move(handler)) {}

void ClusterWatch::resume() {
  if (!m_step) {
    connect();
  }
}

void ClusterWatch::suspend(const Error& cause) {
  if (m_step) {
    retry_after(cause);
    m_step.reset();
  }
}

std::vector<FoundObject> ClusterWatch::objects() const {
  std::vector<FoundObject> found;
  for (const auto& entry : m_known) {
    found.push_back({m_cluster, m_type, entry.second});
  }
  return found;
}

/// Every attempt connects anew, because a member may return with other credentials.
void ClusterWatch::connect() {
  m_step = m_access.connect(m_cluster, [this](Result<std::shared_ptr<kubeio::Api>> api) {
    if (!api) {
      retry_after(api.error());
      return;
    }
    m_api = std::move(*api);
    expect_answers(m_request.timeout / 2, m_request.timeout / 2);
    if (m_expected) {
      watch(*m_expected, true);
    } else {
      discover();
    }
  });
}

void ClusterWatch::discover() {
  m_step = m_api->discover([this](const Result<kubeio::Discovery>& discovery) {
    const std::string& word = m_request.kinds.front().word;
    const auto types =
        discovery ? types_meant_by(word, *discovery, m_expected) : fail(discovery.error());
    if (!types) {
      retry_after(types.error());
    } else if (types->empty()) {
      retry_after({.cause = no_such_type_cause(word), .reason = kubeio::k_no_such_api});
    } else if (types->size() > 1) {
      retry_after({.cause = word + " is several kinds, and a watch takes one"});
    } else {
      watch(types->front(), false);
    }
  });
}

void ClusterWatch::watch(const ResourceType& type, bool is_assumed) {
  m_type = type;
  const auto& names = m_request.kinds.front().names;
  m_step = m_api->list_and_watch(
      m_request.query_for(type, names.size() == 1 ? names.front() : ""),
      {.on_list = [this](const std::vector<Object>& objects) { on_list(objects); },
       .on_change = [this](const Object& object,
                           bool deleted) { deleted ? forget(object) : store(object); },
       .on_error =
           [this, is_assumed](const Error& error) {
             if (is_assumed && error.reason == kubeio::k_no_such_api) {
               discover();
             } else {
               retry_after(error);
             }
           }});
}

void ClusterWatch::expect_answers(Duration pause, Duration limit) {
  if (m_cluster != k_control_plane.cluster) {
    m_liveness = check_liveness(m_access.loop(), *m_api, pause, limit,
                                [this](const Error& lost) { retry_after(lost); });
  }
}

void ClusterWatch::on_list(const std::vector<Object>& objects) {
  expect_answers(2 * m_request.timeout, m_request.timeout);
  auto gone = m_known;
  for (const Object& object : objects) {
    gone.erase({object.ns(), object.name()});
    store(object);
  }
  for (const auto& entry : gone) {
    forget(entry.second);
  }
  m_error.reset();
  m_backoff = {};
  m_handler.on_state(*this, !std::exchange(m_has_listed, true));
}

void ClusterWatch::store(const Object& object) {
  const auto& names = m_request.kinds.front().names;
  if (!names.empty() && !kubeio::contains(names, object.name())) {
    return;
  }
  const auto [known, is_new] = m_known.try_emplace({object.ns(), object.name()}, object);
  const Object before = std::exchange(known->second, object);
  const bool is_replaced = before.uid() != object.uid();
  if (is_replaced) {
    report(before, "DELETED");
  }
  if (is_new || is_replaced) {
    report(object, "ADDED");
  } else if (before.meta().resource_version != object.meta().resource_version) {
    report(object, "MODIFIED");
  }
}

void ClusterWatch::forget(const Object& object) {
  if (m_known.erase({object.ns(), object.name()}) != 0) {
    report(object, "DELETED");
  }
}

void ClusterWatch::report(const Object& object, const char* event) const {
  if (m_has_listed) {
    m_handler.on_change({m_cluster, m_type, object}, event);
  }
}

void ClusterWatch::retry_after(const Error& error) {
  m_error = m_access.explain(m_cluster, error);
  m_backoff = std::clamp(2 * m_backoff, k_first_watch_retry, k_longest_watch_retry);
  const bool is_unserved = error.reason == kubeio::k_no_such_api && !m_has_listed;
  m_liveness.reset();
  m_step = m_access.loop().after(is_unserved ? k_unserved_watch_retry : m_backoff,
                                 [this] { connect(); });
  m_handler.on_state(*this, false);
}

}  // namespace core
