#include <algorithm>

#include "commands/printers/cluster_getter.hpp"
#include "commands/printers/object_getter.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/get_arguments.hpp"
#include "commands/util/options.hpp"
#include "kubeio/meta/selector.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

using Kinds = std::vector<core::RequestedKind>;
using Type = Flag::Type;

bool is_watch(const Arguments& args) {
  return args.flag("watch") || args.flag("watch-only");
}

const std::string& label_selector_of(const Arguments& args) {
  return args.text(args.given("selector") ? "selector" : "labels");
}

Result<> check_flags(const Arguments& args, const Kinds& kinds) {
  if (args.given("selector") && args.given("labels")) {
    return fail_usage("--selector is another name for -l", "give only one of them");
  }
  if (args.flag("output-watch-events") && !is_watch(args)) {
    return fail_usage("--output-watch-events needs a watch", "add --watch or --watch-only");
  }
  if (!kinds.front().names.empty() &&
      !(label_selector_of(args) + args.text("field-selector")).empty()) {
    return fail_usage("names and a selector cannot be combined", "leave out one of them");
  }
  if (const auto selector = kubeio::parse_selector(label_selector_of(args)); !selector) {
    return fail_usage(selector.error().cause, "use, for example, -l 'tier=edge,zone in (a,b)'");
  }
  return check_positive(args, {"timeout"});
}

PrintOptions print_options(const Arguments& args) {
  using Missing = kubeio::JsonPath::Missing;
  return {.output = args.text("output"),
          .template_text = args.text("template"),
          .sort_by = args.text("sort-by"),
          .columns = {.show_kind = args.flag("show-kind"),
                      .show_labels = args.flag("show-labels"),
                      .labels = args.list("label-columns")},
          .no_headers = args.flag("no-headers"),
          .show_managed_fields = args.flag("show-managed-fields"),
          .show_events = args.flag("output-watch-events"),
          .missing = args.flag("allow-missing-template-keys") ? Missing::skip : Missing::fail};
}

Result<kubeio::KubeContext> load_for_printing(const Context& context) {
  auto control_plane = load_control_plane(context);
  if (control_plane) {
    control_plane->connection.keeps_field_sets = context.args.flag("show-managed-fields");
  }
  return control_plane;
}

