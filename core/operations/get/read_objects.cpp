#include "core/operations/get/read_objects.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/operations/get/cluster_read.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using ClusterReads = std::list<ClusterRead>;

/// Whether a cluster has one requested thing. With neither field set, that is unknown.
struct Presence {
  bool is_present = false;
  std::string absence;  ///< The cause to report.
};

void report_absence(const ClusterReads& reads, const ObjectRequest& request,
                    const std::function<Presence(const ClusterRead&)>& presence_on,
                    std::vector<Error>& errors) {
  bool is_settled = false;
  std::vector<Error> elsewhere;
  for (const ClusterRead& read : reads) {
    const Presence presence = presence_on(read);
    is_settled = is_settled || presence.is_present;
    if (!presence.absence.empty()) {
      const bool is_expected = request.singles_out(read.cluster());
      is_settled = is_settled || is_expected;
      (is_expected ? errors : elsewhere)
          .push_back({.cluster = read.cluster(), .cause = presence.absence});
    }
  }
  if (!is_settled && elsewhere.size() == 1) {
    errors.push_back(elsewhere.front());
  } else if (!is_settled && !elsewhere.empty()) {
    errors.push_back({.cause = fmt::format("{} on any of the {} clusters that answered",
                                           elsewhere.front().cause, elsewhere.size())});
  }
}

Presence presence_of_name(const ClusterRead& read, const ObjectRequest& request, std::size_t kind,
                          std::size_t name) {
  const ClusterRead::Answer& answer = read.answers()[kind];
  for (std::size_t type = 0; type < answer.types.size(); ++type) {
    if (answer.objects.contains({type, name})) {
      return {.is_present = true};
    }
  }
  if (answer.has_failed || answer.types.empty()) {
    return {};
  }
  const ResourceType& type = answer.types.front();
  if (read.lacks_namespace() && type.namespaced) {
    return {.absence = not_found_cause(kinds::k_namespace, request.query.ns)};
  }
  const RequestedKind& asked = request.kinds[kind];
  return {.absence =
              not_found_cause(answer.types.size() == 1 ? type : ResourceType{.plural = asked.word},
                              asked.names[name])};
}

void report_absences(const ClusterReads& reads, const ObjectRequest& request,
                     std::vector<Error>& errors) {
  for (std::size_t kind = 0; kind < request.kinds.size(); ++kind) {
    const RequestedKind& asked = request.kinds[kind];
    const auto presence_of_kind = [&](const ClusterRead& read) {
      const ClusterRead::Answer& answer = read.answers()[kind];
      const bool is_absent = answer.types.empty() && !answer.has_failed;
      return Presence{!answer.types.empty(), is_absent ? no_such_type_cause(asked.word) : ""};
    };
    report_absence(reads, request, presence_of_kind, errors);
    for (std::size_t name = 0; name < asked.names.size() && !request.ignore_not_found; ++name) {
      report_absence(
          reads, request,
          [&](const ClusterRead& read) { return presence_of_name(read, request, kind, name); },
          errors);
    }
  }
}

void add_answers(const ClusterRead& read, ObjectsRead& result) {
  std::set<std::string> seen;  // As in `get all,pods`, two words may mean the same type.
  for (const ClusterRead::Answer& answer : read.answers()) {
    for (const ResourceType& type : answer.types) {
      result.is_namespaced = result.is_namespaced || type.namespaced;
      result.resources.insert(type.plural + "." + type.group());
    }
    for (const auto& entry : answer.objects) {
      for (const FoundObject& found : entry.second) {
        if (seen.insert(found.type.group() + " " + describe(found.object.ref(found.type))).second) {
          result.objects.push_back(found);
        }
      }
    }
  }
  result.errors.insert(result.errors.end(), read.errors().begin(), read.errors().end());
  if (!read.undiscovered().empty()) {
    result.warnings.push_back({.cluster = read.cluster(),
                               .cause = fmt::format("any kinds of {} are left out, because its "
                                                    "discovery fails",
                                                    kubeio::first_few(read.undiscovered()))});
  }
}

}  // namespace

Result<ObjectsRead> read_objects(ClusterAccess& access, const ObjectRequest& request) {
  const auto targets = find_targets(access, request);
  if (!targets) {
    return fail(targets.error());
  }
  ClusterReads reads;
  for (const std::string& cluster : targets->clusters) {
    reads.emplace_back(access, request, *targets, cluster);
  }
  if (!access.loop().run_until([&] {
        return std::all_of(reads.begin(), reads.end(), std::mem_fn(&ClusterRead::is_done));
      })) {
    return fail(kubeio::interrupted_error());
  }
  ObjectsRead result{.errors = targets->errors, .clusters = reads.size()};
  for (const ClusterRead& read : reads) {
    add_answers(read, result);
  }
  report_absences(reads, request, result.errors);
  return result;
}

}  // namespace core
