#include "core/controllers/cluster/api_enablements.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Maps a group version to its resources, and each resource's name to its kind.
using Apis = std::map<std::string, StringMap>;

Apis read_apis(const Json& status) {
  Apis apis;
  for (const Json* entry : items_at(status, "apiEnablements")) {
    for (const Json* resource : items_at(*entry, "resources")) {
      apis[text_at(*entry, "groupVersion")][text_at(*resource, "name")] =
          text_at(*resource, "kind");
    }
  }
  return apis;
}

Json write_apis(const Apis& apis) {
  Json list = Json::array();
  for (const auto& [version, resources] : apis) {
    Json entry = {{"groupVersion", version}};
    for (const auto& [name, kind] : resources) {
      entry["resources"].push_back({{"name", name}, {"kind", kind}});
    }
    list.push_back(std::move(entry));
  }
  return list;
}

/// Whether discovery is complete and the status lists exactly the discovered APIs. This is the fast
/// path, and is nearly always true.
bool lists_exactly(const Json& status, const kubeio::Discovery& discovery) {
  // The resources of one group version are adjacent in `discovery.resources`.
  const auto& served = discovery.resources;
  std::size_t found = 0;
  for (auto first = served.begin(); first != served.end();) {
    const std::string& version = first->type.api_version;
    const Json& entries = status["apiEnablements"];
    const auto entry = std::find_if(entries.begin(), entries.end(), [&](const Json& one) {
      return one["groupVersion"].text() == version;
    });
    if (entry == entries.end()) {
      return false;
    }
    const Json& listed = (*entry)["resources"];
    std::size_t count = 0;
    for (; first != served.end() && first->type.api_version == version; ++first, ++count) {
      if (std::none_of(listed.begin(), listed.end(), [&](const Json& one) {
            return one["name"].text() == first->type.plural &&
                   one["kind"].text() == first->type.kind;
          })) {
        return false;
      }
    }
    if (count != listed.size()) {
      return false;
    }
    ++found;
  }
  return found > 0 && found == status["apiEnablements"].size() && discovery.failed.empty();
}

/// A path that returns 404 only if the API has really been removed. An APIService is a stored
/// object, so it exists even before the API server has set up its handlers and discovery.
std::string evidence_path(const std::string& version, const std::string& resource,
                          bool version_is_served) {
  const auto slash = version.find('/');
  const bool core_group = slash == std::string::npos;
  if (version_is_served || core_group) {
    return fmt::format("/{}/{}/{}?limit=1", core_group ? "api" : "apis", version, resource);
  }
  return fmt::format("/apis/apiregistration.k8s.io/v1/apiservices/{}.{}", version.substr(slash + 1),
                     version.substr(0, slash));
}

/// Whether a GET of `path` has returned 404 for the whole failure threshold.
bool is_gone(View& view, Plan& plan, const Endpoint& member, const std::string& path,
             const Settings& settings) {
  const auto probe = view.probe(member, path, settings.status_update_frequency);
  if (!probe.is_present() || probe->body || probe->body.error().status != 404) {
    return false;
  }
  const Time confirmed = view.since(member.cluster + " lacks " + path) + settings.failure_threshold;
  if (view.now() < confirmed) {
    plan.requeue_by(confirmed);
  }
  return view.now() >= confirmed;
}

}  // namespace

void update_apis(View& view, Plan& plan, const Endpoint& member, const MemberHealth& health,
                 const Observed<const kubeio::Discovery*>& discovery, const Settings& settings,
                 Json& status) {
  check_invariant(!discovery.is_pending(), "APIs were to be listed before discovery had returned");
  Condition complete{"CompleteAPIEnablements", "True", "Complete", "discovery is complete",
                     view.server_time(k_control_plane)};
  if (discovery.is_present() && lists_exactly(status, **discovery)) {
    set_condition(status, complete);
    return;
  }
  Apis served;
  std::vector<std::string> failed;
  if (discovery.is_present()) {
    for (const auto& resource : (*discovery)->resources) {
      served[resource.type.api_version][resource.type.plural] = resource.type.kind;
    }
    failed = (*discovery)->failed;
  }

  const Apis listed = read_apis(status);
  Apis wanted = served;
  std::set<std::string> unconfirmed(failed.begin(), failed.end());
  for (const auto& [version, resources] : settings.guards.unknown_is_not_absent ? listed : Apis()) {
    const auto found = served.find(version);
    const bool credible = health.healthy && !served.empty() && !kubeio::contains(failed, version);
    for (const auto& [name, kind] : resources) {
      if (found != served.end() && found->second.contains(name)) {
        continue;
      }
      const std::string path = evidence_path(version, name, found != served.end());
      if (!credible || !is_gone(view, plan, member, path, settings)) {
        wanted[version][name] = kind;
        unconfirmed.insert(version);
      }
    }
  }
  if (wanted != listed) {
    status["apiEnablements"] = write_apis(wanted);
  }

  if (served.empty()) {
    complete.status = "False";
    complete.reason = "Empty";
    complete.message = "discovery returned no APIs; the last known APIs stay listed";
  } else if (!unconfirmed.empty()) {
    complete.status = "False";
    complete.reason = "Partial";
    complete.message =
        fmt::format("discovery lacks all or part of {}; the last known APIs stay listed",
                    kubeio::first_few({unconfirmed.begin(), unconfirmed.end()}));
  }
  set_condition(status, complete);
}

}  // namespace core