Result<Report> run_get_clusters(Context& context, const Kinds& kinds) {
  const Arguments& args = context.args;
  if (args.text("operation-scope") == "members") {
    return fail_usage("clusters are objects of the control plane, not of members",
                      "leave out --operation-scope, or add the group of the members' kind, as in "
                      "clusters.cluster.x-k8s.io");
  }
  GetRequest request{.label_selector = label_selector_of(args),
                     .field_selector = args.text("field-selector"),
                     .ignore_not_found = args.flag("ignore-not-found"),
                     .watch = is_watch(args),
                     .watch_only = args.flag("watch-only")};
  for (const core::RequestedKind& kind : kinds) {
    request.names.insert(request.names.end(), kind.names.begin(), kind.names.end());
  }
  for (const std::string& name : request.names) {
    if (auto valid = kubeio::check_dns_label("the cluster name", name); !valid) {
      return fail(valid.error());
    }
  }
  auto printer = ClusterPrinter::make(print_options(args));
  const auto control_plane = printer ? load_for_printing(context) : fail(printer.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  const auto api = context.connect(control_plane->connection);
  return Report{.outcome = {.errors = get_clusters(context, *api, *printer, request)}};
}

Result<Report> run_get_objects(Context& context, const Kinds& kinds) {
  const Arguments& args = context.args;
  const auto printer = ObjectPrinter::make(print_options(args));
  const auto control_plane = printer ? load_for_printing(context) : fail(printer.error());
  auto request = control_plane ? read_scope(args, control_plane->ns) : fail(control_plane.error());
  if (!request) {
    return fail(request.error());
  }
  request->kinds = kinds;
  request->ignore_not_found = args.flag("ignore-not-found");
  request->query.label_selector = label_selector_of(args);
  request->query.field_selector = args.text("field-selector");
  request->query.as_table = printer->uses_layout();
  request->query.metadata_only = printer->needs_only_metadata();
  if (!request->from_members && !args.list("clusters").empty()) {
    context.console.say("warning: -C has no effect without --operation-scope members or all");
  }
  core::ClusterAccess access(context.loop, context.connect, control_plane->connection);
  return Report{.outcome = is_watch(args) ? get_changes(context, access, *request, *printer,
                                                        args.flag("watch-only"))
                                          : get_objects(context, access, *request, *printer)};
}

Result<Report> run_get(Context& context) {
  const auto kinds = read_kinds(context.args.positional);
  if (auto valid = kinds ? check_flags(context.args, *kinds) : fail(kinds.error()); !valid) {
    return fail(valid.error());
  }
  const bool are_clusters = std::all_of(kinds->begin(), kinds->end(),
                                        [](const auto& kind) { return means_clusters(kind.word); });
  return are_clusters ? run_get_clusters(context, *kinds) : run_get_objects(context, *kinds);
}

std::vector<Flag> flags() {
  return {
      karmada_context_flag(),
      {.name = "operation-scope",
       .default_value = "karmada",
       .help = "Ask the control plane, the members, or both",
       .shorthand = 's',
       .choices = {"karmada", "members", "all"}},
      {.name = "clusters",
       .type = Type::list,
       .help = "With --operation-scope members or all, ask only these members",
       .shorthand = 'C',
       .complete = member_names()},
      {.name = "namespace",
       .help = "The objects' namespace (default: the context's)",
       .value_name = "NAME",
       .shorthand = 'n',
       .complete = namespaces_in_scope},
      bool_flag("all-namespaces", "Show the objects of all namespaces", 'A'),
      {"timeout", Type::duration, "10s", "How long a member may be silent before it is reported"},
      {.name = "output",
       .help = "wide, name, json, yaml, kyaml, jsonpath=TEMPLATE, jsonpath-as-json=TEMPLATE, "
               "jsonpath-file=FILE, custom-columns=HEADING:PATH,... or custom-columns-file=FILE",
       .value_name = "FORMAT",
       .shorthand = 'o',
       .complete = one_of({"wide", "name", "json", "yaml", "kyaml"})},
      {.name = "labels",
       .help = "Show only the objects whose labels match",
       .value_name = "SELECTOR",
       .shorthand = 'l'},
      {.name = "selector", .help = "kubectl's name for --labels", .value_name = "SELECTOR"},
      {.name = "field-selector",
       .help = "Show only the objects whose fields match, such as status.phase!=Running",
       .value_name = "SELECTOR"},
      {.name = "label-columns",
       .type = Type::list,
       .help = "Add a column for each of these labels",
       .shorthand = 'L'},
      {.name = "sort-by", .help = "Sort by a field, such as .spec.region", .value_name = "PATH"},
      {.name = "template",
       .help = "The template for -o jsonpath, as an alternative to jsonpath=TEMPLATE"},
      {.name = "allow-missing-template-keys",
       .type = Type::boolean,
       .default_value = "true",
       .help = "Ignore fields in a template that an object does not have"},
      bool_flag("no-headers", "Leave out a table's header"),
      bool_flag("ignore-not-found", "Print nothing and succeed if there is no such object"),
      bool_flag("show-labels", "Add a column with all the labels"),
      bool_flag("show-kind", "Put the kind in front of each name"),
      bool_flag("show-managed-fields", "Keep managedFields in JSON and YAML"),
      bool_flag("watch", "After the list, print each change", 'w'),
      bool_flag("watch-only", "Print each change, without the list"),
      bool_flag("output-watch-events", "Mark each change ADDED, MODIFIED or DELETED")};
}

}  // namespace

Command get_command() {
  return {
      .name = "get",
      .arguments = "KIND[,KIND...] [NAME...] | KIND/NAME...",
      .min_arguments = 1,
      .max_arguments = k_any_number,
      .summary = "Show the member clusters, or objects on the control plane and in members",
      .description =
          "Prints the servers' own columns, with karmadactl's CLUSTER and ADOPTION. All members "
          "are "
          "asked at once, through the cluster proxy as you, or with their stored credentials if "
          "the control plane has no proxy. A member that fails is named on stderr, the others' "
          "rows are printed, and the exit code is 1.\n\n"
          "For clusters, the last column is STATUS, which is ok, or a list of any of these: "
          "deleting, cordoned, tainted, and the reason why the cluster is not Ready.",
      .examples =
          {{"List the members", "get clusters"},
           {"Show a Deployment's template and its copies", "get deploy/web -n shop -s all"},
           {"Find the Pods that are not running, in every member",
            "get pods -A -s members --field-selector status.phase!=Running"},
           {"Watch the Pods of two members", "get pods -s members -C edge-1,edge-2 --watch"},
           {"Watch one member, with its endpoint and zones", "get cluster edge-1 -o wide --watch"},
           {"Print the names of the pull members",
            R"(get clusters -o jsonpath='{.items[?(@.spec.syncMode=="Pull")].metadata.name}')"}},
      .flags = flags(),
      .complete = kinds_and_names_in_scope,
      .run = run_get};
}

}  // namespace commands
