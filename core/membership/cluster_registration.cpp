#include "core/membership/cluster_registration.hpp"

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/preflight.hpp"
#include "core/membership/token_check.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace core {
namespace {

constexpr Duration k_agent_patience = 30s;

/// On a Cluster: a comma-separated list of the fields that a fleet file has set.
constexpr const char* k_declared_annotation = "musterctl.karmada.io/declared";
constexpr std::string_view k_label_field = "labels.";
constexpr const char* k_route_field = "route";

std::vector<std::string> declared_fields(const Enrolment& enrolment) {
  std::vector<std::string> fields;
  for (const auto& [field, is_set] : {std::pair{"provider", !enrolment.provider.empty()},
                                      {"region", !enrolment.region.empty()},
                                      {"zones", !enrolment.zones.empty()},
                                      {k_route_field, enrolment.replaces_route}}) {
    if (is_set) {
      fields.emplace_back(field);
    }
  }
  for (const auto& [key, value] : enrolment.labels) {
    fields.push_back(std::string(k_label_field) + key);
  }
  return fields;
}

/// Makes the merge patch remove each of these fields, unless the patch already sets the field.
void withdraw_fields(Json& patch, const std::vector<std::string>& fields) {
  for (const std::string& field : fields) {
    if (field.starts_with(k_label_field)) {
      patch["metadata"]["labels"].emplace(field.substr(k_label_field.size()), nullptr);
    } else if (field == "provider" || field == "region" || field == "zones") {
      patch["spec"].emplace(field, nullptr);
    }
  }
}

/// The text as a value in a merge patch. Empty text becomes null, which removes the field.
Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

/// The Cluster's desired fields, as a merge patch. `with_route` includes the connection settings.
Json description(const Enrolment& enrolment, bool with_route) {
  const CredentialRefs refs(enrolment.name, enrolment.ns);
  Json wanted;
  Json& spec = wanted["spec"];
  if (enrolment.reports_credentials) {
    spec["secretRef"] = {{"namespace", enrolment.ns}, {"name", refs.stored.name}};
  }
  if (enrolment.reports_impersonator) {
    spec["impersonatorSecretRef"] = {{"namespace", enrolment.ns},
                                     {"name", refs.stored_impersonator.name}};
  }
  spec["syncMode"] = mode_name(enrolment.mode);
  if (with_route) {
    spec["apiEndpoint"] = or_null(enrolment.endpoint);
    spec["proxyURL"] = or_null(enrolment.proxy_url);
    spec["insecureSkipTLSVerification"] = enrolment.insecure ? Json(true) : Json();
  }
  if (with_route && !enrolment.tls_server_name.empty()) {
    wanted["metadata"]["annotations"][k_tls_server_name_annotation] = enrolment.tls_server_name;
  }
  if (!enrolment.provider.empty()) {
    spec["provider"] = enrolment.provider;
  }
  if (!enrolment.region.empty()) {
    spec["region"] = enrolment.region;
  }
  if (!enrolment.zones.empty()) {
    spec["zones"] = enrolment.zones;
  }
  if (!enrolment.labels.empty()) {
    wanted["metadata"]["labels"] = enrolment.labels;
  }
  if (enrolment.is_declared) {
    wanted["metadata"]["annotations"][k_declared_annotation] =
        kubeio::join(declared_fields(enrolment), ",");
  }
  return wanted;
}

/// Waits until the execution namespace of an earlier Cluster of this name is gone. A Cluster that
/// is created while that namespace is terminating would get no workloads.
Plan await_old_namespace(View& view, const std::string& cluster) {
  const ObjectRef ref{kinds::k_namespace, "", execution_namespace(cluster)};
  const auto is_clear = [](const Observed<Object>& seen) {
    return seen.is_absent() || (seen.is_present() && !seen->is_terminating());
  };
  const auto seen = view.get(k_hub, ref, Keep::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  if (is_clear(seen) || is_clear(view.get(k_hub, ref, Keep::current))) {
    return {};
  }
  return Plan::waiting(
      {.cluster = k_hub.cluster,
       .object = describe(ref),
       .cause = "this execution namespace of an earlier member with the same name is still being "
                "removed",
       .next = "finish that first: " + hints::detach_without_member(cluster, SyncMode::push)});
}

}  // namespace

std::vector<FieldError> validate_fields(const Enrolment& enrolment) {
  std::vector<FieldError> errors;
  const auto check = [&](std::string field, const Result<>& result) {
    if (!result) {
      errors.push_back({std::move(field), result.error()});
    }
  };
  check("name", kubeio::check_dns_label("the cluster name", enrolment.name, k_max_cluster_name));
  check("namespace", kubeio::check_dns_label("the cluster namespace", enrolment.ns));
  check("provider", kubeio::check_label_value("the provider", enrolment.provider));
  check("region", kubeio::check_label_value("the region", enrolment.region));
  if (enrolment.name == "impersonator") {
    check("name", fail({.kind = ErrorKind::usage,
                        .cause = "the cluster name \"impersonator\" would share an account with "
                                 "users of the cluster proxy, and make them administrators",
                        .next = "choose another name"}));
  }
  if (!enrolment.endpoint.empty()) {
    check("endpoint", kubeio::check_server_url("the member's endpoint", enrolment.endpoint));
  }
  if (!enrolment.proxy_url.empty()) {
    check("proxy", kubeio::check_proxy_url("the member's proxy", enrolment.proxy_url));
  }
  for (std::size_t i = 0; i < enrolment.zones.size(); ++i) {
    check("zones." + std::to_string(i), kubeio::check_label_value("the zone", enrolment.zones[i]));
  }
  for (const auto& [key, value] : enrolment.labels) {
    check("labels." + key, kubeio::check_label_key("the label key", key));
    check("labels." + key, kubeio::check_label_value("the label value", value));
  }
  return errors;
}

std::vector<Error> validate(const Enrolment& enrolment) {
  std::vector<Error> errors;
  for (FieldError& found : validate_fields(enrolment)) {
    errors.push_back(std::move(found.error));
  }
  return errors;
}

Plan provide_cluster(View& view, const Enrolment& enrolment, const Identity& identity) {
  const auto seen = view.get(k_hub, {kinds::k_cluster, "", enrolment.name}, Keep::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  if (seen.is_absent()) {
    Json body = {{"metadata", {{"name", enrolment.name}}}, {"spec", {{"id", identity.member_id}}}};
    body.merge_patch(description(enrolment, true));
    return Plan::of(
        create_marked({k_hub, kinds::k_cluster, Object(std::move(body)), "registers the member"},
                      identity.attachment));
  }
  const Cluster cluster = read_cluster(*seen);
  const bool is_identified = identity.cluster && identity.cluster->object.uid() == seen->uid();
  if ((cluster.id != identity.member_id && !is_identified) || cluster.mode != enrolment.mode ||
      seen->is_terminating()) {
    return Plan::failing({.cluster = enrolment.name,
                          .cause = "someone else has attached or detached this name meanwhile",
                          .next = "check the Cluster with this, and then run the command again: " +
                                  hints::musterctl({"get", "clusters"})});
  }
  const auto declared =
      kubeio::split(enrolment.is_declared ? seen->annotation(k_declared_annotation) : "", ',');
  const bool with_route =
      enrolment.replaces_route || !cluster.is_ready() || kubeio::contains(declared, k_route_field);
  Json wanted = description(enrolment, with_route);
  withdraw_fields(wanted, declared);
  if (with_route && !seen->annotation(k_tls_server_name_annotation).empty()) {
    wanted["metadata"]["annotations"][k_tls_server_name_annotation] =
        or_null(enrolment.tls_server_name);
  }
  Json patched = seen->json();
  patched.merge_patch(wanted);
  if (patched == seen->json()) {
    return {};
  }
  return Plan::of(
      steps::patch(k_hub, kinds::k_cluster, *seen, wanted, "it differs from what was asked for"));
}

std::vector<Stage> enrolment_stages(const Enrolment& enrolment, const Identity& identity,
                                    Duration patience, const decltype(Stage::undo)& undo) {
  // An agent may not be permitted to patch namespaces or its Cluster, and carries on if a patch is
  // refused.
  const auto as_allowed = [is_agent = enrolment.mode == SyncMode::pull](Plan plan) {
    for (Step& step : plan.steps) {
      step.optional = is_agent && step.write.verb == Verb::patch;
    }
    return plan;
  };
  const auto accounts = [=](View& view) {
    Plan plan = provide(view, account_needs(enrolment), identity.attachment);
    plan.merge(as_allowed(provide(view, {credentials_home(enrolment)}, identity.attachment)));
    // This call only starts the watches early, so that the tokens are seen as soon as they are
    // issued.
    static_cast<void>(store_credentials(view, enrolment, identity));
    return plan.merge(await_old_namespace(view, enrolment.name));
  };
  const auto store = [=](View& view) {
    Enrolment tried = enrolment;
    Plan plan;
    if (enrolment.mode == SyncMode::push && !keeps_route(enrolment, identity)) {
      plan = check_member_token(view, tried, patience);
    }
    // Nothing uses the Secrets before the Cluster exists, so they can be stored before the token
    // has been tested.
    if (plan.is_settled() || !identity.cluster) {
      plan.merge(store_credentials(view, tried, identity));
    }
    const auto record = [=](View& later) {
      return as_allowed(provide_cluster(later, tried, identity));
    };
    const auto tie = [=](View& later) { return store_credentials(later, tried, identity); };
    plan.then = {{.title = "Creating or updating the Cluster",
                  .decide = record,
                  .limit = patience,
                  .undo = undo},
                 {.title = "Making the Cluster the owner of its token Secrets",
                  .decide = tie,
                  .limit = patience}};
    return plan;
  };
  return {{.title = "Creating Karmada's accounts on " + enrolment.name,
           .decide = accounts,
           .limit = patience,
           .undo = undo},
          {.title = "Storing their tokens on the control plane",
           .decide = store,
           .limit = patience,
           .timeout_kind = ErrorKind::failed,
           .undo = undo}};
}

std::vector<Stage> agent_enrolment(const Enrolment& enrolment) {
  const auto check = [enrolment](View& view) {
    Plan plan;
    const auto member_id = cluster_id(view, enrolment.member);
    const auto hub_id = cluster_id(view, k_hub);
    if (member_id.is_unknown() || hub_id.is_unknown()) {
      return Plan::awaiting(member_id.is_unknown() ? member_id.unknown() : hub_id.unknown());
    }
    if (const auto identity = check_identity(view, plan, enrolment, *member_id, *hub_id)) {
      plan.then = enrolment_stages(enrolment, *identity, k_agent_patience, nullptr);
    }
    return plan;
  };
  return {{.title = "Checking the name and ID of " + enrolment.name,
           .decide = check,
           .limit = k_agent_patience}};
}

}  // namespace core
