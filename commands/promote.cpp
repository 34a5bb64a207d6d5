#include "core/operations/promote/promote.hpp"

#include <set>

#include <fmt/format.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "commands/util/promote_report.hpp"
#include "core/api/kinds.hpp"
#include "core/operations/promote/preflight.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/resource_names.hpp"
#include "kubeio/meta/selector.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

bool is_object_name(const std::string& name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of("/%") == std::string::npos;
}

/// Reads `KIND NAME...`, `KIND/NAME`, or `[KIND,...]` with `--all` or `-l`.
Result<> read_promoted_objects(const Arguments& args, core::PromoteRequest& request) {
  std::vector<std::string> words = args.positional;
  if (const auto slash = words.size() == 1 ? words[0].find('/') : std::string::npos;
      slash != std::string::npos) {
    words = {words[0].substr(0, slash), words[0].substr(slash + 1)};
  }
  if (!words.empty()) {
    request.kinds = kubeio::split(words.front(), ',');
    request.names.assign(words.begin() + 1, words.end());
  }
  const int ways = static_cast<int>(request.is_by_name()) + static_cast<int>(args.flag("all")) +
                   static_cast<int>(args.given("selector"));
  if (ways != 1) {
    return fail_usage("give exactly one of KIND NAME, --all and --selector",
                      "for everything in a namespace, give --all -n NAMESPACE");
  }
  if (!words.empty() && (request.kinds.empty() || kubeio::contains(request.kinds, "") ||
                         (request.is_by_name() && request.kinds.size() > 1))) {
    return fail_usage(fmt::format("\"{}\" is not a kind", words.front()));
  }
  for (const std::string& name : request.names) {
    if (!is_object_name(name)) {
      return fail_usage(fmt::format("\"{}\" is not the name of an object", name));
    }
  }
  if (args.flag("all") && words.empty() && request.ns.empty()) {
    return fail_usage("--all needs the namespace in -n");
  }
  if (!args.given("selector")) {
    return {};
  }
  return kubeio::parse_selector(request.selector).and_then([](const auto& selector) -> Result<> {
    return selector.requirements.empty()
               ? fail_usage("--selector is empty", "to promote everything, give --all")
               : Result<>();
  });
}

Result<> check_promote_flags(const Arguments& args, const core::PromoteRequest& request) {
  if (request.cluster.empty()) {
    return fail_usage("the cluster cannot be empty", "name the member with -C");
  }
  if (request.only_prints && request.dry_run) {
    return fail_usage("--dry-run cannot be used with -o yaml, which writes nothing by itself");
  }
  if (args.given("policy-name") && !request.policy_name.empty() &&
      !kubeio::is_subdomain(request.policy_name)) {
    return fail_usage(fmt::format("--policy-name \"{}\" is not a valid name", request.policy_name),
                      "use lower-case letters, digits, '-' and '.'");
  }
  for (const std::string& word : request.excluded) {
    const auto slash = word.find('/');
    if (word.empty() || slash == 0 ||
        (slash != std::string::npos && !is_object_name(word.substr(slash + 1)))) {
      return fail_usage(fmt::format("--exclude \"{}\" is neither KIND nor KIND/NAME", word));
    }
  }
  return all_ok(
      check_cluster_name(request.cluster), check_not_negative(args, {"wait"}),
      request.ns.empty() ? Result<>() : kubeio::check_dns_label("the namespace", request.ns));
}

/// Loads the kubeconfigs, and takes the namespace from the control plane's context if -n is absent.
Result<> read_promote_connections(Context& context, core::PromoteRequest& request) {
  const Arguments& args = context.args;
  const auto control_plane = load_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  request.control_plane = control_plane->connection;
  request.ns = request.ns.empty() ? control_plane->ns : request.ns;
  if (!args.given("cluster-kubeconfig") && !args.given("cluster-context")) {
    return {};
  }
  return (args.given("cluster-context") ? load_member : load_member_by_name)(context,
                                                                             request.cluster)
      .map([&](const kubeio::KubeContext& member) { request.member = member.connection; });
}

Result<Report> run_promote(Context& context) {
  const Arguments& args = context.args;
  core::PromoteRequest request{.cluster = args.text("cluster"),
                               .ns = args.text("namespace"),
                               .selector = args.text("selector"),
                               .excluded = args.list("exclude"),
                               .with_dependencies = args.flag("dependencies"),
                               .creates_policy = args.flag("auto-create-policy"),
                               .policy_name = args.text("policy-name"),
                               .only_prints = args.text("output") == "yaml",
                               .dry_run = args.flag("dry-run"),
                               .wait = args.duration("wait")};
  const auto read = read_promoted_objects(args, request)
                        .and_then([&] { return check_promote_flags(args, request); })
                        .and_then([&] { return read_promote_connections(context, request); });
  if (!read) {
    return fail(read.error());
  }
  context.driver().connect(core::k_control_plane, request.control_plane);
  core::Promotion promotion;
  Report report{.outcome = context.driver().run(core::promote_job(request, promotion))};
  if (!request.only_prints) {
    describe_promotion(request, promotion, report);
  } else if (report.outcome.errors.empty()) {
    print_promotion(context, promotion);
  }
  return report;
}

