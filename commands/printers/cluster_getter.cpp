#include "commands/printers/cluster_getter.hpp"

#include <map>
#include <optional>
#include <utility>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using Clusters = ClusterPrinter::Clusters;
using core::kinds::k_cluster;
using kubeio::Object;

/// A watch with `-o wide` reads the details of a changed Cluster again once they are this old.
constexpr std::chrono::seconds k_details_lifetime{30};

class Getter {
 public:
  Getter(Context& context, kubeio::Api& api, ClusterPrinter& printer, const GetRequest& request)
      : m_context(context), m_api(api), m_printer(printer), m_request(request) {}

  std::vector<Error> run() {
    const Clusters clusters = m_request.names.empty() ? read_all() : read_named();
    if (!m_errors.empty() && (clusters.empty() || m_request.watch)) {
      return m_errors;
    }
    if (!m_request.watch_only && !read_details(clusters)) {
      return m_errors;
    }
    if (m_request.watch) {
      watch(clusters);
    } else if (m_request.names.size() == 1) {
      print(m_printer.each(clusters, m_api.server_time()));
    } else if (!clusters.empty() || !m_request.ignore_not_found) {
      print(m_printer.list(clusters, m_api.server_time()));
      if (clusters.empty() && m_printer.is_table()) {
        m_context.console.say("No resources found");
      }
    }
    return m_errors;
  }

 private:
  struct WatchEvent {
    Object cluster;
    const char* type;
  };

  [[nodiscard]] kubeio::Query query() const {
    return {.type = k_cluster,
            .name = m_request.names.size() == 1 ? m_request.names.front() : "",
            .label_selector = m_request.label_selector,
            .field_selector = m_request.field_selector};
  }

  void add_server_error(Error error) {
    if (error.reason == kubeio::k_no_such_api) {
      error = core::not_a_control_plane({});
    }
    error.cluster = error.kind == ErrorKind::interrupted ? "" : core::k_control_plane.cluster;
    m_errors.push_back(std::move(error));
  }

  Clusters read_all() {
    auto clusters = kubeio::await<Clusters>(m_context.loop,
                                            [&](auto reply) { return m_api.list(query(), reply); });
    if (!clusters) {
      add_server_error(clusters.error());
    }
    return clusters.value_or(Clusters{});
  }

  /// Gets each Cluster by name, because RBAC may allow `get` and forbid `list`.
  Clusters read_named() {
    Clusters clusters;
    for (const auto& name : m_request.names) {
      const kubeio::ObjectRef ref{k_cluster, "", name};
      const auto cluster = kubeio::await<std::optional<Object>>(
          m_context.loop, [&](auto reply) { return m_api.get(ref, reply); });
      if (!cluster) {
        add_server_error(cluster.error());
        break;
      }
      if (const auto& found = *cluster) {
        clusters.push_back(*found);
      } else if (!m_request.ignore_not_found) {
        add_server_error({.object = describe(ref),
                          .cause = "not found",
                          .next = core::hints::musterctl({"get", "clusters"})});
      }
    }
    return clusters;
  }

  /// Reads what `-o wide` needs beyond the Clusters. Returns false after an error.
  bool read_details(const Clusters& clusters) {
    ClusterColumns& columns = m_printer.columns();
    if (!columns.wide || clusters.empty()) {
      return true;
    }
    const auto details = read_cluster_details(m_context, clusters);
    if (!details) {
      m_errors.push_back(details.error());
      return false;
    }
    for (const auto& [name, one] : *details) {
      columns.details.insert_or_assign(name, one);
      m_details_read[name] = m_context.loop.now();
    }
    return true;
  }

  void print(const Result<std::string>& text) {
    if (text) {
      m_context.console.print(*text);
    } else {
      m_errors.push_back(text.error());
    }
  }

  void watch(const Clusters& first) {
    for (const auto& cluster : first) {
      m_known.emplace(cluster.name(), cluster);
    }
    if (!m_request.watch_only) {
      print(m_printer.each(first, m_api.server_time(), "ADDED"));
    }
    const auto watch_handle = m_api.list_and_watch(
        query(),
        {.on_list = [this](const Clusters& clusters) { on_relist(clusters); },
         .on_change = [this](const Object& cluster, bool deleted) { changed(cluster, deleted); },
         .on_error = [this](const Error& error) { on_watch_error(error); }});
    const auto has_ended = [&] { return !m_errors.empty() || m_context.console.is_closed(); };
    while (!has_ended()) {
      if (!m_context.loop.run_until([&] { return has_ended() || !m_events.empty(); })) {
        m_errors.push_back(kubeio::interrupted_error());
        return;
      }
      print_events();
    }
  }

  /// Runs outside the watch's callbacks, because reading details runs the event loop.
  void print_events() {
    const auto events = std::exchange(m_events, {});
    std::map<std::string, Object> outdated;
    for (const WatchEvent& event : events) {
      if (m_details_read[event.cluster.name()] + k_details_lifetime < m_context.loop.now()) {
        outdated.insert_or_assign(event.cluster.name(), event.cluster);
      }
    }
    Clusters clusters;
    for (const auto& entry : outdated) {
      clusters.push_back(entry.second);
    }
    if (read_details(clusters)) {
      for (const WatchEvent& event : events) {
        print(m_printer.each({event.cluster}, m_api.server_time(), event.type));
      }
    }
  }

  /// After a relist, prints the changes that the watch missed as ordinary watch events.
  void on_relist(const Clusters& clusters) {
    m_disconnected = false;
    auto gone = m_known;
    for (const auto& cluster : clusters) {
      gone.erase(cluster.name());
      changed(cluster, false);
    }
    for (const auto& entry : gone) {
      changed(entry.second, true);
    }
  }

  void changed(const Object& cluster, bool deleted) {
    if (!m_request.names.empty() && !kubeio::contains(m_request.names, cluster.name())) {
      return;
    }
    const auto known = m_known.find(cluster.name());
    const bool is_new = known == m_known.end();
    // `upgrade` annotates the Cluster before and after it changes the agent.
    if (is_new || known->second.meta().annotations != cluster.meta().annotations) {
      m_details_read.erase(cluster.name());
    }
    if (deleted) {
      m_known.erase(cluster.name());
    } else if (is_new || known->second.meta().resource_version != cluster.meta().resource_version) {
      m_known.insert_or_assign(cluster.name(), cluster);
    } else {
      return;
    }
    const char* change = is_new ? "ADDED" : "MODIFIED";
    m_events.push_back({cluster, deleted ? "DELETED" : change});
  }

  void on_watch_error(const Error& error) {
    if (!kubeio::is_transient(error)) {
      add_server_error(error);
    } else if (!m_disconnected) {
      m_context.console.say("warning: the watch was disconnected, and will resume: " + error.cause);
    }
    m_disconnected = true;
  }

  Context& m_context;
  kubeio::Api& m_api;
  ClusterPrinter& m_printer;
  const GetRequest& m_request;
  std::map<std::string, Object> m_known;
  std::vector<WatchEvent> m_events;  ///< The changes that have yet to be printed.
  std::map<std::string, kubeio::Time> m_details_read;
  bool m_disconnected = false;
  std::vector<Error> m_errors;
};

}  // namespace

std::vector<Error> get_clusters(Context& context, kubeio::Api& api, ClusterPrinter& printer,
                                const GetRequest& request) {
  return Getter(context, api, printer, request).run();
}

}  // namespace commands
