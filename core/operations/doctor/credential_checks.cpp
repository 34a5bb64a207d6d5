#include "core/api/kinds.hpp"
#include "core/membership/bootstrap_tokens.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/expiry.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

void check_stored(const Snapshot& snapshot, const Cluster& cluster, const ObjectRef& ref,
                  Findings& findings, Expiries& expiries) {
  const auto secret = snapshot.secret(ref);
  const auto about = [&](const char* evidence) {
    return Finding{checks::k_missing_credentials, cluster.name, describe(ref), evidence,
                   hints::with_member("rotate", cluster.name)};
  };
  if (secret.is_absent()) {
    findings.push_back(about("the Cluster refers to it, and it does not exist"));
  }
  if (!secret.is_present()) {
    return;
  }
  if (kubeio::trim(secret->secret_data("token")).empty()) {
    findings.push_back(about("it holds no token"));
  }
  for (const MemberCredential& credential : credentials_in_stored_secret(*secret)) {
    record_expiry(credential.validity, {cluster.name, describe(ref), credential.type}, expiries);
    check_expiry(credential.validity, snapshot.now, about(credential.description), findings);
  }
}

/// The credentials with which this process reaches the control plane. They get no finding, because
/// a person's credentials are often short-lived on purpose.
void record_own_credentials(const Connection& connection, Expiries& expiries) {
  const auto record = [&](const std::optional<Validity>& validity, const char* type) {
    record_expiry(validity, {k_control_plane.cluster, "--kubeconfig", type}, expiries);
  };
  record(leaf_validity(connection.client_certificate), "certificate");
  record(bundle_validity(connection.ca), "ca");
  if (connection.token_file.empty()) {  // Whoever writes a token file renews the token.
    record(token_validity(connection.token.reveal()), "token");
  }
}

}  // namespace

void check_stored_credentials(const Snapshot& snapshot, const DoctorOptions& options,
                              Findings& findings, Expiries& expiries) {
  record_own_credentials(options.control_plane, expiries);
  for (const Cluster& cluster : snapshot.fleet) {
    if (!options.covers(cluster.name) || cluster.object.is_terminating()) {
      continue;
    }
    for (const auto& ref : {cluster.secret, cluster.impersonator_secret}) {
      if (ref) {
        check_stored(snapshot, cluster, *ref, findings, expiries);
      }
    }
    if (cluster.mode == SyncMode::push && (!cluster.secret || cluster.api_endpoint.empty())) {
      findings.push_back(
          {checks::k_missing_credentials, cluster.name, "Cluster " + cluster.name,
           cluster.secret ? "it has no spec.apiEndpoint" : "it has no spec.secretRef",
           hints::with_member("join", cluster.name)});
    }
  }
  for (const Object& secret : snapshot.bootstrap_tokens) {
    const auto stored = read_token(secret);
    if (stored && stored->expires) {
      expiries.push_back({k_control_plane.cluster, describe(secret.ref(kinds::k_secret)),
                          "bootstrap-token", *stored->expires});
    }
    if (stored && stored->expires.value_or(Time::max()) > snapshot.now) {
      findings.push_back(
          {checks::k_bootstrap_token, k_control_plane.cluster,
           describe(secret.ref(kinds::k_secret)),
           "anyone who has this bootstrap token can register a member" +
               (stored->expires ? " for another " + time_span(*stored->expires - snapshot.now)
                                : ", and it never expires"),
           hints::musterctl({"token", "delete", stored->token.id})});
    }
  }
}

}  // namespace core
