#include "core/lifecycle/drain_move.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/lifecycle/drain_health.hpp"
#include "core/lifecycle/drain_start.hpp"
#include "core/placement/edit.hpp"
#include "core/placement/situation.hpp"
#include "core/placement/templates.hpp"
#include "kubeio/text.hpp"

namespace core {
namespace {

bool is_pin(const EvictionTask& task) {
  return task.reason == k_pin_reason || task.reason == k_parent_reason;
}

/// One binding, as things stand.
class Mover {
 public:
  Mover(View& view, const DrainRequest& request, const DrainTenant& tenant,
        const DrainNeeders& needers, Situation situation)
      : m_view(view),
        m_request(request),
        m_name(request.name),
        m_tenant(tenant),
        m_binding(tenant.binding),
        m_needers(needers),
        m_situation(std::move(situation)) {
    m_situation.holds_data =
        (m_situation.holds_data || is_definition()) && !request.deletes_volumes;
  }

  [[nodiscard]] DrainTurn turn() const {
    if (m_binding.object.is_terminating()) {
      return waits("it is being deleted");
    }
    if (find_target(m_binding.clusters, m_name) != nullptr) {
      return start();
    }
    std::vector<Eviction> evictions = m_situation.layout.evictions;
    std::erase_if(evictions,
                  [&](const Eviction& one) { return !concerns_drain(one.task, m_name); });
    if (!evictions.empty()) {
      return finish(evictions);
    }
    if (auto held = held_by_needers()) {
      return *held;
    }
    return m_request.foresees ? DrainTurn{.move = {.state = DrainMove::State::moved}}
                              : waits("it has yet to follow what depends on it");
  }

 private:
  using State = DrainMove::State;

  [[nodiscard]] static DrainTurn waits(std::string reason, Hint next = "") {
    return {.move = {.reason = std::move(reason), .next = std::move(next)}};
  }
  [[nodiscard]] static DrainTurn stays(std::string reason, Hint next) {
    return {.move = {.state = State::stays, .reason = std::move(reason), .next = std::move(next)}};
  }
  [[nodiscard]] static DrainTurn unread(const Unknown& unknown) {
    return waits(unknown.error.cause, unknown.error.next);
  }

  [[nodiscard]] std::string why_command() const {
    const TemplateRef& resource = m_binding.resource;
    return fmt::format("musterctl why {}{}",
                       kubeio::shell_word(kubeio::lower_case(resource.kind) + "/" + resource.name),
                       resource.ns.empty() ? "" : " -n " + kubeio::shell_word(resource.ns));
  }

  [[nodiscard]] bool is_definition() const { return m_binding.resource.kind == kinds::k_crd.kind; }

  [[nodiscard]] DrainTurn keeps_data() const {
    return stays(is_definition() ? "deleting it would delete every object of its kind there"
                 : m_situation.holds_data
                     ? "deleting it would delete a volume, and a drain moves no data"
                     : "its new copy would start on an empty volume",
                 "copy the data, then run again with --delete-volumes");
  }

  [[nodiscard]] std::optional<DrainTurn> held_by_needers() const {
    if (!m_needers.staying.empty()) {
      return DrainTurn{
          .move = {.state = State::follows,
                   .reason = "it is needed by " + kubeio::first_few(m_needers.staying)}};
    }
    if (!m_needers.moving.empty()) {
      return waits("it goes after " + kubeio::first_few(m_needers.moving));
    }
    return std::nullopt;
  }

  [[nodiscard]] Plan write(const Json& json, const std::string& reason) const {
    return save(m_binding.type(), m_binding.object, json, reason);
  }

  [[nodiscard]] Plan write(const Json& json, const Event& event) const {
    Plan plan = write(json, event.message);
    plan.records.push_back(record(m_binding.type(), m_binding.object, event, m_view.now()));
    return plan;
  }

  /// Nothing if its copy there is healthy, and otherwise what that means for the move.
  [[nodiscard]] std::optional<DrainTurn> trouble_on(const std::string& name) const {
    using Vitals = ReplacementHealth::State;
    const Cluster* cluster = find_cluster(m_situation.fleet, name);
    if (cluster == nullptr) {
      return waits(fmt::format("it is placed on {}, which is not attached", name), why_command());
    }
    const auto health = replacement_health(m_view, m_binding, *cluster);
    if (health.is_unknown()) {
      return unread(health.unknown());
    }
    if (health->state == Vitals::ailing ||
        (health->state == Vitals::unmade && !m_request.foresees)) {
      return waits(fmt::format("its copy on {} {}", name, health->why), why_command());
    }
    if (health->is_opaque && !m_request.assumes_health) {
      return stays(fmt::format("no rule tells whether its copy on {} is healthy", name),
                   "look at that copy, then run again with --assume-healthy");
    }
    return std::nullopt;
  }

