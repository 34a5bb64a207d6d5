#include "core/membership/agent_route.hpp"

#include "core/api/kinds.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "kubeio/http/url.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace core {
namespace {

/// Whether the address can mean the control plane on another cluster. A loopback address and a
/// Service's name cannot, and neither can a proxy's path, since a proxy drops client certificates.
bool is_for_members(const std::string& server) {
  const auto url = kubeio::remote::parse_url(server);
  if (!url || url->scheme != "https" || !url->path.empty()) {
    return false;
  }
  const std::string& host = url->host;
  return host != "localhost" && host != "[::1]" && host != "0.0.0.0" && !host.starts_with("127.") &&
         !host.ends_with(".svc") && !host.ends_with(".svc.cluster.local");
}

}  // namespace

std::optional<Connection> choose_agent_route(View& view, Plan& plan, const Connection& caller,
                                             const std::string& endpoint) {
  const auto info = view.get(k_control_plane, {kinds::k_config_map, "kube-public", "cluster-info"},
                             ReadMode::once);
  if (info.is_unknown()) {
    plan.require(info.unknown());
    return std::nullopt;
  }
  const Connection published =
      kubeio::parse_stored_kubeconfig(info.is_present() ? info->text("data.kubeconfig") : "")
          .value_or(kubeio::KubeContext())
          .connection;
  // A server with another CA than the control plane's is a proxy that ends TLS.
  const bool is_direct =
      published.ca.empty() || caller.insecure || trust_same_ca(caller, published);
  Connection route{.server = caller.server,
                   .ca = caller.insecure ? published.ca : caller.ca,
                   .tls_server_name = caller.tls_server_name};
  if (!endpoint.empty() && endpoint != caller.server) {
    route = {.server = endpoint, .ca = is_direct && !route.ca.empty() ? route.ca : published.ca};
  } else if (endpoint.empty() && (!is_direct || !is_for_members(caller.server)) &&
             is_for_members(published.server)) {
    route = {.server = published.server, .ca = published.ca};
  }
  if (!route.server.starts_with("https://") || (caller.insecure && route.ca.empty())) {
    plan.failures.push_back(
        {.kind = ErrorKind::usage,
         .cluster = k_control_plane.cluster,
         .cause = "neither its kubeconfig nor its cluster-info has an https address and a CA for "
                  "the agent",
         .next = "use a kubeconfig with an https server and its certificate-authority"});
    return std::nullopt;
  }
  if (endpoint.empty() && !is_for_members(route.server)) {
    plan.notes.push_back(
        {Note::Kind::warning, k_control_plane.cluster, "",
         "the agent will connect to " + route.server + ", which another cluster may not reach",
         "to use another address, give --control-plane-endpoint, or agent.controlPlaneEndpoint in "
         "a fleet file"});
  }
  return route;
}

}  // namespace core
