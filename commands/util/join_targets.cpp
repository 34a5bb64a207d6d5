#include "commands/util/join_targets.hpp"

#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "commands/util/agent_fields.hpp"
#include "commands/util/attach_options.hpp"
#include "commands/util/fleet_file.hpp"
#include "commands/util/invitation_folder.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/loader.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/pki/pki.hpp"

namespace commands {
namespace {

/// Sets how the control plane connects to the member. It uses the server, proxy and TLS settings of
/// `ours`, the connection from the member's kubeconfig, unless a flag or `api_endpoint` overrides
/// them.
Result<> read_connection_settings(const Arguments& args, const std::string& api_endpoint,
                                  const kubeio::Connection& ours,
                                  core::ClusterRegisterOptions& cluster_options) {
  const auto& ca_file = args.text("cluster-ca-file");
  cluster_options.api_endpoint = api_endpoint.empty() ? ours.server : api_endpoint;
  cluster_options.tls_server_name = api_endpoint.empty() ? ours.tls_server_name : "";
  cluster_options.proxy_url =
      args.given("cluster-proxy-url") ? args.text("cluster-proxy-url") : ours.proxy_url;
  cluster_options.insecure = ours.insecure && ca_file.empty();
  cluster_options.extra_ca = ours.ca;
  cluster_options.uses_same_connection =
      cluster_options.api_endpoint == ours.server && cluster_options.proxy_url == ours.proxy_url;
  cluster_options.replaces_connection =
      !api_endpoint.empty() || !ca_file.empty() || args.given("cluster-proxy-url");
  if (ca_file.empty()) {
    return {};
  }
  const auto ca = kubeio::read_file(ca_file);
  if (!ca) {
    return fail(ca.error());
  }
  const auto certificates = kubeio::parse_certificates(*ca);
  if (!certificates) {
    return fail({.kind = ErrorKind::usage,
                 .object = ca_file,
                 .cause = certificates.error().cause,
                 .next = "give --cluster-ca-file the member's CA certificate, as PEM"});
  }
  for (const auto& certificate : *certificates) {  // Leaves out any private key in the file.
    cluster_options.ca += certificate.pem;
  }
  return {};
}

/// Adds the field's file and line to the error, if the entry comes from a fleet file.
Error at_field(const FleetEntry& entry, const std::string& field, Error error) {
  if (!entry.position.empty()) {
    const auto own = entry.field_positions.find(field);
    error.cause = error.object.empty() ? error.cause : error.object + ": " + error.cause;
    error.object = own == entry.field_positions.end() ? entry.position : own->second;
  }
  return error;
}

/// Combines the flags, which apply to every member, with the entry's fields, which take precedence.
JoinTarget join_target_for(const Context& context, const FleetEntry& entry,
                           const Result<kubeio::KubeContext>& member) {
  const Arguments& args = context.args;
  JoinTarget target{read_register_options(
      args, entry.name, entry.is_pull ? core::SyncMode::pull : core::SyncMode::push)};
  core::ClusterRegisterOptions& cluster_options = target.cluster_options;
  auto read = read_label_flag(args, cluster_options.labels);
  for (const auto& [key, value] : entry.labels) {
    cluster_options.labels[key] = value;
  }
  cluster_options.provider = entry.provider.empty() ? cluster_options.provider : entry.provider;
  cluster_options.region = entry.region.empty() ? cluster_options.region : entry.region;
  cluster_options.zones = entry.zones.empty() ? cluster_options.zones : entry.zones;
  if (read && member) {
    set_member_for_hints(context, entry.name, *member);
    target.connection = member->connection;
    if (entry.is_pull) {
      cluster_options.api_endpoint =
          entry.api_endpoint.empty() ? member->connection.server : entry.api_endpoint;
      cluster_options.proxy_url = args.text("cluster-proxy-url");
    } else {
      read =
          read_connection_settings(args, entry.api_endpoint, member->connection, cluster_options);
    }
  }
  for (core::FieldError& found : core::validate_fields(cluster_options)) {
    target.errors.push_back(at_field(entry, found.field, std::move(found.error)));
  }
  if (target.errors.empty() && !member) {
    const bool is_context =
        member.error().reason == kubeio::k_no_such_context && !entry.context.empty();
    target.errors.push_back(at_field(entry, is_context ? "context" : "kubeconfig", member.error()));
  } else if (target.errors.empty() && !read) {
    target.errors.push_back(at_field(entry, "", read.error()));
  }
  return target;
}

/// Loads the kubeconfig context of a fleet file's entry. If the entry names no context, the context
/// with the member's name is used. If that is missing from the entry's own kubeconfig, the current
/// context is used. The shared kubeconfig has no such default.
Result<kubeio::KubeContext> load_entry(kubeio::KubeconfigLoader& loader, const Arguments& args,
                                       const FleetEntry& entry) {
  const bool has_own = !entry.kubeconfig.empty();
  const std::string file = has_own ? entry.kubeconfig : args.text("cluster-kubeconfig");
  auto loaded = loader.load({file, entry.context.empty() ? entry.name : entry.context});
  if (!loaded && has_own && entry.context.empty() &&
      loaded.error().reason == kubeio::k_no_such_context) {
    return loader.load({file});
  }
  return loaded;
}

/// The folder that a pull member is invited into, or empty if the member is reached directly.
std::string invitation_folder_of(const Arguments& args, const FleetEntry& entry) {
  const std::string& shared = args.text("output-dir");
  if (!entry.is_pull || !entry.output_dir.empty() || shared.empty() || !entry.kubeconfig.empty() ||
      !entry.context.empty()) {
    return entry.output_dir;
  }
  return std::filesystem::path(shared) / entry.name;
}

/// Reads a pull member's agent. The file is the whole truth about the provider, region and zones.
void read_pull_member(const Arguments& args, const FleetEntry& entry, JoinTarget& target) {
  core::InviteRequest& request = target.pull.emplace();
  const core::ClusterRegisterOptions& options = request.cluster_options = target.cluster_options;
  for (core::FieldError& found : read_agent_fields(entry.agent, request)) {
    target.errors.push_back(at_field(entry, found.field, std::move(found.error)));
  }
  if (const kubeio::Json& image = kubeio::at(entry.agent, "kubectlImage"); image.is_string()) {
    request.kubectl_image = image.text();
  }
  core::AgentChanges& changes = request.changes;
  const auto if_set = [](bool is_set, const std::string& value) {
    return is_set ? std::optional(value) : std::nullopt;
  };
  changes.cluster_namespace = if_set(args.given("cluster-namespace"), options.ns);
  changes.api_endpoint = if_set(!entry.api_endpoint.empty(), entry.api_endpoint);
  changes.proxy_url = if_set(args.given("cluster-proxy-url"), options.proxy_url);
  changes.provider = options.provider;
  changes.region = options.region;
  changes.zones = options.zones;
  if (const auto fits =
          target.errors.empty() ? all_ok(core::new_agent_deployment(request)) : Result<>();
      !fits) {
    target.errors.push_back(at_field(entry, "agent.patchFile", fits.error()));
  }
  if (!target.folder.empty() && target.errors.empty()) {
    if (const auto earlier = read_invitation_folder(target.folder, entry.name)) {
      request.earlier = *earlier;
    } else {
      target.errors.push_back(at_field(entry, "outputDir", earlier.error()));
    }
  }
}

}  // namespace

JoinTarget named_join_target(const Context& context) {
  const std::string& name = context.args.positional.front();
  return join_target_for(context,
                         {.name = name, .api_endpoint = context.args.text("cluster-api-endpoint")},
                         load_member(context, name));
}

std::vector<JoinTarget> join_targets_in_file(const Context& context) {
  const std::string& file = context.args.text("filename");
  const auto text = kubeio::read_file(file == "-" ? "/dev/stdin" : file);
  if (!text) {
    return {{.errors = {text.error()}}};
  }
  const auto entries = parse_fleet_file(*text, file);
  if (!entries) {
    return {{.errors = entries.error()}};
  }
  kubeio::KubeconfigLoader loader(context.environment);
  std::vector<JoinTarget> targets;
  std::map<std::string, std::string> names_by_folder;
  for (const FleetEntry& entry : *entries) {
    const std::string folder = invitation_folder_of(context.args, entry);
    auto member = folder.empty() ? load_entry(loader, context.args, entry) : kubeio::KubeContext();
    if (!member && entry.is_pull && entry.kubeconfig.empty() && entry.context.empty()) {
      member.error().next =
          "give this member a kubeconfig; or, to invite it, give it an outputDir or add "
          "--output-dir";
    }
    JoinTarget& target = targets.emplace_back(join_target_for(context, entry, member));
    target.cluster_options.is_declared = true;
    target.folder = folder;
    if (entry.is_pull) {
      read_pull_member(context.args, entry, target);
    }
    const auto [first, is_new] = names_by_folder.emplace(
        (std::filesystem::path(folder) / "").lexically_normal(), entry.name);
    if (!is_new && !folder.empty()) {
      target.errors.push_back(
          at_field(entry, "outputDir", usage_error("that folder is also " + first->second + "'s")));
    }
  }
  return targets;
}

Result<std::vector<JoinTarget>> join_targets_in_kubeconfig(const Context& context) {
  const std::string& file = context.args.text("cluster-kubeconfig");
  kubeio::KubeconfigLoader loader(context.environment);
  const auto contexts = loader.contexts(file);
  if (!contexts) {
    return fail(contexts.error());
  }
  std::map<std::string, std::vector<std::string>> contexts_by_name;
  for (const std::string& name : *contexts) {
    contexts_by_name[cluster_name_for(name)].push_back(name);
  }
  std::vector<JoinTarget> targets;
  for (const std::string& own : *contexts) {
    const std::string name = cluster_name_for(own);
    const auto& same_name = contexts_by_name[name];
    JoinTarget& target =
        targets.emplace_back(join_target_for(context, {.name = name}, loader.load({file, own})));
    if (name.empty() || (name != own && same_name.size() > 1)) {
      target.cluster_options.name = own;
      const std::string unnamed = "context " + own;
      context.console.hints().set_kubeconfig(
          unnamed, {.file = file, .context = own, .is_default_file = file.empty()});
      target.errors = {
          usage_error(name.empty() ? "no valid cluster name can be derived from this context's name"
                                   : fmt::format("the contexts {} would all be named {}",
                                                 kubeio::first_few(same_name), name),
                      "name it yourself: " + core::hints::join_as(unnamed, "NAME"))};
    }
    for (Error& error : target.errors) {
      error.cluster = target.cluster_options.name;
    }
  }
  return targets;
}

std::string cluster_name_for(const std::string& context_name) {
  // An EKS context is named by its ARN, which is too long. The cluster's name is the last part.
  const std::size_t start = context_name.starts_with("arn:") ? context_name.rfind('/') + 1 : 0;
  std::string name;
  for (const char letter : kubeio::lower_case(context_name.substr(start))) {
    if (static_cast<unsigned char>(letter) > 127) {
      return "";  // Dropping a non-ASCII letter would turn the name into a different one.
    }
    const bool is_valid = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (is_valid || (!name.empty() && (letter == '-' || name.back() != '-'))) {
      name += is_valid ? letter : '-';
    }
  }
  name.erase(name.find_last_not_of('-') + 1);
  return name.size() > core::k_max_cluster_name ? "" : name;
}

}  // namespace commands
