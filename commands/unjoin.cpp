#include <set>

#include "commands/util/completers.hpp"
#include "commands/util/detach_options.hpp"
#include "commands/util/join_targets.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "kubeio/kubeconfig/loader.hpp"

namespace commands {
namespace {

/// Without `--cluster-context` and without a context of the member's name, the current context is
/// safe to use, because the cluster's ID is verified before any write.
Result<kubeio::KubeContext> load_only_member(const Context& context, const std::string& name) {
  auto member = context.args.text("cluster-context").empty() ? load_member_by_name(context, name)
                                                             : load_member(context, name);
  if (!member) {
    member.error().cluster = name;
  }
  return member;
}

/// Maps each cluster name to the context from which `join --all-contexts` derives that name. If
/// several contexts give the same name, only a context with exactly that name counts; without one,
/// the value is empty.
Result<kubeio::StringMap> contexts_by_member(kubeio::KubeconfigLoader& loader,
                                             const std::string& file) {
  return loader.contexts(file).map([](const std::vector<std::string>& contexts) {
    kubeio::StringMap found;
    for (const std::string& context : contexts) {
      const auto [entry, is_new] = found.emplace(cluster_name_for(context), context);
      if (!is_new && entry->second != entry->first) {
        entry->second = context == entry->first ? context : "";
      }
    }
    return found;
  });
}

Result<> check_unjoin_selection(const Arguments& args) {
  const std::set<std::string> names(args.positional.begin(), args.positional.end());
  return check_member_selection(args, "unjoin").and_then([&] {
    return names.size() == 1 || args.text("cluster-context").empty()
               ? Result<>()
               : fail_usage(
                     "--cluster-context can only go with one name",
                     "leave it out to use, for each member, the context with that member's name");
  });
}

Result<std::vector<core::DetachRequest>> read_requests(Context& context,
                                                       const std::set<std::string>& names) {
  kubeio::KubeconfigLoader loader(context.environment);
  const std::string& file = context.args.text("cluster-kubeconfig");
  // With several members, a member that has no context in the kubeconfig is reached with the
  // credentials that the control plane stores.
  const bool is_one = names.size() == 1 && !context.args.given("selector");
  auto contexts = is_one || file.empty() ? kubeio::StringMap() : contexts_by_member(loader, file);
  if (!contexts) {
    return fail(contexts.error());
  }
  std::vector<core::DetachRequest> requests;
  for (const auto& name : names) {
    auto request = read_detach_request(context, name, core::SyncMode::push);
    if (!request) {
      return fail(request.error());
    }
    if (is_one ? !file.empty() : !(*contexts)[name].empty()) {
      const auto member =
          is_one ? load_only_member(context, name) : loader.load({file, (*contexts)[name]});
      if (!member) {
        return fail(member.error());
      }
      set_member_for_hints(context, name, *member);
      request->member = core::Endpoint{name};
      context.driver().connect(*request->member, member->connection);
    }
    requests.push_back(*request);
  }
  return requests;
}

Result<Report> run_unjoin(Context& context) {
  const Arguments& args = context.args;
  const auto parallelism = read_parallel(args);
  if (const auto valid = all_ok(check_unjoin_selection(args), parallelism); !valid) {
    return fail(valid.error());
  }
  auto requests = read_requests(context, {args.positional.begin(), args.positional.end()});
  const auto control_plane = requests ? connect_control_plane(context) : fail(requests.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  if (args.given("selector")) {
    requests = selected_members(context, args.flag("ignore-not-found"))
                   .and_then([&](const std::set<std::string>& names) {
                     return read_requests(context, names);
                   });
  }
  return requests ? detach(context, control_plane->connection, *requests, *parallelism)
                  : fail(requests.error());
}

}  // namespace

Command unjoin_command() {
  return {
      .name = "unjoin",
      .arguments = "[NAME...]",
      .max_arguments = k_any_number,
      .summary = "Detach push members",
      .description = std::string(k_detach_help) +
                     "\n\n"
                     "Without --cluster-kubeconfig, the member is reached with the credentials "
                     "that the control plane stores. For a pull member, use `unregister` instead.",
      .examples = {{"See what it would delete", "unjoin edge-1 --dry-run"},
                   {"Detach a member",
                    "unjoin edge-1 --kubeconfig karmada.yaml --cluster-kubeconfig edge-1.yaml"},
                   {"Detach every member that has a label", "unjoin -l tier=edge"},
                   {"Leave its workloads running", "unjoin edge-1 --keep-workloads"},
                   {"Delete its volumes too", "unjoin edge-1 --delete-volumes"},
                   {"Detach a member that no longer exists", "unjoin edge-1 --force"}},
      .flags = detach_flags(
          {selector_flag("Detach"), parallel_flag(),
           cluster_kubeconfig_flag("The member's kubeconfig"),
           cluster_context_flag("the context named NAME, or else the current context")}),
      .complete = member_names(core::SyncMode::push),
      .run = run_unjoin};
}

}  // namespace commands
