#include "commands/util/get_arguments.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/operations/get/read_objects.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

using RequestedKinds = std::vector<core::RequestedKind>;

/// Leaves time to print the other members' names before the completion is cut off.
constexpr std::chrono::milliseconds k_member_completion_timeout{400};

/// Adds the kind unless it is there, and returns its names.
std::vector<std::string>& names_of_kind(RequestedKinds& kinds, const std::string& word) {
  const auto found =
      std::find_if(kinds.begin(), kinds.end(), [&](const auto& kind) { return kind.word == word; });
  return (found != kinds.end() ? *found : kinds.emplace_back(core::RequestedKind{word})).names;
}

Result<> check_kinds(const RequestedKinds& kinds) {
  for (const auto& [word, names] : kinds) {
    if (word.empty()) {
      return fail_usage("a kind is empty", "write, for example, pods,services or deployment/web");
    }
    for (const std::string& name : names) {
      if (name.empty() || name == "." || name == ".." ||
          name.find_first_of("/%") != std::string::npos) {
        return fail_usage(fmt::format("\"{}\" is not a valid name", name));
      }
    }
  }
  return {};
}

/// Offers `prefix` followed by each name of the kind.
Suggestions names_in_scope(Context& context, const std::string& kind, const std::string& prefix) {
  const auto control_plane = control_plane_for_completion(context);
  auto request =
      control_plane ? read_scope(context.args, control_plane->ns) : fail(control_plane.error());
  if (!request) {
    return {};
  }
  request->kinds = {{kind}};
  request->query.metadata_only = true;
  request->timeout = k_member_completion_timeout;
  core::ClusterAccess access(context.loop, context.connect, control_plane->connection);
  Suggestions found;
  for (const auto& one :
       core::read_objects(access, *request).value_or(core::ObjectsRead()).objects) {
    if (!kubeio::contains(context.args.positional, prefix + one.object.name())) {
      found.words.push_back(prefix + one.object.name());
    }
  }
  return found;
}

/// The discovery of the first member that `-C` names, if members are asked, or else of the control
/// plane.
Result<kubeio::Discovery> discovery_in_scope(Context& context) {
  const auto control_plane = control_plane_for_completion(context);
  const auto request =
      control_plane ? read_scope(context.args, control_plane->ns) : fail(control_plane.error());
  if (!request) {
    return fail(request.error());
  }
  core::ClusterAccess access(context.loop, context.connect, control_plane->connection);
  const bool asks_member = !request->members.empty() && access.find_members({request->members[0]});
  const auto api = kubeio::await<std::shared_ptr<kubeio::Api>>(context.loop, [&](auto reply) {
    return access.connect(asks_member ? request->members[0] : core::k_control_plane.cluster, reply);
  });
  return api ? kubeio::await<kubeio::Discovery>(context.loop,
                                                [&](auto reply) { return (*api)->discover(reply); })
             : fail(api.error());
}

Suggestions kinds_in_scope(Context& context, const std::string& prefix) {
  Suggestions found{{prefix + "clusters"}};
  std::set<std::string> taken;
  for (const auto& resource : discovery_in_scope(context).value_or(kubeio::Discovery()).resources) {
    if (resource.preferred && kubeio::contains(resource.verbs, "list")) {
      const kubeio::ResourceType& type = resource.type;
      found.words.push_back(prefix + type.plural +
                            (taken.insert(type.plural).second ? "" : "." + type.group()));
      for (const std::string& category : resource.categories) {
        found.words.push_back(prefix + category);
      }
    }
  }
  return found;
}

}  // namespace

Result<RequestedKinds> read_kinds(const std::vector<std::string>& words) {
  const auto is_qualified = [](const std::string& word) {
    return word.find('/') != std::string::npos;
  };
  RequestedKinds kinds;
  if (std::all_of(words.begin(), words.end(), is_qualified)) {
    for (const std::string& word : words) {
      const auto slash = word.find('/');
      names_of_kind(kinds, word.substr(0, slash)).push_back(word.substr(slash + 1));
    }
  } else if (std::any_of(words.begin(), words.end(), is_qualified)) {
    return fail_usage(R"(the forms "KIND NAME" and "KIND/NAME" cannot be mixed)",
                      "use one of them");
  } else {
    for (const std::string& word :
         words.front().empty() ? std::vector<std::string>{""} : kubeio::split(words.front(), ',')) {
      names_of_kind(kinds, word).assign(words.begin() + 1, words.end());
    }
  }
  return check_kinds(kinds).map([&] { return kinds; });
}

bool means_clusters(const std::string& word) {
  const std::string type = kubeio::lower_case(word);
  const auto dot = std::min(type.find('.'), type.size());
  return kubeio::contains({"cluster", "clusters"}, type.substr(0, dot)) &&
         kubeio::contains({"", ".cluster.karmada.io", ".v1alpha1.cluster.karmada.io"},
                          type.substr(dot));
}

Result<core::ObjectRequest> read_scope(const Arguments& args,
                                       const std::string& default_namespace) {
  const std::string& scope = args.text("operation-scope");
  core::ObjectRequest request{.from_control_plane = scope != "members",
                              .from_members = scope == "members" || scope == "all",
                              .timeout = args.duration("timeout")};
  if (!args.flag("all-namespaces")) {
    request.query.ns = args.text("namespace").empty() ? default_namespace : args.text("namespace");
    if (auto valid = kubeio::check_dns_label("the namespace", request.query.ns); !valid) {
      return fail(valid.error());
    }
  }
  if (request.from_members) {
    const std::set names(args.list("clusters").begin(), args.list("clusters").end());
    request.members.assign(names.begin(), names.end());
  }
  for (const std::string& name : request.members) {
    if (auto valid = kubeio::check_dns_label("the cluster name", name); !valid) {
      return fail(valid.error());
    }
  }
  return request;
}

Suggestions kinds_and_names_in_scope(Context& context, const std::string& typed) {
  const auto& earlier = context.args.positional;
  if (!earlier.empty() && earlier[0].find('/') == std::string::npos) {
    return means_clusters(earlier[0]) ? member_names()(context, typed)
                                      : names_in_scope(context, earlier[0], "");
  }
  if (const auto slash = typed.find('/'); slash != std::string::npos) {
    return names_in_scope(context, typed.substr(0, slash), typed.substr(0, slash + 1));
  }
  if (earlier.empty()) {
    return kinds_in_scope(context, typed.substr(0, typed.rfind(',') + 1));
  }
  Suggestions kinds = kinds_in_scope(context, "");
  for (std::string& word : kinds.words) {
    word += "/";
  }
  kinds.no_space = true;
  return kinds;
}

Suggestions namespaces_in_scope(Context& context, const std::string& /*typed*/) {
  return names_in_scope(context, "namespaces", "");
}

}  // namespace commands
