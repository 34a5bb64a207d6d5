#include "core/operations/rotate/token_rotation.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/join.hpp"
#include "core/operations/rotate/service_account.hpp"

namespace core {
namespace {

/// Reads the object. If the read is unknown, it adds a wait or a failure to the plan.
Observed<Object> read_or_fail(View& view, Plan& plan, const Endpoint& endpoint,
                              const ObjectRef& ref) {
  auto seen = view.get(endpoint, ref, ReadMode::watch);
  if (seen.is_unknown()) {
    plan.require(seen.unknown());
  }
  return seen;
}

/// The value of a key in a Secret. It is also empty while the Secret has not been read.
std::string secret_value(View& view, Plan& plan, const Endpoint& endpoint, const ObjectRef& ref,
                         const char* key) {
  const auto secret = read_or_fail(view, plan, endpoint, ref);
  return secret.is_present() ? secret->secret_data(key) : "";
}

std::string stored_token(View& view, Plan& plan, const RotatedAccount& account) {
  return token_in(read_or_fail(view, plan, k_control_plane, account.stored));
}

/// Why the ServiceAccount must not be recreated, or empty if it may be. karmadactl and
/// karmada-agent share the impersonator between attachments without recording that. The only sign
/// is another cluster's ServiceAccount in the same namespace.
std::string why_shared(const TokenRotation& rotation, const RotatedAccount& renewed,
                       const Object& account, const Objects& bindings) {
  if (disposition_of(account, rotation.attachment) != Disposition::remove) {
    return creator_of(account) == Creator::other
               ? "someone else created the ServiceAccount"
               : "the ServiceAccount serves another attachment too";
  }
  for (const Object& binding : renewed.is_impersonator ? bindings : Objects()) {
    for (const Json* subject : items_at(binding.json(), "subjects")) {
      if (binding.name().starts_with(k_account_role_prefix) &&
          binding.name() != rotation.accounts.front().binding.name &&
          text_at(*subject, "namespace") == account.ns()) {
        return fmt::format("the attachment with the ServiceAccount {} uses it too",
                           text_at(*subject, "name"));
      }
    }
  }
  return "";
}

/// Fills in `accounts`, `old_secrets` and `missing_rbac`.
void read_accounts(View& view, Plan& plan, TokenRotation& rotation) {
  const Cluster& cluster = rotation.cluster;
  const std::string ns =
      cluster.secret.value_or(cluster.impersonator_secret.value_or(ObjectRef())).ns;
  const CredentialRefs refs(cluster.name, ns);
  if (cluster.secret) {
    rotation.accounts.push_back({false, refs.account, refs.binding, *cluster.secret,
                                 TemporaryAccountRefs(cluster.name, ns, false)});
  }
  if (cluster.impersonator_secret) {
    rotation.accounts.push_back({true,
                                 refs.impersonator,
                                 {kinds::k_cluster_role_binding, "", k_impersonator},
                                 *cluster.impersonator_secret,
                                 TemporaryAccountRefs(cluster.name, ns, true)});
  }
  const auto bindings =
      view.list(rotation.endpoint, {kinds::k_cluster_role_binding}, ReadMode::once);
  const auto read = [&](const ObjectRef& ref) {
    return read_or_fail(view, plan, rotation.endpoint, ref);
  };
  if (bindings.is_unknown()) {
    plan.require(bindings.unknown());
  }
  for (RotatedAccount& renewed : rotation.accounts) {
    renewed.old_token = stored_token(view, plan, renewed);
    const auto account = read(renewed.account);
    if (account.is_present() && bindings.is_present() && !rotation.revokes_shared) {
      renewed.shared_reason = why_shared(rotation, renewed, *account, *bindings);
    }
    for (const ObjectRef& ref :
         {ObjectRef{kinds::k_secret, ns, renewed.account.name}, renewed.temporary.token}) {
      if (const auto secret = read(ref); secret.is_present()) {
        rotation.old_secrets.push_back(secret->uid());
      }
    }
  }
  for (const DesiredObject& desired :
       desired_account_objects({.name = cluster.name, .member = rotation.endpoint, .ns = ns})) {
    if (cluster.secret && !desired.type.namespaced && read(desired.ref()).is_absent()) {
      rotation.missing_rbac.push_back(desired);
    }
  }
}

/// Whether the stored token still works: the member accepts it, and lets it read the member's ID.
Required<bool> is_old_token_good(View& view, const TokenRotation& rotation) {
  const std::string& token = rotation.accounts.front().old_token;
  if (token.empty()) {
    return false;
  }
  const auto id = cluster_id(view, connect_with_token(view, rotation, "at the start", token));
  if (id.is_unknown() && !kubeio::is_denied(id.unknown().error)) {
    return id.unknown();
  }
  return id.is_present();
}

bool has_moved(const RotationRoute& route) {
  return route.after.server != route.before.server ||
         route.after.proxy_url != route.before.proxy_url;
}

/// Refuses the rotation in three cases:
/// - The address changes, but there is no token to verify it with: the stored token is rejected
///   there, and the ServiceAccount is shared, so it is not recreated.
/// - The stored token works, but does not come from the ServiceAccount that `join` creates.
///   Rotating would replace it with a token that has an administrator's permissions.
/// - The stored token works and its ServiceAccount is shared, so the token would stay the same.
void check_old_token(View& view, Plan& plan, const TokenRotation& rotation) {
  const RotatedAccount& main = rotation.accounts.front();
  const auto is_good = is_old_token_good(view, rotation);
  if (is_good.is_unknown()) {
    plan.require(is_good.unknown());
  } else if (!*is_good && !main.shared_reason.empty() && has_moved(rotation.route)) {
    plan.failures.push_back({.kind = ErrorKind::refused,
                             .cluster = rotation.name,
                             .cause = "the stored token is refused at the new address, and its "
                                      "ServiceAccount is not recreated to get a new one, since " +
                                      main.shared_reason,
                             .next = "check the address, or add --revoke-shared"});
  } else if (*is_good && !rotation.missing_rbac.empty()) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = rotation.name,
         .object = describe(rotation.missing_rbac.back().ref()),
         .cause = "it does not exist, so the stored token does not belong to the ServiceAccount "
                  "that join creates",
         .next = "create a new token in the same way as the stored one, and put it into " +
                 describe(main.stored)});
  } else if (*is_good && !main.shared_reason.empty() &&
             main.old_token == secret_value(view, plan, rotation.endpoint,
                                            {kinds::k_secret, main.account.ns, main.account.name},
                                            "token")) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = rotation.name,
         .object = describe(main.account),
         .cause = "its token is not revoked, since " + main.shared_reason,
         .next = "add --revoke-shared; then run rotate with --cluster-kubeconfig on any other "
                 "control plane that uses this ServiceAccount"});
  }
}

