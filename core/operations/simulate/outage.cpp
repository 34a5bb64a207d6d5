#include "core/operations/simulate/outage.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/binding/binding_controller.hpp"
#include "core/controllers/cluster/cluster_controller.hpp"
#include "core/controllers/placement/schedule_controller.hpp"
#include "core/engine/driver/driver.hpp"
#include "core/engine/memory/virtual_loop.hpp"
#include "core/operations/guard/guard.hpp"
#include "core/operations/simulate/fake_members.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The limit beyond which the controllers count as looping. A failover and the return from it take
/// far fewer writes for one object.
constexpr std::size_t k_writes_per_object = 2000;

/// How long a member takes to turn unready. Here and in `time_to_recover`, the outage is assumed to
/// begin and end halfway between two health probes.
Duration time_to_notice(SyncMode mode, const Settings& settings) {
  return mode == SyncMode::pull ? settings.monitor_grace_period
                                : settings.status_update_frequency / 2 + settings.failure_threshold;
}

Duration time_to_recover(SyncMode mode, const Settings& settings) {
  return settings.status_update_frequency / 2 +
         (mode == SyncMode::pull ? 0s : settings.success_threshold);
}

/// How long the simulation continues after the members return. That is long enough for an eviction
/// that began just before the return to end.
Duration time_after_outage(const Outage& outage, const Settings& settings) {
  return time_to_recover(SyncMode::push, settings) + settings.graceful_eviction_timeout +
         outage.startup + 10min;
}

/// One run of the simulation, with its own API server, clock, controllers and fake members.
class OutageRun final : Progress {
 public:
  OutageRun(const OutageSnapshot& snapshot, const Outage& outage, const Settings& settings)
      : m_snapshot(snapshot),
        m_outage(outage),
        m_settings(settings),
        m_loop(snapshot.taken),
        m_control_plane(m_loop),
        m_client(m_control_plane.connect()),
        m_timeline(snapshot, m_loop),
        m_driver(
            m_loop, [this](const Connection&) { return m_control_plane.connect(); }, *this) {
    m_control_plane.discovery = snapshot.discovery;
    for (const auto& [type, objects] : snapshot.objects) {
      for (const Object& object : objects) {
        m_control_plane.put(type, object);
      }
    }
    m_members.emplace(snapshot, outage.startup, m_loop, m_control_plane, m_timeline);
  }

  Result<std::vector<OutageEvent>> run() {
    list_and_watch(kinds::k_cluster,
                   [this](const Object& one) { m_timeline.on_cluster_changed(one); });
    for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
      list_and_watch(type, [this](const Object& one) { m_timeline.on_binding_changed(one); });
    }
    list_and_watch(kinds::k_work, [this](const Object& one) {
      m_members->on_work_changed(one.ref(kinds::k_work));
    });
    for (const Cluster& cluster : m_snapshot.fleet) {
      if (kubeio::contains(m_outage.members, cluster.name)) {
        schedule_outage(cluster);
      } else {
        m_members->set_working(cluster.name, cluster.is_ready());
      }
    }
    start_controllers();
    const std::size_t limit =
        k_writes_per_object * (m_snapshot.templates.size() + m_snapshot.fleet.size());
    const auto is_looping = [&] { return m_writes > limit; };
    static_cast<void>(
        m_loop.sleep(m_outage.length + time_after_outage(m_outage, m_settings), is_looping));
    if (is_looping()) {
      return fail(
          {.object = m_last_written,
           .cause = "the simulated controllers keep changing it, so the simulation cannot finish",
           .next = "try a shorter --for"});
    }
    return m_timeline.events();
  }

 private:
  void step_done(const std::string& /*task*/, const Step& step) override {
    ++m_writes;
    m_last_written = describe(step.write.ref);
  }

  void at(Duration delay, std::function<void()> action) {
    m_pending.push_back(m_loop.after(delay, std::move(action)));
  }

  void list_and_watch(const ResourceType& type,
                      const std::function<void(const Object&)>& on_change) {
    m_pending.push_back(m_client->list_and_watch(
        {type}, {.on_list = [](const Objects&) {},
                 .on_change = [on_change](const Object& object, bool) { on_change(object); },
                 .on_error = [](const Error&) {}}));
  }

  void set_ready(const std::string& name, const char* status) {
    const auto cluster = m_control_plane.get({kinds::k_cluster, "", name});
    if (cluster) {
      Json json = cluster->json();
      set_condition(json["status"], {.type = "Ready", .status = status, .since = m_loop.now()});
      m_control_plane.put(kinds::k_cluster, Object(std::move(json)));
    }
  }

  void schedule_outage(const Cluster& cluster) {
    const std::string& name = cluster.name;
    const Duration notice = time_to_notice(cluster.mode, m_settings);
    const bool is_noticed = !cluster.is_ready() || notice < m_outage.length;
    m_timeline.add({.action = OutageAction::away, .cluster = name});
    m_members->set_working(name, false);
    if (cluster.is_ready() && is_noticed) {
      at(notice, [this, name, is_pull = cluster.mode == SyncMode::pull] {
        m_timeline.add({.action = OutageAction::unready, .cluster = name});
        set_ready(name, is_pull ? "Unknown" : "False");
      });
    }
    at(m_outage.length,
       [this, name] { m_timeline.add({.action = OutageAction::back, .cluster = name}); });
    at(m_outage.length + (is_noticed ? time_to_recover(cluster.mode, m_settings) : 0s),
       [this, name, is_noticed] {
         if (is_noticed) {
           m_timeline.add({.action = OutageAction::ready, .cluster = name});
           set_ready(name, "True");
         }
         m_members->set_working(name, true);
       });
  }

  /// Starts the controllers for taints, placement and Works. Templates and policies do not change
  /// during the simulation, so their controllers are not needed.
  void start_controllers() {
    const Settings& settings = m_settings;
    m_driver.connect(k_control_plane, {.server = "memory"});
    m_driver.start(
        {"taints", k_control_plane, {kinds::k_cluster}, [&](View& view, const ObjectRef& ref) {
           const auto seen = view.get(k_control_plane, ref, ReadMode::watch_all);
           return seen.is_present() && !seen->is_terminating()
                      ? reconcile_cluster(view, read_cluster(*seen), settings)
                      : Plan();
         }});
    const auto place = [&](View& view, const ObjectRef& ref) {
      Plan plan = reconcile_binding(view, ref, settings);
      plan.controllers.clear();
      return plan;
    };
    const auto build = [&](View& view, const ObjectRef& ref) {
      return reconcile_binding_works(view, ref, settings.guards);
    };
    for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
      m_driver.start({"works of " + type.plural, k_control_plane, {type}, build});
      m_driver.start({"placement of " + type.plural, k_control_plane, {type}, place});
    }
    if (m_outage.has_guard) {
      for (Controller& controller : guard_controllers({})) {
        m_driver.start(std::move(controller));
      }
    }
  }

  const OutageSnapshot& m_snapshot;
  const Outage& m_outage;
  const Settings& m_settings;
  VirtualLoop m_loop;
  MemoryServer m_control_plane;
  std::unique_ptr<kubeio::Api> m_client;
  OutageTimeline m_timeline;
  std::optional<FakeMembers> m_members;
  Driver m_driver;
  std::vector<kubeio::CancelHandle> m_pending;
  std::size_t m_writes = 0;
  std::string m_last_written;
};