/// Offers the member's objects of a kind, or its kinds if `kind` is empty.
Suggestions promotable_words(Context& context, const std::string& kind) {
  core::PromoteRequest request{.cluster = context.args.text("cluster"),
                               .ns = context.args.text("namespace")};
  const auto control_plane = control_plane_for_completion(context);
  // Completion must not refresh an OIDC token, as it would for such a member.
  if (!control_plane || !check_cluster_name(request.cluster) ||
      !read_promote_connections(context, request) || (request.member && request.member->oidc)) {
    return {};
  }
  request.control_plane = control_plane->connection;
  context.driver().connect(core::k_control_plane, request.control_plane);
  std::set<std::string> words;
  run_for_completion(context, [&](core::View& view) {
    core::Plan plan;
    const auto member = core::connect_for_promotion(view, plan, request);
    const auto apis = member ? view.discovery(*member) : core::Absent();
    if (!member || !apis.is_present()) {
      return plan;
    }
    for (const kubeio::ApiResource& resource : (*apis)->resources) {
      if (kind.empty() && kubeio::contains(resource.verbs, "create") &&
          kubeio::contains(resource.verbs, "list")) {
        words.insert(kubeio::lower_case(resource.type.kind));
      }
    }
    if (const auto resource = kubeio::find_resource(**apis, kind)) {
      const std::string ns = resource->type.namespaced ? request.ns : "";
      const auto objects = view.list(
          *member, {.type = resource->type, .ns = ns, .metadata_only = true}, core::ReadMode::once);
      for (const auto& object : objects.is_present() ? *objects : core::Objects()) {
        words.insert(object.name());
      }
    }
    return plan;
  });
  return {{words.begin(), words.end()}};
}

std::vector<Flag> promote_flags() {
  return {
      karmada_context_flag(),
      {.name = "cluster",
       .help = "The member that has the objects",
       .value_name = "NAME",
       .shorthand = 'C',
       .complete = member_names()},
      {.name = "namespace",
       .help = "The objects' namespace (default: that of the control plane's context)",
       .value_name = "NAME",
       .shorthand = 'n',
       .complete =
           [](Context& context, const std::string& /*typed*/) {
             return promotable_words(context, core::kinds::k_namespace.plural);
           }},
      bool_flag("all", "Promote every object in the namespace, or every object of the given kinds"),
      {.name = "selector",
       .help = "Promote the objects that match this label selector",
       .value_name = "SELECTOR",
       .shorthand = 'l'},
      {.name = "exclude",
       .type = Flag::Type::list,
       .help = "Leave out this kind or object, even if it is a dependency",
       .value_name = "KIND[/NAME]",
       .complete =
           [](Context& context, const std::string& typed) {
             const auto slash = typed.find('/');
             const std::string kind = slash == std::string::npos ? "" : typed.substr(0, slash);
             Suggestions found = promotable_words(context, kind);
             for (std::string& word : found.words) {
               word.insert(0, kind.empty() ? "" : kind + "/");
             }
             return found;
           }},
      bool_flag("dependencies", "Also promote what the objects need, such as their ConfigMaps",
                'd'),
      {"auto-create-policy", Flag::Type::boolean, "true",
       "Create a policy that propagates the objects to the member"},
      {.name = "policy-name",
       .help = "The name of that policy (default: a named object's name and a hash, or else "
               "promoted-from-MEMBER)",
       .value_name = "NAME"},
      cluster_kubeconfig_flag("The member's kubeconfig (default: go through the control plane)"),
      cluster_context_flag("the member's name, or else the current context"),
      {.name = "output",
       .default_value = "text",
       .help = "text and json report the promotion; yaml prints the manifests and writes nothing",
       .shorthand = 'o',
       .choices = {"text", "json", "yaml"}},
      wait_flag("2m", "How long to wait for Karmada to take the objects over; 0 does not wait"),
      dry_run_flag()};
}

}  // namespace

Command promote_command() {
  return {
      .name = "promote",
      .arguments = "[KIND [NAME...]]",
      .max_arguments = k_any_number,
      .summary = "Bring a member's existing objects under Karmada, with no restart",
      .description =
          "Creates a resource template from each object, and a policy that propagates it to that "
          "member alone. The command then waits until Karmada has taken the objects over in place. "
          "Deleting a template later leaves the object on the member.\n\n"
          "If the control plane lacks the objects' Namespace, that is promoted too. Objects that a "
          "controller or the cluster made are left out. If an existing template, policy or "
          "override would change an object or propagate it elsewhere, the command changes nothing "
          "and exits 3.\n\n"
          "Unlike karmadactl's, -o json promotes, and prints the result. Use -o yaml to print the "
          "manifests instead.",
      .examples =
          {{"Promote a Deployment with its ConfigMaps, Secrets and claims",
            "promote deployment web -n shop -C edge-1 --dependencies"},
           {"See what promoting a whole namespace would write",
            "promote --all -n shop -C edge-1 --dry-run"},
           {"Print one application's templates and policy without its Secrets, to commit them",
            "promote -l app=web -n shop -C edge-1 --exclude secrets -o yaml"}},
      .flags = promote_flags(),
      .complete =
          [](Context& context, const std::string& /*typed*/) {
            const auto& earlier = context.args.positional;
            return promotable_words(context, earlier.empty() ? "" : earlier.front());
          },
      .run = run_promote};
}

}  // namespace commands
