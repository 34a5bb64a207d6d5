#include "core/membership/cluster_registration.hpp"

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/object_edit.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/invitation.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace core {
namespace {

constexpr Duration k_agent_registration_timeout = 30s;

constexpr std::string_view k_label_field = "labels.";
constexpr const char* k_route_field = "route";

std::vector<std::string> declared_fields(const ClusterRegisterOptions& options) {
  std::vector<std::string> fields;
  for (const auto& [field, is_set] : {std::pair{"provider", !options.provider.empty()},
                                      {"region", !options.region.empty()},
                                      {"zones", !options.zones.empty()},
                                      {k_route_field, options.replaces_connection}}) {
    if (is_set) {
      fields.emplace_back(field);
    }
  }
  for (const auto& [key, value] : options.labels) {
    fields.push_back(std::string(k_label_field) + key);
  }
  return fields;
}

/// Makes the merge patch remove each of these fields, unless the patch already sets the field.
void remove_unset_fields(Json& patch, const std::vector<std::string>& fields) {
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

/// The Cluster's desired fields, as a merge patch. `with_connection` includes the connection
/// settings.
Json desired_cluster_patch(const ClusterRegisterOptions& options, bool with_connection) {
  const CredentialRefs refs(options.name, options.ns);
  Json wanted;
  Json& spec = wanted["spec"];
  if (options.reports_credentials) {
    spec["secretRef"] = {{"namespace", options.ns}, {"name", refs.stored.name}};
  }
  if (options.reports_impersonator) {
    spec["impersonatorSecretRef"] = {{"namespace", options.ns},
                                     {"name", refs.stored_impersonator.name}};
  }
  spec["syncMode"] = mode_name(options.mode);
  set_field(spec, "provider", options.provider);
  set_field(spec, "region", options.region);
  set_field(spec, "zones", options.zones);
  if (with_connection) {
    spec["apiEndpoint"] = or_null(options.api_endpoint);
    spec["proxyURL"] = or_null(options.proxy_url);
    spec["insecureSkipTLSVerification"] = options.insecure ? Json(true) : Json();
  }
  if (with_connection && !options.tls_server_name.empty()) {
    wanted["metadata"]["annotations"][k_tls_server_name_annotation] = options.tls_server_name;
  }
  if (!options.labels.empty()) {
    wanted["metadata"]["labels"] = options.labels;
  }
  for (const auto& [key, value] : cluster_annotations(options)) {
    wanted["metadata"]["annotations"][key] = value;
  }
  return wanted;
}

/// Waits until the execution namespace of an earlier Cluster of this name is gone. A Cluster that
/// is created while that namespace is terminating would get no workloads.
Plan await_old_namespace(View& view, const std::string& cluster) {
  const ObjectRef ref = execution_namespace_ref(cluster);
  const auto is_clear = [](const Observed<Object>& seen) {
    return seen.is_absent() || (seen.is_present() && !seen->is_terminating());
  };
  const auto seen = view.get(k_control_plane, ref, ReadMode::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  if (is_clear(seen) || is_clear(view.get(k_control_plane, ref, ReadMode::watch))) {
    return {};
  }
  return Plan::waiting(
      {.cluster = k_control_plane.cluster,
       .object = describe(ref),
       .cause = "this execution namespace of an earlier member with the same name is still being "
                "removed",
       .next = "finish that first: " + hints::detach_without_member(cluster, SyncMode::push)});
}

}  // namespace

std::vector<FieldError> validate_fields(const ClusterRegisterOptions& options) {
  std::vector<FieldError> errors;
  const auto check = [&](std::string field, const Result<>& result) {
    if (!result) {
      errors.push_back({std::move(field), result.error()});
    }
  };
  check("name", kubeio::check_dns_label("the cluster name", options.name, k_max_cluster_name));
  check("namespace", kubeio::check_dns_label("the cluster namespace", options.ns));
  check("provider", kubeio::check_label_value("the provider", options.provider));
  check("region", kubeio::check_label_value("the region", options.region));
  if (options.name == "impersonator") {
    check("name", fail({.kind = ErrorKind::usage,
                        .cause = "the cluster name \"impersonator\" would share an account with "
                                 "users of the cluster proxy, and make them administrators",
                        .next = "choose another name"}));
  }
  if (!options.api_endpoint.empty()) {
    check("endpoint", kubeio::check_server_url("the member's endpoint", options.api_endpoint));
  }
  if (!options.proxy_url.empty()) {
    check("proxy", kubeio::check_proxy_url("the member's proxy", options.proxy_url));
  }
  for (std::size_t i = 0; i < options.zones.size(); ++i) {
    check("zones." + std::to_string(i), kubeio::check_label_value("the zone", options.zones[i]));
  }
  for (const auto& [key, value] : options.labels) {
    check("labels." + key, kubeio::check_label_key("the label key", key));
    check("labels." + key, kubeio::check_label_value("the label value", value));
  }
  return errors;
}

std::vector<Error> validate(const ClusterRegisterOptions& options) {
  std::vector<Error> errors;
  for (FieldError& found : validate_fields(options)) {
    errors.push_back(std::move(found.error));
  }
  return errors;
}

StringMap cluster_annotations(const ClusterRegisterOptions& options) {
  StringMap annotations = options.annotations;
  if (options.is_declared) {
    annotations[k_declared_annotation] = kubeio::join(declared_fields(options), ",");
  }
  return annotations;
}

Plan ensure_cluster(View& view, const ClusterRegisterOptions& options,
                    const MemberIdentity& identity) {
  const auto seen = view.get(k_control_plane, {kinds::k_cluster, "", options.name}, ReadMode::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  if (seen.is_absent()) {
    Json body = {{"metadata", {{"name", options.name}}}, {"spec", {{"id", identity.member_id}}}};
    body.merge_patch(desired_cluster_patch(options, true));
    return Plan::of(create_marked(
        {k_control_plane, kinds::k_cluster, Object(std::move(body)), "registers the member"},
        identity.attachment));
  }
  const Cluster cluster = read_cluster(*seen);
  if (!identity.matches(*seen) || cluster.mode != options.mode || seen->is_terminating()) {
    return Plan::failing({.cluster = options.name,
                          .cause = "someone else has attached or detached this name meanwhile",
                          .next = "check the Cluster with this, and then run the command again: " +
                                  hints::musterctl({"get", "clusters"})});
  }
  const auto declared =
      kubeio::split(options.is_declared ? seen->annotation(k_declared_annotation) : "", ',');
  const bool with_connection = options.replaces_connection || !cluster.is_ready() ||
                               kubeio::contains(declared, k_route_field);
  Json wanted = desired_cluster_patch(options, with_connection);
  remove_unset_fields(wanted, declared);
  if (with_connection && !seen->annotation(k_tls_server_name_annotation).empty()) {
    wanted["metadata"]["annotations"][k_tls_server_name_annotation] =
        or_null(options.tls_server_name);
  }
  Json patched = seen->json();
  patched.merge_patch(wanted);
  if (patched == seen->json()) {
    return {};
  }
  return Plan::of(steps::patch(k_control_plane, kinds::k_cluster, *seen, wanted,
                               "it differs from what was asked for"));
}

std::vector<Phase> cluster_registration_phases(const ClusterRegisterOptions& options,
                                               const MemberIdentity& identity, Duration timeout,
                                               const decltype(Phase::undo)& undo) {
  // An agent may not be permitted to patch namespaces or its Cluster, and carries on if a patch is
  // refused.
  const auto as_allowed = [is_agent = options.mode == SyncMode::pull](Plan plan) {
    for (Step& step : plan.steps) {
      step.optional = is_agent && step.write.verb == Verb::patch;
    }
    return plan;
  };
  const auto accounts = [=](View& view) {
    Plan plan = ensure_objects(view, desired_account_objects(options), identity.attachment);
    plan.merge(
        as_allowed(ensure_objects(view, {credentials_namespace(options)}, identity.attachment)));
    // This call only starts the watches early, so that the tokens are seen as soon as they are
    // issued.
    static_cast<void>(store_credentials(view, options, identity));
    return plan.merge(await_old_namespace(view, options.name));
  };
  const auto store = [=](View& view) {
    ClusterRegisterOptions tried = options;
    Plan plan;
    if (options.mode == SyncMode::push && !keeps_connection(options, identity)) {
      plan = check_member_token(view, tried, timeout);
    }
    // Nothing uses the Secrets before the Cluster exists, so they can be stored before the token
    // has been tested.
    if (plan.is_settled() || !identity.cluster) {
      plan.merge(store_credentials(view, tried, identity));
    }
    const auto write_cluster = [=](View& later) {
      return as_allowed(ensure_cluster(later, tried, identity));
    };
    const auto set_owners = [=](View& later) { return store_credentials(later, tried, identity); };
    plan.next_phases = {{.title = "Creating or updating the Cluster",
                         .reconcile = write_cluster,
                         .limit = timeout,
                         .undo = undo},
                        {.title = "Making the Cluster the owner of its token Secrets",
                         .reconcile = set_owners,
                         .limit = timeout}};
    return plan;
  };
  return {{.title = "Creating Karmada's accounts on " + options.name,
           .reconcile = accounts,
           .limit = timeout,
           .undo = undo},
          {.title = "Storing their tokens on the control plane",
           .reconcile = store,
           .limit = timeout,
           .timeout_kind = ErrorKind::failed,
           .undo = undo}};
}

std::vector<Phase> agent_registration_phases(const ClusterRegisterOptions& options) {
  const auto check = [options](View& view) {
    Plan plan;
    const auto member_id = cluster_id(view, options.member);
    const auto control_plane_id = cluster_id(view, k_control_plane);
    if (const Unknown* unknown = first_unknown(member_id, control_plane_id)) {
      return Plan::awaiting(*unknown);
    }
    const auto identity = check_identity(view, plan, options, *member_id, *control_plane_id);
    if (!identity) {
      return plan;
    }
    ClusterRegisterOptions wanted = options;
    const auto invitation = identity->cluster ? Absent() : find_invitation(view, options.name);
    if (invitation.is_unknown()) {
      plan.await(invitation.unknown());
    } else if (invitation.is_present()) {
      wanted.labels = invitation->labels;
      wanted.annotations = invitation->annotations;
    }
    plan.next_phases =
        cluster_registration_phases(wanted, *identity, k_agent_registration_timeout, nullptr);
    return plan;
  };
  return {{.title = "Checking the name and ID of " + options.name,
           .reconcile = check,
           .limit = k_agent_registration_timeout}};
}

}  // namespace core