void check_rotation_permissions(View& view, Plan& plan, const TokenRotation& rotation) {
  const RotatedAccount& main = rotation.accounts.front();
  std::vector<kubeio::Access> on_member;
  for (const char* verb : {"create", "delete"}) {
    on_member.insert(on_member.end(), {{verb, {kinds::k_service_account, main.account.ns}},
                                       {verb, {kinds::k_secret, main.account.ns}},
                                       {verb, {kinds::k_cluster_role_binding}}});
  }
  check_permissions(view, plan, rotation.endpoint, on_member);
  std::vector<kubeio::Access> on_control_plane;
  on_control_plane.reserve(rotation.accounts.size());
  for (const RotatedAccount& account : rotation.accounts) {
    on_control_plane.push_back({"patch", account.stored});
  }
  check_permissions(view, plan, k_control_plane, on_control_plane);
}

Plan reconcile_accounts(View& view, const TokenRotation& rotation, AccountStage stage) {
  // Without a kubeconfig for the member, this command connects with the stored token. That token
  // changes during the rotation, so reconnect with the current one.
  if (!rotation.member && !rotation.dry_run) {
    const auto secret =
        view.get(k_control_plane, rotation.accounts.front().stored, ReadMode::watch);
    if (secret.is_unknown()) {
      return Plan::awaiting(secret.unknown());
    }
    if (secret.is_absent()) {
      return Plan::waiting(
          {.cluster = rotation.name, .cause = "its stored credentials have been deleted"});
    }
    Connection connection = rotation.route.after;
    connection.token = kubeio::Sensitive(token_in(secret));
    view.connect(rotation.endpoint, connection);
  }
  Plan plan;
  for (const RotatedAccount& account : rotation.accounts) {
    plan.merge(reconcile_account(view, rotation, account, stage));
  }
  return plan;
}

