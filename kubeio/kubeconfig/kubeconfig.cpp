#include "kubeio/kubeconfig/kubeconfig.hpp"

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/file.hpp"
#include "kubeio/kubeconfig/loader.hpp"
#include "kubeio/kubeconfig/resolve.hpp"
#include "kubeio/os/files.hpp"

// Finds and merges the kubeconfig files, and selects a cluster and a user from them.
namespace kubeio {
namespace {

using kubeconfig::Cluster;
using kubeconfig::Config;
using kubeconfig::User;

/// A context with the cluster and user that it refers to.
struct Choice {
  KubeContext context;
  Cluster cluster;
  User user;
};

template <class Entry>
std::string names_in(const std::map<std::string, Entry>& entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& [name, entry] : entries) {
    names.push_back(shell_word(name));
  }
  constexpr std::size_t k_most_listed = 30;
  return names.size() > k_most_listed ? first_few(names) : join(names, ", ");
}

std::vector<std::string> paths_to_try(const KubeconfigSource& source,
                                      const StringMap& environment) {
  if (!source.file.empty()) {
    return {source.file};
  }
  std::vector<std::string> paths;
  const auto list = variable(environment, "KUBECONFIG");
  for (const auto& path : split(list, ':')) {
    if (!path.empty() && !contains(paths, path)) {
      paths.push_back(path);
    }
  }
  if (const auto home = variable(environment, "HOME"); list.empty() && !home.empty()) {
    paths.push_back(home + "/.kube/config");
  }
  return paths;
}

/// As in kubectl, the first file that sets a value or defines a name wins. Entries with the same
/// name are not merged field by field.
void merge(Config& merged, Config later) {
  if (merged.current_context.empty()) {
    merged.current_context = later.current_context;
    merged.origin = later.origin;
  }
  merged.clusters.merge(later.clusters);
  merged.users.merge(later.users);
  merged.contexts.merge(later.contexts);
}

struct Files {
  std::vector<std::string> tried;
  std::vector<std::string> found;
  Config merged;
};

Result<Files> read_files(const KubeconfigSource& source, const StringMap& environment) {
  Files files{.tried = paths_to_try(source, environment)};
  for (const auto& path : files.tried) {
    auto text = read_file(path);
    if (!text) {
      const bool is_missing = text.error().reason == k_no_such_file;
      if (is_missing && source.file.empty()) {
        continue;
      }
      if (is_missing && path.find(':') != std::string::npos) {
        text.error().next = "name a single kubeconfig file: only KUBECONFIG takes a list";
      } else if (is_missing) {
        text.error().next = "check the path of the kubeconfig";
      }
      return fail(text.error());
    }
    auto config = kubeconfig::decode(*text, path);
    if (!config) {
      return fail(config.error());
    }
    files.found.push_back(path);
    merge(files.merged, std::move(*config));
  }
  return files;
}

Error no_kubeconfig(const Files& files) {
  return usage_error(files.tried.empty()
                         ? "no kubeconfig was given, and neither KUBECONFIG nor HOME names one"
                         : "no kubeconfig was found at " + join(files.tried, " or "),
                     "pass --kubeconfig FILE, or set KUBECONFIG");
}

/// Returns the error for a missing context. `asked` is the context that the caller named, and is
/// empty if the caller wanted the current context.
Error no_context(const Config& config, const std::string& asked, const std::string& files) {
  const bool has_contexts = !config.contexts.empty();
  Error error{.kind = ErrorKind::usage,
              .object = files,
              .next = has_contexts ? "choose one of its contexts: " + names_in(config.contexts)
                                   : kubeconfig::k_not_a_kubeconfig};
  if (!asked.empty()) {
    error.cause = fmt::format(R"(it has no context "{}")", asked);
    error.reason = k_no_such_context;
  } else if (!config.current_context.empty()) {
    error = config.origin.error(
        "current-context",
        fmt::format(R"(its current-context "{}" is not defined)", config.current_context),
        error.next);
    error.reason = k_no_such_context;
  } else {
    error.cause = has_contexts ? "it has no current-context" : "it defines no context";
  }
  return error;
}

/// `default_server` is used if the kubeconfig does not give a server.
Result<Choice> choose(const Config& config, const std::string& asked, const std::string& files,
                      const std::string& default_server) {
  const auto& name = asked.empty() ? config.current_context : asked;
  const auto found = config.contexts.find(name);
  if (found == config.contexts.end()) {
    return fail(no_context(config, asked, files));
  }
  const auto& context = found->second;
  Choice choice{.context = {.name = name, .cluster_name = context.cluster, .ns = context.ns},
                .cluster = {.origin = context.origin}};
  if (const auto cluster = config.clusters.find(context.cluster);
      cluster != config.clusters.end()) {
    choice.cluster = cluster->second;
  } else if (default_server.empty()) {
    return fail(context.origin.error(
        "cluster", fmt::format(R"(its cluster "{}" is not defined)", context.cluster),
        config.clusters.empty() ? "add that cluster to the kubeconfig"
                                : "add it, or name one that is: " + names_in(config.clusters)));
  }
  if (choice.cluster.server.empty()) {
    choice.cluster.server = default_server;
  }
  // As in kubectl, a user that is not defined is anonymous.
  if (const auto user = config.users.find(context.user); user != config.users.end()) {
    choice.user = user->second;
    choice.user.name = context.user;
  }
  return choice;
}

/// Returns the in-cluster configuration. Returns nullopt outside a Pod, and in a Pod that has no
/// ServiceAccount token mounted.
std::optional<Choice> in_cluster_config(const std::string& directory,
                                        const StringMap& environment) {
  const auto host = variable(environment, "KUBERNETES_SERVICE_HOST");
  const auto port = variable(environment, "KUBERNETES_SERVICE_PORT");
  const auto is_mounted = [&](const char* name) {
    const auto content = read_file(directory + name);
    return content || content.error().reason != k_no_such_file;
  };
  if (host.empty() || port.empty() || !is_mounted("/token")) {
    return std::nullopt;
  }
  auto ns = variable(environment, "POD_NAMESPACE");
  if (ns.empty()) {
    ns = std::string(trim(read_file(directory + "/namespace").value_or("")));
  }
  const kubeconfig::Origin origin{.file = directory + "/", .label = "the Pod's ServiceAccount"};
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return Choice{
      .context = {.ns = ns},
      .cluster = {.origin = origin,
                  .server = fmt::format("https://{}:{}", is_ipv6 ? "[" + host + "]" : host, port),
                  .ca = {.field = "certificate-authority",
                         .file = is_mounted("/ca.crt") ? "ca.crt" : ""}},
      .user = {.origin = origin, .token_file = "token"}};
}

Result<Choice> choose_from(const Files& files, const KubeconfigSource& source,
                           const StringMap& environment) {
  const auto master = variable(environment, "KUBERNETES_MASTER");
  if (source.file.empty() && source.context.empty() && files.merged.current_context.empty()) {
    if (auto account = in_cluster_config(source.service_account_directory, environment)) {
      return std::move(*account);
    }
    if (!master.empty()) {
      return Choice{.cluster = {.origin = {.file = "KUBERNETES_MASTER"}, .server = master}};
    }
  }
  if (files.found.empty()) {
    return fail(no_kubeconfig(files));
  }
  return choose(files.merged, source.context, join(files.found, ", "), master);
}

Result<KubeContext> resolve(const Choice& choice) {
  auto connection = kubeconfig::resolve(choice.cluster, choice.user);
  if (!connection) {
    return fail(connection.error());
  }
  KubeContext context = choice.context;
  context.connection = std::move(*connection);
  if (!context.connection.client_certificate.empty()) {
    const auto path_of = [&](const kubeconfig::PemSource& source) {
      return source.file.empty() ? "" : kubeconfig::absolute_path(choice.user.origin, source.file);
    };
    context.certificate_file = path_of(choice.user.certificate);
    context.key_file = path_of(choice.user.key);
  }
  if (context.ns.empty()) {
    context.ns = "default";
  }
  return context;
}

Result<KubeContext> resolve_stored(std::string_view text, const std::string& context) {
  const std::string name = "stored kubeconfig";
  const auto config = kubeconfig::decode(text, name);
  if (!config) {
    return fail(config.error());
  }
  auto choice = choose(*config, context, name, "");
  if (context.empty() && config->contexts.empty() && config->clusters.size() == 1) {
    const auto& [cluster_name, cluster] = *config->clusters.begin();
    choice = Choice{.context = {.cluster_name = cluster_name}, .cluster = cluster};
  }
  if (!choice) {
    return fail(choice.error());
  }
  // The kubeconfig's author must not be able to make this machine call an OIDC issuer either, so
  // the ID token is used as a static token.
  if (User& user = choice->user; user.provider && user.provider->name == "oidc") {
    if (user.token.empty() && user.username.empty()) {
      user.token = user.provider->oidc.tokens.id;
    }
    user.provider.reset();
  }
  if (const auto checked = kubeconfig::check_self_contained(choice->cluster, choice->user);
      !checked) {
    return fail(checked.error());
  }
  return resolve(*choice);
}

}  // namespace

