#include "commands/printers/cluster_details.hpp"

#include <algorithm>

#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "core/membership/agent_report.hpp"
#include "core/operations/upgrade/find_agent.hpp"
#include "core/operations/upgrade/record.hpp"
#include "core/overrides/image.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;
using core::Cluster;
using core::View;

/// After this time without an answer to the stored credentials, the cluster proxy is tried.
constexpr kubeio::Duration k_details_route_timeout = 2s;
constexpr kubeio::Duration k_details_timeout = 4s;
/// Each member adds this to the timeout, for the time that its requests queue behind the others.
constexpr kubeio::Duration k_details_timeout_per_member = 20ms;

/// The image's tag, or the start of its digest.
std::string image_version(const std::string& reference) {
  constexpr std::size_t k_shown_digest = 19;  // "sha256:" and 12 digits.
  const core::Image image = core::parse_image(reference);
  return !image.tag.empty()     ? image.tag
         : image.digest.empty() ? "latest"
                                : image.digest.substr(0, k_shown_digest);
}

/// The image's version, with a suffix unless the agent simply runs it.
std::string deployed_version(const Cluster& cluster, const core::Agent& agent) {
  std::string version = image_version(core::agent_image(agent));
  if (core::is_agent_stopped(agent)) {
    return version + ",stopped";
  }
  if (!core::is_rollout_complete(agent)) {
    return version + ",unavailable";
  }
  const auto record = core::read_upgrade_record(cluster.object, agent);
  return record && record->has_tried(core::agent_image(agent)) ? version + ",unverified" : version;
}

void read_stored_details(const Cluster& cluster, const core::MemberCredentials& credentials,
                         ClusterDetails& details) {
  const auto is_read = [&](const std::optional<kubeio::ObjectRef>& ref) {
    return !ref || std::any_of(credentials.found.begin(), credentials.found.end(),
                               [&](const core::MemberCredential& one) {
                                 return !one.is_agents && one.secret == *ref &&
                                        std::string_view(one.type) == "token";
                               });
  };
  const auto is_damaged = [&](const core::Unknown& unknown) {
    return cluster.secret && unknown.error.object == describe(*cluster.secret);
  };
  const auto first = core::first_expiries(credentials.found, false);
  if (is_read(cluster.secret) && is_read(cluster.impersonator_secret)) {
    details.token = {true, first.credential};
  }
  details.ca = {is_read(cluster.secret) &&
                    std::none_of(credentials.unread.begin(), credentials.unread.end(), is_damaged),
                first.ca};
}

/// One list of Leases serves all members.
std::optional<core::AgentReport> agent_report_of(View& view, const Cluster& cluster) {
  const auto leases =
      view.list(core::k_control_plane, {core::kinds::k_lease, core::k_cluster_namespace},
                core::ReadMode::once);
  if (!leases.is_present()) {
    return std::nullopt;
  }
  for (const kubeio::Object& lease : *leases) {
    if (lease.name() == cluster.name) {
      return core::read_agent_report(lease);
    }
  }
  return std::nullopt;
}

/// The member's own objects come first, since they are there for every agent, running or not.
void read_agent_details(View& view, const Cluster& cluster, const core::CredentialSources& sources,
                        const core::MemberCredentials& credentials, ClusterDetails& details) {
  const auto report = agent_report_of(view, cluster);
  auto first = core::first_expiries(credentials.found, true);
  const bool has_read_secret = first.credential && !credentials.invitation;
  if (!has_read_secret && report) {
    first = report->expiries;
  }
  details.agent_credential = {first.credential.has_value(), first.credential};
  details.agent_ca = {first.credential && (has_read_secret || report), first.ca};

  // These reads are the ones that `read_member_credentials` has made.
  const auto member = core::reach_member(view, cluster, sources);
  core::Plan ignored;
  const auto agent = member.is_present()
                         ? core::find_agent(view, ignored, cluster, *member, sources.control_plane)
                         : std::nullopt;
  if (agent) {
    details.agent_version = deployed_version(cluster, *agent);
  } else if (report) {
    details.agent_version = "musterctl/" + report->version;
  } else if (credentials.invitation) {
    details.agent_version = image_version(credentials.invitation->image) + ",invited";
  }
  if (auto& version = details.agent_version) {
    std::replace(version->begin(), version->end(), ' ', '_');
  }
}

ClusterDetails details_so_far(View& view, const Cluster& cluster,
                              const core::CredentialSources& sources) {
  ClusterDetails details;
  const auto credentials = core::read_member_credentials(view, cluster, sources);
  read_stored_details(cluster, credentials, details);
  if (cluster.mode == core::SyncMode::pull) {
    read_agent_details(view, cluster, sources, credentials, details);
  } else {
    details.agent_version = "";
    details.agent_credential = details.agent_ca = {.is_known = true};
  }
  return details;
}

}  // namespace

Result<std::map<std::string, ClusterDetails>> read_cluster_details(
    Context& context, const std::vector<kubeio::Object>& clusters) {
  const auto control_plane = load_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  const core::CredentialSources sources{.control_plane = control_plane->connection,
                                        .timeout = k_details_route_timeout};
  const kubeio::Duration limit =
      k_details_timeout + k_details_timeout_per_member * std::ssize(clusters);
  std::map<std::string, ClusterDetails> all;
  std::vector<core::Job> jobs;
  for (const kubeio::Object& object : clusters) {
    // A phase lasts while one of its reads is pending.
    const auto read = [&all, &sources, cluster = core::read_cluster(object)](View& view) {
      all[cluster.name] = details_so_far(view, cluster, sources);
      return core::Plan();
    };
    jobs.push_back({object.name(), {{.reconcile = read, .limit = limit}}});
  }
  core::Progress silent;
  core::Driver driver(context.loop, context.connect, silent);
  driver.connect(core::k_control_plane, sources.control_plane);
  const auto outcomes = driver.run(std::move(jobs));
  if (std::any_of(outcomes.begin(), outcomes.end(), is_interrupted)) {
    return fail(kubeio::interrupted_error());
  }
  return all;
}

}  // namespace commands