/// Fills in `result` with what has changed, and adds the notes for the user.
Plan record_renewal(View& view, const TokenRotation& rotation, RotationResult& result) {
  Plan plan;
  result.renewed.clear();
  for (const RotatedAccount& account : rotation.accounts) {
    if (account.shared_reason.empty() || stored_token(view, plan, account) != account.old_token) {
      result.renewed.emplace_back(account.is_impersonator ? "impersonatorToken" : "token");
    }
    if (!account.shared_reason.empty() && plan.is_settled()) {
      plan.notes.push_back({Note::Kind::kept, rotation.name, describe(account.account),
                            "its tokens are not revoked, since " + account.shared_reason,
                            "to revoke them anyway, add --revoke-shared"});
    }
  }
  const RotationRoute& route = rotation.route;
  if (route.after.ca != route.before.ca) {
    result.renewed.emplace_back("ca");
  }
  if (has_moved(route)) {
    result.renewed.emplace_back("endpoint");
    plan.notes.push_back({Note::Kind::warning, rotation.name, "",
                          "the new address works from this machine, but the Cluster's Ready "
                          "condition may still reflect the old address",
                          "check again in a minute: " + hints::musterctl({"get", "clusters"})});
  }
  if (route.after != route.before && rotation.cluster.mode == SyncMode::push) {
    plan.notes.push_back(
        {Note::Kind::warning, rotation.name, "",
         "karmada-controller-manager keeps using the old CA and address for its watches; "
         "musterctl's controllers switch to the new ones",
         "if the old CA or address no longer works, restart karmada-controller-manager"});
  }
  return plan;
}

/// Waits until the member rejects the old tokens. An API server caches a successful authentication
/// for ten seconds.
Plan await_revocation(View& view, const TokenRotation& rotation) {
  Plan plan;
  for (const RotatedAccount& account : rotation.accounts) {
    if (!account.shared_reason.empty() || account.old_token.empty()) {
      continue;
    }
    if (account.old_token == stored_token(view, plan, account)) {
      plan.waits.push_back({.cluster = k_control_plane.cluster,
                            .object = describe(account.stored),
                            .cause = "someone has put the old token back",
                            .next = "run the same command again"});
      continue;
    }
    const Endpoint endpoint =
        connect_with_token(view, rotation, "old " + account.account.name, account.old_token);
    const auto probe = view.probe(endpoint, "/version", 500ms);
    if (probe.is_unknown() || probe->body || probe->body.error().status != 401) {
      plan.waits.push_back(
          {.cluster = rotation.name,
           .object = describe(account.stored),
           .cause = "it has a new token, but the member does not yet refuse the old one",
           .next = "the old token may belong to another ServiceAccount: revoke it on the member"});
    }
  }
  return plan;
}

