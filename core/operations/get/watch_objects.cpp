#include "core/operations/get/watch_objects.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/api/kinds.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "core/operations/get/cluster_watch.hpp"

namespace core {
namespace {

/// How long the first rows wait for the other clusters, so that they are sorted and aligned.
constexpr Duration k_first_rows_delay = 1s;

class FleetWatch {
 public:
  FleetWatch(ClusterAccess& access, const ObjectRequest& request, const RequestTargets& targets,
             const WatchOutput& output)
      : m_access(access), m_request(request), m_targets(targets), m_output(output) {}

  std::vector<Error> run() {
    for (const std::string& cluster : m_targets.clusters) {
      add(cluster);
    }
    const auto timer = m_access.loop().after(k_first_rows_delay, [this] { print_first_rows(); });
    const auto following =
        m_request.from_members && m_request.members.empty() ? follow_members() : nullptr;
    if (!m_access.loop().run_until([&] { return !m_errors.empty() || m_output.is_closed(); })) {
      return {kubeio::interrupted_error()};
    }
    return m_errors;
  }

 private:
  void add(const std::string& cluster) {
    const ClusterWatch::Handler handler{
        .on_change =
            [this](const FoundObject& found, const char* event) {
              print_first_rows();
              m_output.print({found}, event);
            },
        .on_state = [this](const ClusterWatch& watch,
                           bool is_first_list) { on_state(watch, is_first_list); }};
    m_watches.try_emplace(cluster, m_access, m_request, cluster, m_targets.types.front(), handler)
        .first->second.resume();
  }

  void remove(const std::string& member) {
    if (const auto found = m_watches.find(member); found != m_watches.end()) {
      found->second.suspend({.cause = "its Cluster has been deleted"});
    }
  }

  kubeio::CancelHandle follow_members() {
    const auto on_list = [this](const std::vector<Object>& clusters) {
      std::set<std::string> listed{k_control_plane.cluster};
      for (const Object& cluster : clusters) {
        listed.insert(cluster.name());
        add(cluster.name());
      }
      for (const auto& entry : m_watches) {
        if (!listed.contains(entry.first)) {
          remove(entry.first);
        }
      }
    };
    return m_access.control_plane().list_and_watch(
        {.type = kinds::k_cluster, .metadata_only = true},
        {.on_list = on_list, .on_change = [this](const Object& cluster, bool deleted) {
           deleted ? remove(cluster.name()) : add(cluster.name());
         }});
  }

  void on_state(const ClusterWatch& watch, bool is_first_list) {
    if (is_first_list && !m_output.skips_existing) {
      m_unprinted[watch.cluster()] = watch.objects();
    }
    const bool have_all_answered =
        std::all_of(m_watches.begin(), m_watches.end(), [](const auto& entry) {
          return entry.second.has_listed() || entry.second.error().has_value();
        });
    if (have_all_answered && !std::exchange(m_has_started, true)) {
      check_start();
    }
    const auto& error = watch.error();
    if (error && m_errors.empty() && !m_request.from_members && kubeio::is_denied(*error)) {
      m_errors = {*error};
    }
    if (!m_errors.empty()) {
      return;
    }
    if (have_all_answered || m_prints_at_once) {
      print_first_rows();
    }
    if (!error && m_lost.erase(watch.cluster()) != 0) {
      m_output.on_resumed(watch.cluster());
    } else if (error && is_worth_reporting(watch, *error) &&
               m_lost.insert(watch.cluster()).second) {
      m_output.warn({.cluster = watch.cluster(), .cause = "not watched for now: " + error->cause});
    }
  }

  [[nodiscard]] bool is_worth_reporting(const ClusterWatch& watch, const Error& error) const {
    return error.reason != kubeio::k_no_such_api || watch.has_listed() ||
           m_request.singles_out(watch.cluster());
  }

  /// An unreachable cluster may have what the others lack, so the watch then only warns.
  void check_start() {
    const auto reasons = reasons_not_to_start();
    if (std::none_of(m_watches.begin(), m_watches.end(), [](const auto& entry) {
          const auto& error = entry.second.error();
          return error && kubeio::is_transient(*error);
        })) {
      m_errors = reasons;
      return;
    }
    std::set<std::string> causes;
    for (const Error& reason : reasons) {
      if (reason.cluster.empty() && causes.insert(reason.cause).second) {
        m_output.warn({.cause = reason.cause + " on the clusters that have answered"});
      }
    }
  }

  [[nodiscard]] std::vector<Error> reasons_not_to_start() const {
    std::vector<Error> errors;
    std::set<std::string> found;
    const ClusterWatch* listed = nullptr;
    for (const auto& [cluster, watch] : m_watches) {
      const auto& error = watch.error();
      if (error && kubeio::is_transient(*error)) {
        continue;
      }
      if (error) {
        errors.push_back(*error);
        // The report then names a kind that no cluster serves only once.
        errors.back().cluster = is_worth_reporting(watch, *error) ? cluster : "";
      } else {
        listed = &watch;
        for (const FoundObject& one : watch.objects()) {
          found.insert(one.object.name());
        }
      }
    }
    if (listed == nullptr) {
      return errors;
    }
    std::vector<Error> absent;
    for (const std::string& name : m_request.kinds.front().names) {
      if (!found.contains(name) && !m_request.ignore_not_found) {
        absent.push_back({.cause = not_found_cause(listed->type(), name),
                          .next = "to wait for the object, add --ignore-not-found"});
      }
    }
    return absent;
  }

  void print_first_rows() {
    m_prints_at_once = true;
    std::vector<FoundObject> rows;
    if (const auto first = m_unprinted.extract(k_control_plane.cluster)) {
      rows = first.mapped();
    }
    for (const auto& entry : std::exchange(m_unprinted, {})) {
      rows.insert(rows.end(), entry.second.begin(), entry.second.end());
    }
    if (!rows.empty()) {
      m_output.print(rows, "ADDED");
    }
  }

  ClusterAccess& m_access;
  const ObjectRequest& m_request;
  const RequestTargets& m_targets;
  const WatchOutput& m_output;
  std::map<std::string, std::vector<FoundObject>> m_unprinted;  ///< First lists, by cluster.
  bool m_prints_at_once = false;
  bool m_has_started = false;
  std::set<std::string> m_lost;
  std::vector<Error> m_errors;
  std::map<std::string, ClusterWatch> m_watches;
};

}  // namespace

std::vector<Error> watch_objects(ClusterAccess& access, const ObjectRequest& request,
                                 const WatchOutput& output) {
  const auto targets = find_targets(access, request);
  if (!targets) {
    return {targets.error()};
  }
  if (!targets->errors.empty()) {
    return targets->errors;
  }
  const auto types = types_meant_by(request.kinds.front().word, targets->discovery, std::nullopt);
  if (request.kinds.size() > 1 || (types && types->size() > 1)) {
    return {kubeio::usage_error("a watch takes one kind", "run one watch for each kind")};
  }
  return FleetWatch(access, request, *targets, output).run();
}

}  // namespace core
