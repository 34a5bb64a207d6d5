#include <map>
#include <optional>

#include <fmt/core.h>

#include "commands/printers/cluster_printer.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/selector.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

using Clusters = ClusterPrinter::Clusters;
using Names = std::vector<std::string>;
using Type = Flag::Type;
using core::kinds::k_cluster;
using kubeio::Object;

bool means_clusters(const std::string& word) {
  const std::string type = kubeio::lower_case(word);
  const auto dot = std::min(type.find('.'), type.size());
  return kubeio::contains({"cluster", "clusters"}, type.substr(0, dot)) &&
         kubeio::contains({"", ".cluster.karmada.io", ".v1alpha1.cluster.karmada.io"},
                          type.substr(dot));
}

/// Reads the Cluster names from `clusters a b` or from `cluster/a cluster/b`.
Result<Names> names_given(const Context& context) {
  const Names& words = context.args.positional;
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

/// Reads, prints and optionally watches the Clusters, after the arguments have been validated.
class Getter {
 public:
  Getter(Context& context, kubeio::Api& api, ClusterPrinter& printer, Names names)
      : m_context(context), m_api(api), m_printer(printer), m_names(std::move(names)) {}

  std::vector<Error> run() {
    const Clusters clusters = m_names.empty() ? read_all() : read_named();
    if (!m_errors.empty() && (clusters.empty() || is_watch(m_context.args))) {
      return m_errors;
    }
    if (is_watch(m_context.args)) {
      watch(clusters);
    } else if (m_names.size() == 1) {
      print(m_printer.each(clusters, m_api.server_time()));
    } else if (!clusters.empty() || !m_context.args.flag("ignore-not-found")) {
      print(m_printer.list(clusters, m_api.server_time()));
      if (clusters.empty() && m_printer.is_table()) {
        m_context.console.say("No resources found");
      }
    }
    return m_errors;
  }

 private:
  [[nodiscard]] kubeio::Query query() const {
    return {.type = k_cluster,
            .name = m_names.size() == 1 ? m_names.front() : "",
            .label_selector = m_context.args.text("labels")};
  }

  void add_server_error(Error error) {
    if (error.reason == kubeio::k_no_such_api) {
      error = {.cause = "this is not a Karmada control plane: it does not serve cluster.karmada.io",
               .next = "check --kubeconfig and --karmada-context"};
    }
    error.cluster = error.kind == ErrorKind::interrupted ? "" : core::k_control_plane.cluster;
    m_errors.push_back(std::move(error));
  }

  Clusters read_all() {
    auto clusters = kubeio::await<Clusters>(m_context.loop,
                                            [&](auto reply) { return m_api.list(query(), reply); });
    if (!clusters) {
      add_server_error(clusters.error());
    }
    return clusters.value_or(Clusters{});
  }

  /// Gets each Cluster by name, because RBAC may allow `get` and forbid `list`.
  Clusters read_named() {
    Clusters clusters;
    for (const auto& name : m_names) {
      const kubeio::ObjectRef ref{k_cluster, "", name};
      const auto cluster = kubeio::await<std::optional<Object>>(
          m_context.loop, [&](auto reply) { return m_api.get(ref, reply); });
      if (!cluster) {
        add_server_error(cluster.error());
        break;
      }
      if (const auto& found = *cluster) {
        clusters.push_back(*found);
      } else if (!m_context.args.flag("ignore-not-found")) {
        add_server_error({.object = describe(ref),
                          .cause = "not found",
                          .next = core::hints::musterctl({"get", "clusters"})});
      }
    }
    return clusters;
  }

  void print(const Result<std::string>& text) {
    if (text) {
      m_context.console.print(*text);
    } else {
      m_errors.push_back(text.error());
    }
  }

  void watch(const Clusters& first) {
    for (const auto& cluster : first) {
      m_known.emplace(cluster.name(), cluster);
    }
    if (!m_context.args.flag("watch-only")) {
      print(m_printer.each(first, m_api.server_time(), "ADDED"));
    }
    const auto watch_handle = m_api.list_and_watch(
        query(),
        {.on_list = [this](const Clusters& clusters) { on_relist(clusters); },
         .on_change = [this](const Object& cluster, bool deleted) { changed(cluster, deleted); },
         .on_error = [this](const Error& error) { on_watch_error(error); }});
    if (!m_context.loop.run_until(
            [&] { return !m_errors.empty() || m_context.console.is_closed(); })) {
      m_errors.push_back({.kind = ErrorKind::interrupted, .cause = "interrupted"});
    }
  }

  /// After a relist, prints the changes that the watch missed as ordinary watch events.
  void on_relist(const Clusters& clusters) {
    m_disconnected = false;
    auto gone = m_known;
    for (const auto& cluster : clusters) {
      gone.erase(cluster.name());
      changed(cluster, false);
    }
    for (const auto& entry : gone) {
      changed(entry.second, true);
    }
  }

  void changed(const Object& cluster, bool deleted) {
    if (!m_names.empty() && !kubeio::contains(m_names, cluster.name())) {
      return;
    }
    const auto known = m_known.find(cluster.name());
    const bool is_new = known == m_known.end();
    if (deleted) {
      m_known.erase(cluster.name());
    } else if (is_new || known->second.meta().resource_version != cluster.meta().resource_version) {
      m_known.insert_or_assign(cluster.name(), cluster);
    } else {
      return;
    }
    const char* change = is_new ? "ADDED" : "MODIFIED";
    print(m_printer.each({cluster}, m_api.server_time(), deleted ? "DELETED" : change));
  }

  void on_watch_error(const Error& error) {
    if (!kubeio::is_transient(error)) {
      add_server_error(error);
    } else if (!m_disconnected) {
      m_context.console.say("warning: the watch was disconnected, and will resume: " + error.cause);
    }
    m_disconnected = true;
  }

  Context& m_context;
  kubeio::Api& m_api;
  ClusterPrinter& m_printer;
  Names m_names;
  std::map<std::string, Object> m_known;
  bool m_disconnected = false;
  std::vector<Error> m_errors;
};

Result<Report> run_get(Context& context) {
  const auto names = names_given(context);
  if (!names) {
    return fail(names.error());
  }
  auto printer = check_flags(context.args, *names).and_then([&] {
    return ClusterPrinter::make(print_options(context.args));
  });
  if (!printer) {
    return fail(printer.error());
  }
  const auto control_plane = load_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  kubeio::Connection connection = control_plane->connection;
  connection.keeps_field_sets = context.args.flag("show-managed-fields");
  const auto api = context.connect(connection);
  return Report{.outcome = {.errors = Getter(context, *api, *printer, *names).run()}};
}

Flag switch_flag(std::string name, std::string help, char shorthand = '\0') {
  return {.name = std::move(name),
          .type = Type::boolean,
          .help = std::move(help),
          .shorthand = shorthand};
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
      switch_flag("no-headers", "Leave out a table's header"),
      switch_flag("ignore-not-found", "Print nothing and succeed if there is no such cluster"),
      switch_flag("show-labels", "Add a column with all the labels"),
      switch_flag("show-kind", "Put the kind in front of each name"),
      switch_flag("show-managed-fields", "Keep managedFields in JSON and YAML"),
      switch_flag("watch", "After the list, print each change", 'w'),
      switch_flag("watch-only", "Print each change, without the list"),
      switch_flag("output-watch-events", "Mark each change ADDED, MODIFIED or DELETED"),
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