std::vector<std::string> failover_assumptions(const OutageSnapshot& snapshot,
                                              const Settings& settings) {
  if (!settings.failover || !settings.taint_manager || !settings.no_execute_taint_eviction) {
    return {
        "No taint evicts a workload, which is Karmada's default. If your controller-manager has "
        "--feature-gates=Failover=true and --enable-no-execute-taint-eviction, pass them to this "
        "command too."};
  }
  std::vector<std::string> lines{fmt::format(
      "NoExecute taints evict, {} unless a policy says otherwise, and an eviction times out "
      "after {}.",
      settings.no_execute_purge_mode == PurgeMode::directly ? "Directly" : "Gracefully",
      kubeio::format_duration(settings.graceful_eviction_timeout))};
  const bool has_policy =
      std::any_of(snapshot.objects.begin(), snapshot.objects.end(), [](const auto& entry) {
        return entry.first == kinds::k_taint_policy && !entry.second.empty();
      });
  lines.emplace_back(has_policy ? "Nobody adds or removes a taint by hand."
                                : "Nobody adds a taint by hand. There is no ClusterTaintPolicy, so "
                                  "Karmada itself adds no NoExecute taint.");
  lines.emplace_back(
      "Every eviction starts as soon as it is due. A real Karmada limits the rate "
      "(--resource-eviction-rate), by default to 90 bindings a minute.");
  return lines;
}

}  // namespace

Settings stock_settings(Settings settings) {
  settings.failover_eviction_timeout.reset();
  // The guards that stay on are those that Karmada has too: it evicts nothing while its Failover
  // gate is off, keeps a terminating Work until the cluster is back, and leaves alone the objects
  // that it does not manage.
  settings.guards = {.respects_failover_gate = !settings.failover,
                     .unknown_is_not_absent = false,
                     .needs_destination = false,
                     .make_before_break = false,
                     .reassesses_on_recovery = false,
                     .pauses_when_most_are_unready = false,
                     .emits_deletion_events = false,
                     .keeps_data = false,
                     .keeps_applications_whole = false,
                     .leaves_finished_jobs = false};
  return settings;
}

Result<std::vector<OutageEvent>> forecast_outage(const OutageSnapshot& snapshot,
                                                 const Outage& outage, const Settings& settings) {
  return OutageRun(snapshot, outage, settings).run();
}

std::vector<std::string> outage_assumptions(const OutageSnapshot& snapshot, const Outage& outage,
                                            const Settings& settings) {
  using kubeio::format_duration;
  auto lines = failover_assumptions(snapshot, settings);
  if (settings.failover_eviction_timeout) {
    lines.emplace_back(
        "--failover-eviction-timeout applies only to musterctl's core: Karmada no longer has that "
        "flag.");
  }
  for (const Cluster& cluster : snapshot.fleet) {
    if (kubeio::contains(outage.members, cluster.name)) {
      lines.push_back(fmt::format(
          "{} ({}) {}, and is Ready {} after it is back.", cluster.name, mode_name(cluster.mode),
          cluster.is_ready() ? fmt::format("stops being Ready after {}",
                                           format_duration(time_to_notice(cluster.mode, settings)))
                             : "is already not Ready",
          format_duration(time_to_recover(cluster.mode, settings))));
    } else if (!cluster.is_ready()) {
      lines.push_back(cluster.name + " is not Ready now, and stays so.");
    }
  }
  lines.push_back(
      fmt::format("A new copy that has to start up is healthy after {} (--startup), or never if "
                  "none of the object's copies is healthy now.",
                  format_duration(outage.startup)));
  lines.push_back(
      fmt::format("Templates, policies and the members' free capacity do not change. The forecast "
                  "ends {} after the outage does.",
                  format_duration(time_after_outage(outage, settings))));
  return lines;
}

}  // namespace core
