#include "kubeio/http/proxy_subresource.hpp"

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/http/status.hpp"

namespace kubeio::remote {

bool is_proxy_subresource(std::string_view server) {
  return server.ends_with("/proxy");
}

std::optional<Error> not_found_by_proxy(std::string_view body, const std::string& server,
                                        std::string_view path) {
  if (!is_proxy_subresource(server)) {
    return std::nullopt;
  }
  const Json status = parse_json(body).value_or(Json());
  const std::string& resource = text_at(status, "details.kind");
  const std::string& name = text_at(status, "details.name");
  const std::string segments = fmt::format("{}/", path.substr(0, path.find('?')));
  if (!contains({"clusters", "secrets"}, resource) || name.empty() ||
      segments.find(fmt::format("/{}/{}/", resource, name)) != std::string::npos) {
    return std::nullopt;
  }
  Error error = error_of_status(503, status, server);
  error.cause += " on the control plane";
  error.reason = k_unreachable;
  return error;
}

}  // namespace kubeio::remote