struct KubeconfigLoader::Entry {
  Result<Files> files;
};

const KubeconfigLoader::Entry& KubeconfigLoader::entry_for(const std::string& file) {
  auto& entry = m_entries[file];
  if (!entry) {
    entry = std::make_shared<const Entry>(Entry{read_files({file}, m_environment)});
  }
  return *entry;
}

Result<KubeContext> KubeconfigLoader::load(const KubeconfigSource& source) {
  return entry_for(source.file).files.and_then([&](const Files& files) {
    auto loaded = choose_from(files, source, m_environment).and_then(resolve);
    if (loaded) {
      loaded->file = source.file.empty() && files.found.size() == 1 ? files.found[0] : source.file;
      loaded->is_only_context =
          files.merged.contexts.size() == 1 && files.merged.current_context == loaded->name;
    }
    return loaded;
  });
}

Result<std::vector<std::string>> KubeconfigLoader::contexts(const std::string& file) {
  const auto& files = entry_for(file).files;
  if (!files) {
    return fail(files.error());
  }
  if (files->merged.contexts.empty()) {
    return fail(files->found.empty() ? no_kubeconfig(*files)
                                     : no_context(files->merged, "", join(files->found, ", ")));
  }
  std::vector<std::string> names;
  for (const auto& [name, context] : files->merged.contexts) {
    names.push_back(name);
  }
  return names;
}

Result<KubeContext> load_kubeconfig(const KubeconfigSource& source, const StringMap& environment) {
  return KubeconfigLoader(environment).load(source);
}

Result<KubeContext> parse_stored_kubeconfig(std::string_view text, const std::string& context) {
  auto stored = resolve_stored(text, context);
  if (!stored) {
    // Not a usage error: the user did not supply the text.
    stored.error().kind = ErrorKind::failed;
  }
  return stored;
}

}  // namespace kubeio
