#include "commands/util/member_contexts.hpp"

#include "commands/util/join_targets.hpp"
#include "commands/util/options.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/loader.hpp"

namespace commands {
namespace {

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

}  // namespace

bool has_one_distinct_name(const Arguments& args) {
  return std::set(args.positional.begin(), args.positional.end()).size() == 1 &&
         !args.given("selector");
}

Result<> check_cluster_context_use(const Arguments& args) {
  if (has_one_distinct_name(args) || args.text("cluster-context").empty()) {
    return {};
  }
  return fail_usage("--cluster-context can only go with one name",
                    "leave it out to use, for each member, the context with that member's name");
}

Result<MemberContexts> load_member_contexts(const Context& context,
                                            const std::set<std::string>& names) {
  kubeio::KubeconfigLoader loader(context.environment);
  const std::string& file = context.args.text("cluster-kubeconfig");
  auto contexts = file.empty() ? kubeio::StringMap() : contexts_by_member(loader, file);
  if (!contexts) {
    return fail(contexts.error());
  }
  MemberContexts found;
  std::vector<std::string> missing;
  for (const std::string& name : names) {
    if ((*contexts)[name].empty()) {
      missing.push_back(name);
      continue;
    }
    auto member = loader.load({file, (*contexts)[name]});
    if (member) {
      set_member_for_hints(context, name, *member);
    } else if (member.error().kind == ErrorKind::interrupted) {
      return fail(member.error());
    } else {
      member.error().cluster = name;
    }
    found.emplace(name, std::move(member));
  }
  if (!file.empty() && !missing.empty()) {
    context.console.say("--cluster-kubeconfig is not used for " + kubeio::first_few(missing) +
                        ": each member needs a context with its own name.");
  }
  return found;
}

}  // namespace commands
