#include "core/operations/guard/webhook_registration.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/engine/plan/steps.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr Duration k_period = 250ms;
/// The API server loads a new configuration through an informer.
constexpr Duration k_load_time = 500ms;
constexpr Duration k_probe_timeout = 10s;
/// Two guards without leader election would otherwise replace each other's webhook at full speed.
constexpr Duration k_takeover_period = 5s;
constexpr Duration k_withdrawal_limit = 2s;
constexpr const char* k_probe_label = "musterctl.karmada.io/webhook-probe";

/// Selects an update that gives a target an eviction task whose deletion nobody has decided.
constexpr const char* k_evicts_a_target =
    "has(object.spec.gracefulEvictionTasks) && has(oldObject.spec.clusters) && "
    "object.spec.gracefulEvictionTasks.exists(task, !has(task.suppressDeletion) && "
    "oldObject.spec.clusters.exists(target, target.name == task.fromCluster))";
/// Selects an update that takes a cluster with no task out of the last parent in `spec.requiredBy`
/// that has it. The search of the other parents comes last, because a dependency can have
/// thousands. The placeholder is for the entry of the advance holds.
constexpr const char* k_drops_a_dependency =
    "has(oldObject.spec.requiredBy) && has(object.spec.requiredBy) && "
    "size(oldObject.spec.requiredBy) >= size(object.spec.requiredBy) && "
    "oldObject.spec.requiredBy != object.spec.requiredBy && "
    "oldObject.spec.requiredBy.exists(before, before.name != '{}' && "
    "has(before.clusters) && before.clusters.exists(left, "
    "!(has(object.spec.gracefulEvictionTasks) && "
    "object.spec.gracefulEvictionTasks.exists(task, task.fromCluster == left.name)) && "
    "!object.spec.requiredBy.exists(after, has(after.clusters) && "
    "after.clusters.exists(target, target.name == left.name))))";

Json rule(const char* operation, const ResourceType& type) {
  return {
      {"operations", Json::array_of({operation})},
      {"apiGroups", Json::array_of({type.group()})},
      {"apiVersions", Json::array_of({type.api_version.substr(type.api_version.find('/') + 1)})},
      {"resources", Json::array_of({type.plural})}};
}

Json webhook(const std::string& name, const Json& client, const Json& rules,
             const std::string& condition) {
  const Json match = {{"name", name}, {"expression", condition}};
  return {{"name", name + ".guard.musterctl.karmada.io"},
          {"clientConfig", client},
          {"rules", rules},
          {"matchConditions", Json::array_of({match})},
          {"admissionReviewVersions", Json::array_of({"v1"})},
          {"sideEffects", "None"},
          {"failurePolicy", "Ignore"},
          {"timeoutSeconds", 1}};
}

Json probe_webhook(const Json& client) {
  Json json =
      webhook("probe", client, Json::array_of({rule("CREATE", kinds::k_event)}), "request.dryRun");
  json["objectSelector"]["matchLabels"][k_probe_label] = "true";
  return json;
}

Json eviction_webhook(const Json& client) {
  const Json rules =
      Json::array_of({rule("UPDATE", kinds::k_binding), rule("UPDATE", kinds::k_cluster_binding)});
  return webhook("evictions", client, rules,
                 fmt::format("({}) || ({})", k_evicts_a_target,
                             fmt::format(k_drops_a_dependency, k_advance_holds_entry)));
}

/// The configuration has one webhook.
Json webhook_in(const Observed<Object>& stored) {
  const auto all =
      stored.is_present() ? items_at(stored->json(), "webhooks") : std::vector<const Json*>();
  return all.empty() ? Json() : *all.front();
}

}  // namespace

WebhookRegistration::WebhookRegistration(std::string url, std::string ca)
    : m_url(std::move(url)), m_ca(std::move(ca)) {}

bool WebhookRegistration::is_own(const Observed<Object>& stored) const {
  return stored.is_present() && text_at(webhook_in(stored), "clientConfig.url") == m_url;
}

Plan WebhookRegistration::remove_own(const Observed<Object>& stored,
                                     const std::string& reason) const {
  return is_own(stored)
             ? Plan::of(steps::remove(k_control_plane, k_guard_webhook.type, *stored, reason))
             : Plan();
}

