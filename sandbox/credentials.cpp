#include "sandbox/credentials.hpp"

#include <unistd.h>

#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/pki/pki.hpp"

namespace sandbox {
namespace {

constexpr Duration k_certificate_lifetime = 24h * 3650;

Result<> save(const std::string& stem, const Result<kubeio::KeyPair>& pair) {
  if (!pair) {
    return fail(pair.error());
  }
  return kubeio::write_private_file(stem + ".key", pair->key.reveal()).and_then([&] {
    return kubeio::write_private_file(stem + ".crt", pair->pem);
  });
}

Result<> ensure_keys(const Folder& folder, const std::string& name) {
  const std::string stem = folder.pki(name);
  // The CA certificate is written last, so if it exists, all other files do too.
  if (access((stem + "-ca.crt").c_str(), F_OK) == 0) {
    return {};
  }
  const auto authority = kubeio::make_ca({.common_name = name + "-ca"}, k_certificate_lifetime);
  if (!authority) {
    return fail(authority.error());
  }
  std::vector<std::pair<const char*, Result<kubeio::KeyPair>>> pairs = {
      {"-server", kubeio::issue_certificate(*authority, {.common_name = name},
                                            {"127.0.0.1", "localhost"}, k_certificate_lifetime)},
      {"-admin", kubeio::issue_certificate(*authority, {"system:admin", {"system:masters"}}, {},
                                           k_certificate_lifetime)}};
  if (name != "etcd") {
    pairs.emplace_back("-tokens",
                       kubeio::make_ca({.common_name = name + "-tokens"}, k_certificate_lifetime));
  }
  pairs.emplace_back("-ca", authority);
  for (const auto& [suffix, pair] : pairs) {
    if (auto saved = save(stem + suffix, pair); !saved) {
      return saved;
    }
  }
  return {};
}

Result<> ensure_kubeconfig(const Folder& folder, const Cluster& cluster) {
  const std::string path = folder.kubeconfig(cluster.name);
  if (access(path.c_str(), F_OK) == 0) {
    return {};
  }
  const auto connection = admin_connection(folder, cluster.name, cluster.port);
  if (!connection) {
    return fail(connection.error());
  }
  const kubeio::KubeContext context{
      .name = cluster.name, .cluster_name = cluster.name, .connection = *connection};
  return kubeio::write_private_file(path, kubeio::write_kubeconfig(context, cluster.name).reveal());
}

}  // namespace

Result<> ensure_credentials(const Folder& folder, const SandboxConfig& config) {
  Result<> done = ensure_keys(folder, "etcd");
  for (const auto& cluster : config.clusters) {
    done = done ? ensure_keys(folder, cluster.name) : done;
    done = done ? ensure_kubeconfig(folder, cluster) : done;
  }
  return done;
}

Result<kubeio::Connection> admin_connection(const Folder& folder, const std::string& name,
                                            int port) {
  const auto ca = kubeio::read_file(folder.pki(name + "-ca.crt"));
  const auto certificate = kubeio::read_file(folder.pki(name + "-admin.crt"));
  const auto key = kubeio::read_file(folder.pki(name + "-admin.key"));
  for (const auto* file : {&ca, &certificate, &key}) {
    if (!*file) {
      return fail(file->error());
    }
  }
  return kubeio::Connection{.server = loopback_url(port),
                            .ca = *ca,
                            .client_certificate = *certificate,
                            .client_key = kubeio::Sensitive(*key)};
}

}  // namespace sandbox
