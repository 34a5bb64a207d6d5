#include "core/api/cluster.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::optional<ObjectRef> secret_ref(const Json& ref) {
  if (text_at(ref, "name").empty() || text_at(ref, "namespace").empty()) {
    return std::nullopt;
  }
  return ObjectRef{kinds::k_secret, text_at(ref, "namespace"), text_at(ref, "name")};
}

bool is_uuid(const std::string& text) {
  return text.size() == 36 && std::count(text.begin(), text.end(), '-') == 4 &&
         text.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

}  // namespace

bool Cluster::is_out_of_service() const {
  return std::any_of(taints.begin(), taints.end(), [](const Taint& taint) {
    return taint.key == k_out_of_service_taint && taint.effect == "NoExecute";
  });
}

bool Cluster::has_custom_id(const std::string& uid) const {
  return !id.empty() && !is_uuid(id) && is_uuid(uid) &&
         object.annotation(k_member_uid_annotation).empty();
}

bool Cluster::is_other_than(const std::string& uid) const {
  return !id.empty() && id != uid && !has_custom_id(uid);
}

const std::string& member_id_of(const Object& cluster) {
  const std::string& recorded = cluster.annotation(k_member_uid_annotation);
  return recorded.empty() ? cluster.text("spec.id") : recorded;
}

Cluster read_cluster(const Object& object) {
  const Json& spec = at(object.json(), "spec");
  Cluster cluster{.object = object,
                  .name = object.name(),
                  .id = member_id_of(object),
                  .mode = text_at(spec, "syncMode") == "Pull" ? SyncMode::pull : SyncMode::push,
                  .api_endpoint = text_at(spec, "apiEndpoint"),
                  .secret = secret_ref(at(spec, "secretRef")),
                  .impersonator_secret = secret_ref(at(spec, "impersonatorSecretRef")),
                  .provider = text_at(spec, "provider"),
                  .region = text_at(spec, "region"),
                  .zones = kubeio::texts_at(spec, "zones"),
                  .ready = find_condition(object, "Ready")};
  for (const Json* taint : items_at(spec, "taints")) {
    cluster.taints.push_back({text_at(*taint, "key"), text_at(*taint, "value"),
                              text_at(*taint, "effect"),
                              kubeio::parse_time(text_at(*taint, "timeAdded"))});
  }
  return cluster;
}

ObjectRef execution_namespace_ref(const std::string& cluster) {
  return {kinds::k_namespace, "", execution_namespace(cluster)};
}

const char* mode_name(SyncMode mode) {
  return mode == SyncMode::pull ? "Pull" : "Push";
}

Connection stored_route(const Cluster& cluster, const std::string& ca) {
  const Json& spec = at(cluster.object.json(), "spec");
  const bool insecure = kubeio::flag_at(spec, "insecureSkipTLSVerification");
  return {.server = cluster.api_endpoint,
          .ca = insecure ? "" : ca,
          .insecure = insecure,
          .tls_server_name = cluster.object.annotation(k_tls_server_name_annotation),
          .proxy_url = text_at(spec, "proxyURL"),
          .proxy_headers = kubeio::map_at(spec, "proxyHeader")};
}

Result<Connection> stored_connection(const Cluster& cluster, const Object& secret) {
  const std::string token(kubeio::trim(secret.secret_data("token")));
  if (cluster.api_endpoint.empty()) {
    return fail({.cluster = cluster.name, .cause = "its Cluster has no spec.apiEndpoint"});
  }
  if (token.empty()) {
    return fail({.cluster = cluster.name,
                 .object = describe(secret.ref(kinds::k_secret)),
                 .cause = "it holds no token"});
  }
  Connection connection = stored_route(cluster, secret.secret_data("caBundle"));
  connection.token = kubeio::Sensitive(token);
  return connection;
}

}  // namespace core
