#include "commands/printers/cluster_table.hpp"

#include <algorithm>

#include "commands/printers/label_columns.hpp"
#include "core/api/cluster.hpp"
#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

constexpr const char* k_unknown_cell = "<unknown>";

std::string expiry_cell(const ClusterDetails::Expiry& expiry, kubeio::Time now) {
  if (!expiry.time) {
    return expiry.is_known ? "" : k_unknown_cell;
  }
  if (*expiry.time == kubeio::Time::max()) {
    return "never";
  }
  return *expiry.time > now ? age_text(*expiry.time - now) : "expired";
}

std::string status_of(const core::Cluster& cluster) {
  bool cordoned = false;
  bool tainted = false;
  for (const auto& taint : cluster.taints) {
    // On a Cluster that is not Ready, the not-ready and unreachable taints only repeat the reason.
    const bool of_health = !cluster.is_ready() && taint.is_for_health();
    cordoned = cordoned || taint.key == core::k_cordon_taint;
    tainted = tainted || (taint.key != core::k_cordon_taint && !of_health);
  }
  std::vector<std::string> words{cluster.object.is_terminating() ? "deleting" : "",
                                 cordoned ? "cordoned" : "", tainted ? "tainted" : ""};
  if (!cluster.ready) {
    words.emplace_back("NoStatusYet");
  } else if (!cluster.is_ready()) {
    words.push_back(cluster.ready->reason.empty() ? "NotReady" : cluster.ready->reason);
  }
  std::erase(words, "");
  return words.empty() ? "ok" : kubeio::join(words, ",");
}

std::string without_password(std::string url) {
  const auto at = url.rfind('@');
  const auto colon = url.find(':', url.find("//") + 1);
  return at != std::string::npos && colon < at ? url.replace(colon + 1, at - colon - 1, "xxxxx")
                                               : url;
}

}  // namespace

Row ClusterColumns::header() const {
  Row cells{"NAME", "CLUSTER", "VERSION", "MODE", "READY", "AGE"};
  if (wide) {
    cells.insert(cells.end(), {"ZONES", "REGION", "PROVIDER", "API-ENDPOINT", "PROXY-URL"});
  }
  cells.emplace_back("ADOPTION");
  std::transform(labels.begin(), labels.end(), std::back_inserter(cells), label_heading);
  if (show_labels) {
    cells.emplace_back("LABELS");
  }
  if (wide) {
    cells.insert(cells.end(), {"AGENT", "TOKEN-EXPIRES", "CA-EXPIRES", "AGENT-CERT-EXPIRES",
                               "AGENT-CA-EXPIRES"});
  }
  cells.emplace_back("STATUS");
  return cells;
}

Row ClusterColumns::row(const kubeio::Object& cluster, kubeio::Time now) const {
  const core::Cluster read = core::read_cluster(cluster);
  const auto created = cluster.meta().created;
  Row cells{show_kind ? qualified_name(cluster) : cluster.name(),
            "Karmada",
            cluster.text("status.kubernetesVersion"),
            cluster.text("spec.syncMode"),
            read.ready ? read.ready->status : "Unknown",
            created == kubeio::Time{} ? k_unknown_cell : age_text(now - created)};
  if (wide) {
    cells.insert(cells.end(), {kubeio::join(read.zones, ","), read.region, read.provider,
                               read.api_endpoint, without_password(cluster.text("spec.proxyURL"))});
  }
  cells.emplace_back("-");
  for (const auto& key : labels) {
    cells.push_back(cluster.label(key));
  }
  if (show_labels) {
    cells.push_back(all_labels(cluster));
  }
  if (wide) {
    const auto found = details.find(cluster.name());
    const ClusterDetails known = found != details.end() ? found->second : ClusterDetails();
    cells.push_back(known.agent_version.value_or(k_unknown_cell));
    for (const auto* expiry : {&known.token, &known.ca, &known.agent_credential, &known.agent_ca}) {
      cells.push_back(expiry_cell(*expiry, now));
    }
  }
  cells.push_back(status_of(read));
  return cells;
}

std::string qualified_name(const kubeio::Object& cluster) {
  return "cluster." + core::kinds::k_cluster.group() + "/" + cluster.name();
}

}  // namespace commands
