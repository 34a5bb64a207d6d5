#include "core/api/kinds.hpp"
#include "core/membership/bootstrap_tokens.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/expiry.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

void check_stored(const Snapshot& snapshot, const Cluster& cluster, const ObjectRef& ref,
                  Findings& findings) {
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
  const std::string token = secret->secret_data("token");
  if (kubeio::trim(token).empty()) {
    findings.push_back(about("it holds no token"));
  }
  check_expiry(token_validity(token), snapshot.now, about("its token"), findings);
  check_expiry(bundle_validity(secret->secret_data("caBundle")), snapshot.now,
               about("the member's CA"), findings);
}

}  // namespace

void check_stored_credentials(const Snapshot& snapshot, const DoctorOptions& options,
                              Findings& findings) {
  for (const Cluster& cluster : snapshot.fleet) {
    if (!options.covers(cluster.name) || cluster.object.is_terminating()) {
      continue;
    }
    for (const auto& ref : {cluster.secret, cluster.impersonator_secret}) {
      if (ref) {
        check_stored(snapshot, cluster, *ref, findings);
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