std::vector<Phase> token_rotation_phases(const TokenRotation& rotation, RotationResult& result,
                                         const std::vector<Phase>& agent_phases) {
  const auto accounts_phase = [&](std::string title, AccountStage stage) {
    return rotation.phase(std::move(title),
                          [=](View& view) { return reconcile_accounts(view, rotation, stage); });
  };
  const Phase delete_temporary =
      accounts_phase("Removing the temporary ServiceAccounts", AccountStage::delete_temporary);
  Phase switch_to_temporary =
      accounts_phase("Switching the control plane to temporary ServiceAccounts",
                     AccountStage::switch_to_temporary);
  // On a failure, delete the temporary ServiceAccounts only if nothing was sent to the control
  // plane. A write that got no answer may still store a temporary token.
  switch_to_temporary.undo = [delete_temporary](const std::vector<Step>& attempted) {
    const bool may_be_stored =
        std::any_of(attempted.begin(), attempted.end(),
                    [](const Step& step) { return step.endpoint == k_control_plane; });
    return may_be_stored ? std::vector<Phase>() : std::vector{delete_temporary};
  };
  const auto restore_rbac = [=](View& view) {
    return ensure_objects(view, rotation.missing_rbac, rotation.attachment);
  };
  const auto store_route = [=](View& view) {
    return store_rotation_route(view, rotation.name, rotation.route.after);
  };
  const auto record = [=, &result](View& view) { return record_renewal(view, rotation, result); };
  std::vector<Phase> phases = {
      rotation.phase("Restoring the ServiceAccount's ClusterRole, if it is missing", restore_rbac),
      accounts_phase("Removing an earlier run's unused temporary ServiceAccounts",
                     AccountStage::delete_temporary),
      switch_to_temporary,
      rotation.phase("Storing the connection settings for " + rotation.name, store_route),
      accounts_phase("Recreating the ServiceAccounts", AccountStage::replace),
      rotation.phase("Checking which credentials have changed", record),
      delete_temporary};
  phases.insert(phases.end(), agent_phases.begin(), agent_phases.end());
  if (rotation.wait > 0s) {
    const Hint hint = rotation.cluster.mode == SyncMode::push
                          ? "check that the control plane can reach " + rotation.route.after.server
                          : hints::with_member("doctor", rotation.name);
    const auto await = [=](View& view) {
      return await_ready(view, rotation.name, hint).merge(await_revocation(view, rotation));
    };
    phases.push_back(
        {.title = "Waiting for " + rotation.name + " to be Ready, and to refuse the old tokens",
         .reconcile = await,
         .limit = rotation.wait});
  }
  return phases;
}

}  // namespace

Plan plan_token_rotation(View& view, const RotationSubject& subject, RotationResult& result,
                         const std::vector<Phase>& agent_phases) {
  Plan plan;
  TokenRotation rotation{subject};
  read_accounts(view, plan, rotation);
  check_rotation_permissions(view, plan, rotation);
  const RotatedAccount& main = rotation.accounts.front();
  const std::string stored_ca = secret_value(view, plan, k_control_plane, main.stored, "caBundle");
  std::string reported_ca;
  // One of the two token Secrets exists even while the ServiceAccount is being recreated.
  for (const std::string& name : {main.temporary.token.name, main.account.name}) {
    reported_ca = merge_bundles(secret_value(view, plan, subject.endpoint,
                                             {kinds::k_secret, main.account.ns, name}, "ca.crt"),
                                reported_ca);
  }
  const auto route = plan.is_settled()
                         ? choose_rotation_route(view, plan, subject, stored_ca, reported_ca)
                         : std::nullopt;
  if (!route) {
    return plan;
  }
  rotation.route = *route;
  Plan check;
  if (!main.is_impersonator) {
    check_old_token(view, check, rotation);
  }
  const bool is_refused =
      !check.failures.empty() && check.failures.front().kind == ErrorKind::refused;
  if (is_refused && !agent_phases.empty()) {
    // The agent's certificate may be about to expire, so the certificate is still rotated, and the
    // refusal is reported afterwards.
    Error refusal = check.failures.front();
    refusal.kind = ErrorKind::failed;
    refusal.cause = "only the agent's certificate is renewed: " + refusal.cause;
    plan.next_phases = agent_phases;
    plan.next_phases.push_back(
        rotation.phase("Renewing the tokens", [refusal](View&) { return Plan::failing(refusal); }));
    return plan;
  }
  plan.merge(std::move(check));
  plan.next_phases = token_rotation_phases(rotation, result, agent_phases);
  return plan;
}

}  // namespace core
