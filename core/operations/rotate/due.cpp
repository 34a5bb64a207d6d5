#include "core/operations/rotate/due.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/cluster/taint.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "core/operations/rotate/certificate_rotation.hpp"

namespace core {
namespace {

constexpr Duration k_expiry_read_timeout = 1min;
constexpr Duration k_expiry_member_timeout = 10s;

MemberCredentials read_rotated_credentials(View& view, const RotationRequest& request,
                                           const Cluster& cluster) {
  return read_member_credentials(view, cluster,
                                 {request.control_plane, request.member, k_expiry_member_timeout});
}

/// Whether the member still has a temporary ServiceAccount, which a rotation deletes last.
Required<bool> has_temporary_account(View& view, const RotationRequest& request,
                                     const Cluster& cluster) {
  const auto& stored = cluster.secret ? cluster.secret : cluster.impersonator_secret;
  if (!stored || (!cluster.secret && !request.member)) {
    return false;
  }
  const Endpoint given{cluster.name, "given"};
  if (request.member) {
    view.connect(given, *request.member);
  }
  const Required<Endpoint> endpoint = request.member ? given : stored_endpoint(view, cluster);
  if (endpoint.is_unknown()) {
    return endpoint.unknown();
  }
  const auto read = [&](bool for_impersonator) {
    return view.get_within(*endpoint,
                           TemporaryAccountRefs(cluster.name, stored->ns, for_impersonator).account,
                           k_expiry_member_timeout);
  };
  const auto main = read(false);
  const auto impersonator = read(true);
  if (main.is_present() || impersonator.is_present()) {
    return true;
  }
  const Unknown* unknown = first_unknown(main, impersonator);
  return unknown != nullptr ? Required<bool>(*unknown) : false;
}

Required<bool> has_unfinished_rotation(View& view, const RotationRequest& request,
                                       const Cluster& cluster) {
  auto has_account = has_temporary_account(view, request, cluster);
  if (cluster.mode == SyncMode::push || (has_account.is_present() && *has_account)) {
    return has_account;
  }
  const auto requests =
      view.list(k_control_plane, rotation_csrs_query(cluster.name), ReadMode::once);
  if (requests.is_unknown()) {
    return requests.unknown();
  }
  return requests->empty() ? has_account : true;
}

Error unread_expiry_error(const std::string& name, const Error& error) {
  const bool is_elsewhere = !error.cluster.empty() && error.cluster != name;
  return {.cluster = name,
          .object = error.object,
          .cause = "cannot tell when its credentials expire: " +
                   (is_elsewhere ? error.cluster + ": " : "") + error.cause,
          .next = "to renew them anyway: " + hints::with_member("rotate", name)};
}

bool is_agents_credential(const MemberCredential& credential) {
  return credential.is_agents;
}

Error unreachable_invited_error(const std::string& name, const DueCredentials& due) {
  const Hint rotating = hints::with_member("rotate", name);
  const bool needs_only_certificate =
      !due.is_unfinished &&
      std::all_of(due.expiring.begin(), due.expiring.end(), is_agents_credential);
  return {
      .cluster = name,
      .cause = "it is due, and the control plane has no address at which to reach it",
      .next = needs_only_certificate ? k_renew_invitation + ("; or run: " + rotating) : rotating};
}

Plan find_due(View& view, const RotationRequest& request, Duration period, DueCredentials& due) {
  Plan plan;
  due = {};
  const auto cluster = named_cluster(view, plan, request.name);
  if (!cluster) {
    return plan;
  }
  due.mode = cluster->mode;
  if (cluster->object.is_terminating()) {
    return plan;
  }
  const auto credentials = read_rotated_credentials(view, request, *cluster);
  const auto is_unfinished = has_unfinished_rotation(view, request, *cluster);
  if (view.has_pending_reads()) {
    return plan;
  }
  const Time limit = view.server_time(k_control_plane) + period;
  for (const MemberCredential& credential : credentials.found) {
    if (credential.validity && credential.validity->until <= limit) {
      due.expiring.push_back(credential);
    }
  }
  due.is_unfinished = is_unfinished.is_present() && *is_unfinished;
  if (due.is_due()) {
    if (credentials.invitation) {
      plan.failures.push_back(unreachable_invited_error(request.name, due));
    }
    return plan;
  }
  for (const Unknown& unread : credentials.unread) {
    plan.failures.push_back(unread_expiry_error(request.name, unread.error));
  }
  if (credentials.invitation) {
    if (std::none_of(credentials.found.begin(), credentials.found.end(), is_agents_credential)) {
      plan.notes.push_back({Note::Kind::warning, request.name, "",
                            "its agent may have replaced the certificate of its invitation, and "
                            "the control plane has no address at which to read the present one"});
    }
  } else if (plan.failures.empty() && is_unfinished.is_unknown()) {
    plan.notes.push_back({Note::Kind::warning, request.name, "",
                          "none of its credentials is due, but whether an earlier rotation was "
                          "interrupted cannot be checked: " +
                              is_unfinished.unknown().error.cause});
  }
  return plan;
}

bool has_same_expiry(const MemberCredential& before, const MemberCredential& after) {
  return before.secret == after.secret && std::string_view(before.type) == after.type &&
         before.validity && after.validity && before.validity->until == after.validity->until;
}

Plan check_renewed(View& view, const RotationRequest& request, const DueCredentials& due) {
  Plan plan;
  const auto cluster = named_cluster(view, plan, request.name);
  if (!cluster) {
    return plan;
  }
  const auto credentials = read_rotated_credentials(view, request, *cluster);
  if (credentials.is_pending()) {
    return plan;
  }
  for (const MemberCredential& after : credentials.found) {
    const auto is_unchanged = [&](const auto& before) { return has_same_expiry(before, after); };
    if (after.validity && std::any_of(due.expiring.begin(), due.expiring.end(), is_unchanged)) {
      plan.failures.push_back(
          {.cluster = request.name,
           .object = describe(after.secret),
           .cause = fmt::format("the rotation has not renewed {}, whose expiry is still {}",
                                after.description, kubeio::format_time(after.validity->until)),
           .next = "have its issuer replace it, and then run: " +
                   hints::with_member("rotate", request.name)});
    }
  }
  for (const Unknown& unread : credentials.unread) {
    const Error error = unread_expiry_error(request.name, unread.error);
    plan.notes.push_back({Note::Kind::warning, error.cluster, error.object, error.cause});
  }
  return plan;
}

}  // namespace

Phase find_due_phase(const RotationRequest& request, Duration period, DueCredentials& due) {
  return {.title = "Reading when the credentials of " + request.name + " expire",
          .reconcile = [=, &due](View& view) { return find_due(view, request, period, due); },
          .limit = k_expiry_read_timeout,
          .timeout_kind = ErrorKind::failed};
}

Phase check_renewed_phase(const RotationRequest& request, const DueCredentials& due) {
  return {.title = "Checking the new credentials of " + request.name,
          .reconcile = [=](View& view) { return check_renewed(view, request, due); },
          .limit = k_expiry_read_timeout,
          .reread = true};
}

}  // namespace core
