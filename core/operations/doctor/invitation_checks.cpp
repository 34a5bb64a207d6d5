#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/helper/object_edit.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/expiry.hpp"

namespace core {
namespace {

/// An invitation that is unused for this long is more likely forgotten than on its way.
constexpr Duration k_invitation_patience = std::chrono::days(30);
/// An agent asks once for each renewal, and Kubernetes deletes an issued CSR after an hour.
constexpr std::ptrdiff_t k_suspicious_renewals = 3;

void report_unused_invitation(const Snapshot& snapshot, const std::string& name,
                              const InvitationRecord& record, Findings& findings) {
  const bool has_expired = record.expires && *record.expires <= snapshot.now;
  const bool is_old = record.issued && snapshot.now - *record.issued > k_invitation_patience;
  const std::string certificate =
      record.expires ? fmt::format("its certificate {} at {}", has_expired ? "expired" : "expires",
                                   kubeio::format_time(*record.expires))
                     : "it has no certificate, since invite has not finished";
  findings.push_back(
      {has_expired || is_old ? checks::k_stale_invitation : checks::k_unused_invitation, name,
       "its invitation", "it was never used: no agent has created the Cluster; " + certificate,
       (has_expired || !record.expires ? "invite the member again"
                                       : "apply its manifests on the member") +
           (", or withdraw the invitation: " +
            hints::detach_without_member(name, SyncMode::pull))});
}

Plan label_invited_cluster(View& view, const Object& seen, const Json& patch) {
  const auto cluster = view.get(k_control_plane, seen.ref(kinds::k_cluster), ReadMode::watch);
  if (!cluster.is_present() || cluster->uid() != seen.uid()) {
    return cluster.is_unknown() ? Plan().require(cluster.unknown()) : Plan();
  }
  Json labelled = cluster->json();
  labelled.merge_patch(patch);
  return patch_if_changed(kinds::k_cluster, *cluster, labelled, "its invitation has these labels");
}

void check_invited_labels(const Cluster& cluster, const InvitationRecord& record,
                          Findings& findings) {
  if (record.labels.empty() || !cluster.object.annotation(k_labelled_annotation).empty()) {
    return;
  }
  findings.push_back(
      {checks::k_labels_missing, cluster.name, "the labels of its invitation",
       "the Cluster has not got them, since the Job that sets them has not run on the member",
       hints::musterctl({"doctor", cluster.name, "--fix"}),
       Fix{"Labelling " + cluster.name,
           [seen = cluster.object, patch = record.cluster_patch()](View& view) {
             return label_invited_cluster(view, seen, patch);
           }}});
}

/// An agent whose Secret is put back keeps renewing, until the invitation's certificate expires.
void check_repeated_renewals(View& view, const Snapshot& snapshot, const std::string& name,
                             const InvitationRecord& record, Findings& findings) {
  if (!record.issued || !record.expires ||
      snapshot.now < *record.issued + (*record.expires - *record.issued) / 2 ||
      snapshot.now > *record.expires) {
    return;
  }
  const Objects requests = ControlPlaneLister{view, findings}
                               .list({kinds::k_csr}, ReadMode::once, "CertificateSigningRequests")
                               .value_or(Objects());
  const auto renewals = std::count_if(requests.begin(), requests.end(), [&](const Object& request) {
    return request.text("spec.username") == k_agent_user_prefix + name &&
           !request.text("status.certificate").empty();
  });
  if (renewals >= k_suspicious_renewals) {
    findings.push_back(
        {checks::k_renewal_reverted, name, "its agent's certificate",
         fmt::format("the agent has just renewed it {} times, so something on the member puts back "
                     "the invitation's Secret, whose certificate expires at {}",
                     renewals, kubeio::format_time(*record.expires)),
         "have the GitOps tool ignore the Secret's data, or run invite with --renew and commit "
         "the new Secret"});
  }
}

/// Nothing else warns of this certificate if the member has no address.
void check_invited_certificate(const Snapshot& snapshot, const Cluster& cluster,
                               const InvitationRecord& record, Findings& findings) {
  const auto certificate = invited_certificate(record, cluster, snapshot.now);
  if (certificate && !record.rotates_certificate && cluster.api_endpoint.empty()) {
    check_expiry(certificate->validity, snapshot.now,
                 {checks::k_expiring_credentials, cluster.name, describe(certificate->secret),
                  certificate->description, k_renew_invitation},
                 findings);
  }
}

}  // namespace

void check_invitations(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                       Findings& findings) {
  for (const auto& [name, record] : snapshot.invitations) {
    const Cluster* cluster = snapshot.cluster(name);
    if (!options.covers(name)) {
      continue;
    }
    if (snapshot.has_unused_invitation(name)) {
      report_unused_invitation(snapshot, name, record, findings);
    } else if (cluster != nullptr && cluster->mode == SyncMode::pull &&
               !cluster->object.is_terminating()) {
      check_invited_labels(*cluster, record, findings);
      check_invited_certificate(snapshot, *cluster, record, findings);
      check_repeated_renewals(view, snapshot, name, record, findings);
    }
  }
}

}  // namespace core
