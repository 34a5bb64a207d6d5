#include <algorithm>

#include <fmt/core.h>

#include "commands/printers/cluster_getter.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/selector.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

using Names = std::vector<std::string>;
using Type = Flag::Type;

bool means_clusters(const std::string& word) {
  const std::string type = kubeio::lower_case(word);
  const auto dot = std::min(type.find('.'), type.size());
  return kubeio::contains({"cluster", "clusters"}, type.substr(0, dot)) &&
         kubeio::contains({"", ".cluster.karmada.io", ".v1alpha1.cluster.karmada.io"},
                          type.substr(dot));
}

/// Reads the Cluster names from `clusters a b` or from `cluster/a cluster/b`.
Result<Names> names_given(const Arguments& args) {
  const Names& words = args.positional;
  const bool qualified = words.front().find('/') != std::string::npos;
  Names names;
  for (const auto& word : words) {
    const bool has_type = qualified || &word == words.data();
    const auto slash = word.find('/');
    if (qualified != (slash != std::string::npos)) {
      return fail_usage("the forms \"clusters NAME\" and \"cluster/NAME\" cannot be mixed",
                        "use one of them");
    }
    if (has_type && !means_clusters(word.substr(0, slash))) {
      return fail_usage(
          fmt::format("get shows only clusters, not \"{}\"", word.substr(0, slash)),
          "use kubectl for other kinds, or: " + core::hints::musterctl({"get", "clusters"}));
    }
    if (qualified || !has_type) {
      names.push_back(word.substr(slash + 1));
      if (auto valid = kubeio::check_dns_label("the cluster name", names.back()); !valid) {
        return fail(valid.error());
      }
    }
  }
  return names;
}

bool is_watch(const Arguments& args) {
  return args.flag("watch") || args.flag("watch-only");
}

Result<> check_flags(const Arguments& args, const Names& names) {
  if (args.text("operation-scope") == "members") {
    return fail_usage("clusters are objects of the control plane, not of members",
                      "leave out --operation-scope");
  }
  if (args.flag("output-watch-events") && !is_watch(args)) {
    return fail_usage("--output-watch-events needs a watch", "add --watch or --watch-only");
  }
  if (!names.empty() && !args.text("labels").empty()) {
    return fail_usage("names and a label selector cannot be combined", "leave out one of them");
  }
  if (const auto selector = kubeio::parse_selector(args.text("labels")); !selector) {
    return fail_usage(selector.error().cause, "use, for example, -l 'tier=edge,zone in (a,b)'");
  }
  return {};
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

Result<Report> run_get(Context& context) {
  const Arguments& args = context.args;
  const auto names = names_given(args);
  if (!names) {
    return fail(names.error());
  }
  auto printer =
      check_flags(args, *names).and_then([&] { return ClusterPrinter::make(print_options(args)); });
  const auto control_plane = printer ? load_control_plane(context) : fail(printer.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  kubeio::Connection connection = control_plane->connection;
  connection.keeps_field_sets = args.flag("show-managed-fields");
  const auto api = context.connect(connection);
  const GetRequest request{.names = *names,
                           .label_selector = args.text("labels"),
                           .ignore_not_found = args.flag("ignore-not-found"),
                           .watch = is_watch(args),
                           .watch_only = args.flag("watch-only")};
  return Report{.outcome = {.errors = get_clusters(context, *api, *printer, request)}};
}

std::vector<Flag> flags() {
  return {
      karmada_context_flag(),
      {.name = "output",
       .help = "wide, name, json, yaml, kyaml, jsonpath=TEMPLATE, jsonpath-as-json=TEMPLATE, "
               "jsonpath-file=FILE, custom-columns=HEADING:PATH,... or custom-columns-file=FILE",
       .value_name = "FORMAT",
       .shorthand = 'o',
       .complete = one_of({"wide", "name", "json", "yaml", "kyaml"})},
      {.name = "labels",
       .help = "Show only the clusters whose labels match",
       .value_name = "SELECTOR",
       .shorthand = 'l'},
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
      bool_flag("ignore-not-found", "Print nothing and succeed if there is no such cluster"),
      bool_flag("show-labels", "Add a column with all the labels"),
      bool_flag("show-kind", "Put the kind in front of each name"),
      bool_flag("show-managed-fields", "Keep managedFields in JSON and YAML"),
      bool_flag("watch", "After the list, print each change", 'w'),
      bool_flag("watch-only", "Print each change, without the list"),
      bool_flag("output-watch-events", "Mark each change ADDED, MODIFIED or DELETED"),
      // karmadactl has these flags for other kinds. They do not filter Clusters.
      {.name = "namespace", .shorthand = 'n', .hidden = true},
      {.name = "all-namespaces", .type = Type::boolean, .shorthand = 'A', .hidden = true},
      {.name = "clusters", .type = Type::list, .shorthand = 'C', .hidden = true},
      {.name = "operation-scope",
       .default_value = "karmada",
       .shorthand = 's',
       .choices = {"karmada", "members", "all"},
       .hidden = true}};
}

}  // namespace

Command get_command() {
  return {
      .name = "get",
      .arguments = "clusters [NAME...]",
      .min_arguments = 1,
      .max_arguments = k_any_number,
      .summary = "Show the member clusters",
      .description =
          "Prints the same columns as karmadactl, followed by STATUS. STATUS is ok, or a list of "
          "any of these: deleting, cordoned, tainted, and the reason why the cluster is not Ready.",
      .examples =
          {{"List the members", "get clusters"},
           {"Watch one member, with its endpoint and zones", "get cluster edge-1 -o wide --watch"},
           {"Print the names of the pull members",
            R"(get clusters -o jsonpath='{.items[?(@.spec.syncMode=="Pull")].metadata.name}')"}},
      .flags = flags(),
      .complete = kind_and_member_names("clusters"),
      .run = run_get};
}

}  // namespace commands