  /// Where it gains no cluster, one of the copies that it already has must do.
  [[nodiscard]] std::optional<DrainTurn> trouble_on_all(const std::vector<Target>& targets) const {
    std::optional<DrainTurn> trouble;
    for (const Target& target : targets) {
      if (trouble = trouble_on(target.name); !trouble) {
        break;
      }
    }
    return trouble;
  }

  [[nodiscard]] DrainTurn start() const {
    if ((m_situation.holds_data && m_tenant.runs) ||
        (m_tenant.has_volume && !m_request.deletes_volumes)) {
      return keeps_data();
    }
    const bool is_directly =
        m_tenant.runs &&
        read_purge_mode(m_binding.object.text("spec.failover.cluster.purgeMode")) ==
            PurgeMode::directly;
    if (is_directly && !m_request.allows_downtime) {
      return stays("its policy has purgeMode Directly, so the old copy would have to go first",
                   "to stop it here and then start it elsewhere, run again with --allow-downtime");
    }
    if (is_directly && !are_ready(m_situation.fleet, {m_name})) {
      return stays(
          fmt::format("its old copy has to go first, and cannot while {} is not Ready", m_name),
          "run again when it is back, or detach it with --force");
    }
    const auto route = find_drain_route(m_situation, m_name);
    if (!route) {
      return stays(route.error().cause,
                   route.error().next.empty() ? why_command() : route.error().next);
    }
    // An evicted copy gets no more updates, so none is evicted that would only have to stay.
    if (!m_needers.staying.empty() && (route->takers.empty() || m_needers.moving.empty())) {
      return *held_by_needers();
    }
    if (m_situation.holds_data && route->takers.empty()) {
      return keeps_data();
    }
    if (auto trouble = route->takers.empty() ? trouble_on_all(route->targets) : std::nullopt) {
      return *trouble;
    }
    const PurgeMode mode = is_directly ? PurgeMode::directly : PurgeMode::gracefully;
    DrainTurn turn = waits("its eviction is starting");
    turn.plan =
        write(start_drain_eviction(m_situation, m_name, *route, mode),
              Event{"Evicting", fmt::format("evicting from {}: it is being drained", m_name)});
    turn.leaving = route->leaving;
    return turn;
  }

  /// The targets that it had, as far as is needed to tell which have taken over.
  /// Of a divided workload all count, since any may have been given more.
  [[nodiscard]] std::vector<Target> targets_before(const Eviction& eviction) const {
    if (eviction.before) {
      return *eviction.before;
    }
    std::vector<Target> before{{eviction.task.cluster, m_situation.demand.replicas}};
    for (const Json* task :
         kubeio::items_at(m_binding.object.json(), "spec.gracefulEvictionTasks")) {
      if (kubeio::text_at(*task, "fromCluster") == eviction.task.cluster &&
          !m_situation.demand.is_divided()) {
        for (const std::string& name : kubeio::texts_at(*task, k_clusters_before_field)) {
          before.push_back({name});
        }
      }
    }
    return before;
  }

  [[nodiscard]] DrainTurn without_replacement() const {
    const auto scheduled = find_condition(m_binding.object, "Scheduled");
    if (!scheduled || scheduled->status != "False") {
      return waits("the scheduler has yet to place all of it elsewhere", why_command());
    }
    return stays(
        "it is being evicted, but has nowhere to go: " + scheduled->message,
        fmt::format(
            "change its policy, or put it back: musterctl uncordon {0}, then musterctl rescue {0}",
            m_name));
  }

  /// Nothing if what has taken over from the old copy is healthy.
  [[nodiscard]] std::optional<DrainTurn> judge(const Eviction& eviction) const {
    const auto& targets = m_situation.layout.targets;
    auto takers = replacements(m_situation.demand, targets_before(eviction), targets);
    if (takers.empty() && (targets.empty() || m_situation.demand.is_divided())) {
      return without_replacement();
    }
    if (takers.empty()) {
      return trouble_on_all(targets);
    }
    for (const std::string& taker : takers) {
      if (auto trouble = trouble_on(taker)) {
        return trouble;
      }
    }
    return std::nullopt;
  }

