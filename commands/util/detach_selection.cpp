#include "commands/util/detach_selection.hpp"

#include <set>

#include "commands/util/member_contexts.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"

namespace commands {

Result<> check_detach_selection(const Arguments& args, const DetachCommand& command) {
  return all_ok(check_member_selection(args, command.name), check_cluster_context_use(args),
                read_parallel(args));
}

Result<std::vector<SelectedMember>> read_selected_members(Context& context,
                                                          const DetachCommand& command,
                                                          const std::vector<std::string>& names) {
  const std::set<std::string> distinct(names.begin(), names.end());
  std::vector<SelectedMember> members;
  for (const std::string& name : distinct) {
    auto request = read_detach_request(context, name, command.mode);
    if (!request) {
      return fail(request.error());
    }
    command.complete_request(*request);
    members.push_back({*request});
  }
  const bool is_one = has_one_distinct_name(context.args);
  auto contexts = is_one ? MemberContexts() : load_member_contexts(context, distinct);
  if (!contexts) {
    return fail(contexts.error());
  }
  if (is_one && !context.args.text("cluster-kubeconfig").empty()) {
    contexts->emplace(names.front(), command.load_only_member(context, names.front()));
  }
  for (auto& [request, connection] : members) {
    const auto found = contexts->find(request.name);
    if (found == contexts->end()) {
      continue;
    }
    if (!found->second) {
      return fail(found->second.error());
    }
    set_member_for_hints(context, request.name, *found->second);
    connection = found->second->connection;
    request.member = core::Endpoint{request.name};
    context.driver().connect(*request.member, connection);
  }
  return members;
}

Result<Report> detach_selected(Context& context, const DetachCommand& command) {
  auto members = read_selected_members(context, command, context.args.positional);
  const auto control_plane =
      members ? connect_control_plane(context, command.control_plane_flag) : fail(members.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  if (context.args.given("selector")) {
    const auto names = selected_members(context, context.args.flag("ignore-not-found"));
    members = names ? read_selected_members(context, command, {names->begin(), names->end()})
                    : fail(names.error());
  }
  if (!members) {
    return fail(members.error());
  }
  std::vector<MemberDetach> detaches;
  for (SelectedMember& member : *members) {
    member.request.control_plane = control_plane->connection;
    detaches.push_back({std::move(member.request)});
  }
  return detach(context, detaches, *read_parallel(context.args));
}

}  // namespace commands