Plan WebhookRegistration::write(const Observed<Object>& stored, Time now) {
  if (!is_own(stored)) {
    if (now < m_next_takeover) {
      return {};
    }
    m_next_takeover = now + k_takeover_period;
  }
  const Json client = {{"url", m_url}, {"caBundle", kubeio::encode_base64(m_ca)}};
  const Json wanted = m_is_reached ? eviction_webhook(client) : probe_webhook(client);
  if (is_own(stored) && text_at(webhook_in(stored), "name") == text_at(wanted, "name")) {
    return {};
  }
  Json json =
      stored.is_present() ? stored->json() : Json{{"metadata", {{"name", k_guard_webhook.name}}}};
  json["webhooks"] = Json::array_of({wanted});
  const char* reason = m_is_reached ? "each eviction is now held in Karmada's own write"
                                    : "checking that the API server can reach the webhook";
  return Plan::of(stored.is_present()
                      ? steps::update(k_control_plane, k_guard_webhook.type, *stored, json, reason)
                      : steps::create(k_control_plane, k_guard_webhook.type, json, reason));
}

Plan WebhookRegistration::give_up(const std::string& cause, const std::string& next) {
  m_has_stopped = true;
  return {.notes = {{.cluster = k_control_plane.cluster,
                     .object = describe(k_guard_webhook),
                     .reason = cause + ", so each hold is written after Karmada's eviction",
                     .next = next}}};
}

Plan WebhookRegistration::probe(View& view) {
  if (view.now() >= view.since("probing") + k_probe_timeout) {
    return give_up("the API server cannot reach " + m_url.substr(0, m_url.rfind('/')),
                   "set --webhook-bind-address to an address that the API server can reach, or "
                   "to 0");
  }
  if (view.now() < m_next_probe) {
    return {};
  }
  m_next_probe = view.now() + k_period;
  const Json event = {{"metadata",
                       {{"namespace", "default"},
                        {"name", k_guard_webhook.name},
                        {"labels", {{k_probe_label, "true"}}}}},
                      {"involvedObject", {{"kind", k_guard_webhook.type.kind}}},
                      {"type", "Normal"}};
  return Plan::of(steps::server_dry_run(
      steps::create(k_control_plane, kinds::k_event, event, "probing the webhook")));
}

Plan WebhookRegistration::reconcile(View& view, bool is_active) {
  const auto stored = view.get(k_control_plane, k_guard_webhook, ReadMode::watch);
  m_is_reached = m_is_reached && is_active;
  Plan plan;
  if (stored.is_unknown()) {
    // A process with no webhook does not need the permission.
    if (!m_url.empty() || !kubeio::is_denied(stored.unknown().error)) {
      plan.await(stored.unknown());
    }
  } else if (!is_active) {
    plan = remove_own(stored, "this process writes no holds");
  } else if (m_has_stopped) {
    if (stored.is_present()) {
      plan = Plan::of(steps::remove(k_control_plane, k_guard_webhook.type, *stored,
                                    "the leader runs without the webhook"));
    }
  } else if (is_own(stored) && !webhook_in(stored).contains("matchConditions")) {
    // Such an API server would call the webhook for every update of a binding.
    plan = give_up("the API server is older than Kubernetes 1.28, and has no matchConditions", "");
  } else if (plan = write(stored, view.now());
             plan.steps.empty() && is_own(stored) && !m_is_reached) {
    plan = probe(view);
  }
  const bool is_registered = is_own(stored) && m_is_reached && !m_has_stopped && plan.is_settled();
  m_in_use_from = is_registered ? std::min(m_in_use_from, view.now() + k_load_time) : Time::max();
  return plan.requeue_by(view.now() + k_period);
}

Phase WebhookRegistration::withdraw() {
  m_has_stopped = true;
  return {.title = "Removing the webhook",
          .reconcile =
              [this](View& view) {
                return remove_own(view.get(k_control_plane, k_guard_webhook, ReadMode::watch),
                                  "this process is stopping");
              },
          .limit = k_withdrawal_limit,
          .best_effort = true};
}

}  // namespace core