  /// What keeps a task from being the drain's to end. One that would time out is made so.
  [[nodiscard]] std::optional<DrainTurn> take_over(const EvictionTask& task) const {
    if (task.purge_mode == PurgeMode::directly || task.suppress_deletion == false) {
      return m_request.foresees ? DrainTurn{.move = {.state = State::moved}}
                                : waits("its old copy is going first", why_command());
    }
    if (task.purge_mode == PurgeMode::never && task.reason != k_volume_reason) {
      return stays("it has failed over with purgeMode Never, which leaves the old copy to you",
                   "to let it go, set suppressDeletion: false in its binding's eviction task");
    }
    if (task.suppress_deletion) {
      return std::nullopt;
    }
    Layout layout = m_situation.layout;
    for (Eviction& eviction : layout.evictions) {
      if (eviction.task.cluster == task.cluster) {
        eviction.task.suppress_deletion = true;
      }
    }
    Json json = m_binding.object.json();
    write_layout(json, layout);
    DrainTurn turn = waits("its eviction is being taken over");
    turn.plan = write(json, "its eviction must not time out");
    return turn;
  }

  [[nodiscard]] std::optional<DrainTurn> objection_to(const Eviction& eviction) const {
    if (is_pin(eviction.task)) {
      return std::nullopt;
    }
    if (auto turn = take_over(eviction.task)) {
      return turn;
    }
    if (const auto affinity = outdated_affinity(m_situation)) {
      Json json = m_binding.object.json();
      json["status"]["schedulerObservingAffinityName"] = *affinity;
      DrainTurn turn = waits("its eviction is starting");
      turn.plan = save(m_binding.type(), m_binding.object, json,
                       "it has moved to the clusters of " + *affinity, "status");
      return turn;
    }
    return m_situation.holds_data ? std::nullopt : judge(eviction);
  }

  [[nodiscard]] DrainTurn finish(const std::vector<Eviction>& evictions) const {
    Layout layout = m_situation.layout;
    std::vector<std::string> left;
    for (const Eviction& eviction : evictions) {
      if (auto turn = objection_to(eviction)) {
        return *turn;
      }
      layout.forget_eviction(eviction.task.cluster);
      left.push_back(eviction.task.cluster);
    }
    if (m_situation.holds_data && m_needers.staying.empty()) {
      return keeps_data();
    }
    if (auto held = held_by_needers()) {
      return *held;
    }
    // Its Work would be marked for a deletion that nothing could call off.
    if (!are_ready(m_situation.fleet, {m_name})) {
      return stays(fmt::format("its old copy cannot be removed while {} is not Ready", m_name),
                   "run again when it is back, or detach it with --force");
    }
    Json json = m_binding.object.json();
    write_layout(json, layout);
    const char* why = std::all_of(evictions.begin(), evictions.end(),
                                  [](const Eviction& one) { return is_pin(one.task); })
                          ? "nothing there needs it now"
                          : "it is healthy elsewhere";
    DrainTurn turn = waits("its old copy is being removed");
    turn.plan = write(json, Event{"Evicted", fmt::format("the old copy on {} goes in a drain: {}",
                                                         kubeio::join(left, ", "), why)});
    if (m_binding.preserve) {
      turn.plan.notes.push_back({Note::Kind::kept, m_name, describe_tenant(m_binding),
                                 "its policy has preserveResourcesOnDeletion, so the old copy "
                                 "stays there, and is no longer Karmada's"});
    }
    return turn;
  }

  View& m_view;
  const DrainRequest& m_request;
  const std::string& m_name;
  const DrainTenant& m_tenant;
  const Binding& m_binding;
  const DrainNeeders& m_needers;
  Situation m_situation;
};

}  // namespace

DrainTurn take_drain_turn(View& view, const DrainRequest& request, const Fleet& fleet,
                          const DrainTenant& tenant, const DrainNeeders& needers) {
  const Settings settings;
  const auto situation = read_situation(view, tenant.binding, fleet, settings);
  if (situation.is_unknown()) {
    return {.move = {.reason = situation.unknown().error.cause}};
  }
  return Mover(view, request, tenant, needers, *situation).turn();
}

Plan pin_dependency(View& view, const DrainRequest& request, const Binding& dependency,
                    const std::vector<std::string>& clusters) {
  Layout layout = read_layout(dependency);
  for (const std::string& cluster : clusters) {
    if (find_target(layout.targets, cluster) == nullptr &&
        layout.eviction_from(cluster) == nullptr && !dependency.object.is_terminating()) {
      layout.evictions.push_back({{.cluster = cluster,
                                   .reason = k_pin_reason,
                                   .message = "what needs it there is being drained",
                                   .producer = drain_producer(request.name),
                                   .suppress_deletion = true,
                                   .created = view.server_time(k_hub)}});
    }
  }
  if (layout.evictions.size() == dependency.evictions.size()) {
    return {};
  }
  Json json = dependency.object.json();
  write_layout(json, layout);
  return save(dependency.type(), dependency.object, json,
              "it has to stay for as long as what needs it does");
}

}  // namespace core
