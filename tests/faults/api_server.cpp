#include "tests/faults/api_server.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"
#include "kubeio/pki/openssl.hpp"
#include "tests/faults/rbac.hpp"

namespace faults {
namespace {

constexpr const char* k_admin_token = "the-administrator";
const User k_kubernetes{"kubernetes", {"system:masters"}};

std::vector<ResourceType> built_in_types() {
  return {kinds::k_namespace,
          kinds::k_node,
          kinds::k_pod,
          kinds::k_secret,
          kinds::k_config_map,
          kinds::k_service_account,
          kinds::k_event,
          kinds::k_pvc,
          kinds::k_pv,
          {"v1", "Service", "services", true},
          kinds::k_deployment,
          kinds::k_sts,
          {"apps/v1", "ReplicaSet", "replicasets", true},
          {"apps/v1", "DaemonSet", "daemonsets", true},
          {"batch/v1", "Job", "jobs", true},
          {"batch/v1", "CronJob", "cronjobs", true},
          {"networking.k8s.io/v1", "Ingress", "ingresses", true},
          {"storage.k8s.io/v1", "StorageClass", "storageclasses", false},
          kinds::k_lease,
          kinds::k_csr,
          kinds::k_crd,
          {"apiregistration.k8s.io/v1", "APIService", "apiservices", false},
          kinds::k_role,
          kinds::k_role_binding,
          kinds::k_cluster_role,
          kinds::k_cluster_role_binding};
}

Error not_found(const ObjectRef& ref) {
  return status_error(404, "NotFound", describe(ref) + " not found");
}

Error not_served() {
  return status_error(404, kubeio::k_no_such_api, "the server does not serve this API (404)");
}

Object with_defaults(const User& user, const kubeio::Write& write) {
  Json body = write.body.json();
  if (write.ref.type == kinds::k_csr) {
    body["spec"]["username"] = user.name;
    body["spec"]["groups"] = user.groups;
  } else if (write.ref.type == kinds::k_secret) {
    for (const auto& [key, text] : kubeio::map_at(body, "stringData")) {
      body["data"][key] = kubeio::encode_base64(text);
    }
    body.erase("stringData");
    body.emplace("type", "Opaque");
  }
  return Object(std::move(body));
}

}  // namespace

Error status_error(int status, const std::string& reason, const std::string& cause) {
  return {.cause = cause, .status = status, .reason = reason};
}

ApiServer::ApiServer(kubeio::Loop& the_loop, std::string the_name)
    : loop(the_loop),
      name(std::move(the_name)),
      url("https://" + name + ".invalid:6443"),
      authority(kubeio::make_ca({name}, std::chrono::years(50)).value()),
      store(loop) {
  m_credentials[k_admin_token] = {{"admin", {"system:masters"}}};
  for (const ResourceType& type : built_in_types()) {
    serve(type, true);
  }
  store.put(kinds::k_namespace,
            Object(Json{{"metadata", {{"name", "kube-system"}, {"uid", kubeio::random_uuid()}}}}));
  for (const char* ns : {"default", "kube-public"}) {
    create(kinds::k_namespace, {{"metadata", {{"name", ns}}}});
  }
  create(kinds::k_cluster_role, node_bootstrapper_role());
}

Connection ApiServer::administrator() const {
  return {.server = url, .ca = authority.pem, .token = kubeio::Sensitive(k_admin_token)};
}

void ApiServer::serve(const ResourceType& type, bool is_served) {
  auto& served = store.discovery.resources;
  std::erase_if(served, [&](const auto& resource) { return resource.type == type; });
  if (is_served) {
    // Keeps the resources of one group version next to each other.
    const auto sibling = std::find_if(served.rbegin(), served.rend(), [&](const auto& resource) {
      return resource.type.api_version == type.api_version;
    });
    served.insert(sibling == served.rend() ? served.end() : sibling.base(),
                  {type, {"create", "delete", "get", "list", "patch", "update", "watch"}, true});
  }
}

std::optional<ResourceType> ApiServer::type_of(const std::string& kind) const {
  for (const auto& resource : store.discovery.resources) {
    if (resource.type.kind == kind) {
      return resource.type;
    }
  }
  return std::nullopt;
}

std::optional<User> ApiServer::bootstrap_token_user(const std::string& token) const {
  const auto parsed = kubeio::parse_bootstrap_token(token);
  const auto secret =
      parsed ? store.get({kinds::k_secret, "kube-system", "bootstrap-token-" + parsed->id})
             : std::nullopt;
  if (!secret || secret->secret_data("token-secret") != parsed->secret.reveal()) {
    return std::nullopt;
  }
  return User{"system:bootstrap:" + parsed->id,
              kubeio::split(secret->secret_data("auth-extra-groups"), ',')};
}

Result<User> ApiServer::authenticate(const Connection& connection) const {
  const std::string& credential = connection.client_certificate.empty()
                                      ? connection.token.reveal()
                                      : connection.client_certificate;
  if (credential.empty()) {
    return User{"system:anonymous"};
  }
  const auto still_exists = [this](const auto& bound) {
    const auto object = store.get(bound.first);
    return object && object->uid() == bound.second;
  };
  if (const auto found = m_credentials.find(credential); found != m_credentials.end()) {
    const auto& [user, expires, bound_to] = found->second;
    if (loop.now() < expires && std::all_of(bound_to.begin(), bound_to.end(), still_exists)) {
      return user;
    }
  } else if (auto user = bootstrap_token_user(credential)) {
    return *user;
  }
  return fail(status_error(401, "Unauthorized", url + " refused the credentials"));
}

Result<User> ApiServer::authorize(const Connection& connection,
                                  const kubeio::Access& access) const {
  auto user = authenticate(connection);
  if (!user) {
    return user;
  }
  if (!is_allowed(store, *user, access)) {
    return fail(status_error(
        403, "Forbidden",
        fmt::format("{} cannot {} {}", user->name, access.verb, access.ref.type.plural)));
  }
  const auto& served = store.discovery.resources;
  const bool is_served = std::any_of(served.begin(), served.end(), [&](const auto& resource) {
    return resource.type.plural == access.ref.type.plural &&
           resource.type.api_version == access.ref.type.api_version;
  });
  return is_served ? user : fail(not_served());
}

Result<std::string> ApiServer::fetch(const Connection& connection, const std::string& path) const {
  if (const auto user = authenticate(connection); !user) {
    return fail(user.error());
  }
  if (path == "/readyz" || path == "/healthz") {
    return "ok";
  }
  if (path == "/version") {
    return R"({"gitVersion": "v1.34.0"})";
  }
  const Words parts = kubeio::split(path.substr(1, path.find('?') - 1), '/');
  if (parts.size() > 2 && parts[0] == "api") {
    return fetch_resource(connection, parts[1], {parts.begin() + 2, parts.end()});
  }
  if (parts.size() > 3 && parts[0] == "apis") {
    return fetch_resource(connection, parts[1] + "/" + parts[2], {parts.begin() + 3, parts.end()});
  }
  for (const auto& resource : store.discovery.resources) {
    if (path == "/apis/" + resource.type.group()) {
      return "{}";
    }
  }
  return fail(not_served());
}

Result<std::string> ApiServer::fetch_resource(const Connection& connection,
                                              const std::string& api_version,
                                              Words segments) const {
  ObjectRef ref{{api_version}};
  if (segments.size() > 2 && segments[0] == "namespaces") {
    ref.ns = segments[1];
    segments.erase(segments.begin(), segments.begin() + 2);
  }
  ref.type.plural = segments[0];
  ref.name = segments.size() > 1 ? segments[1] : "";
  if (const auto user = authorize(connection, {ref.name.empty() ? "list" : "get", ref}); !user) {
    return fail(user.error());
  }
  if (segments.size() > 2) {
    return fail(not_served());
  }
  if (ref.name.empty()) {
    Json list = {{"items", Json::array()}};
    for (const Object& object : store.list({ref.type, ref.ns})) {
      list["items"].push_back(object.json());
    }
    return kubeio::to_text(list);
  }
  const auto object = store.get(ref);
  return object ? Result<std::string>(kubeio::to_text(object->json())) : fail(not_found(ref));
}

ApiServer::Written ApiServer::write(const User& user, kubeio::Write write) {
  if (mutate) {
    mutate(write);
  }
  auto result = write_to_store(user, write);
  if (on_write) {
    on_write(user, write, result);
  }
  return result;
}

ApiServer::Written ApiServer::write_to_store(const User& user, kubeio::Write& write) {
  const ObjectRef& ref = write.ref;
  if (write.verb == Verb::create) {
    if (const ObjectRef namespace_ref{kinds::k_namespace, "", ref.ns};
        ref.type.namespaced && !store.get(namespace_ref)) {
      return fail(not_found(namespace_ref));
    }
    write.body = with_defaults(user, write);
  }
  // The store would delete a namespace's contents at once. So only mark the namespace as
  // terminating, and leave its deletion to the namespace controller in `Controllers`.
  if (write.verb == Verb::remove && ref.type == kinds::k_namespace) {
    if (const auto old = store.get(ref);
        old && old->uid() == write.if_uid &&
        (write.if_resource_version.empty() ||
         write.if_resource_version == old->meta().resource_version)) {
      Json body = old->json();
      body["metadata"].emplace("deletionTimestamp", kubeio::format_time(loop.now()));
      return old->is_terminating() ? *old : store.put(ref.type, Object(std::move(body)));
    }
  }
  return store.write(write);
}

ApiServer::Written ApiServer::create(const ResourceType& type, Json body) {
  const Object object(std::move(body));
  return write(k_kubernetes, {.ref = object.ref(type), .body = object});
}

ApiServer::Written ApiServer::patch(const ObjectRef& ref, Json changes) {
  return write(k_kubernetes, {.verb = Verb::patch, .ref = ref, .body = Object(std::move(changes))});
}

ApiServer::Written ApiServer::set_status(const ObjectRef& ref, Json status) {
  const auto old = store.get(ref);
  Json patched = old ? old->json()["status"] : Json();
  patched.merge_patch(status);
  if (!old || patched == old->json()["status"]) {
    return old;
  }
  return write(k_kubernetes,
               {Verb::patch, ref, "status", Object(Json{{"status", std::move(status)}})});
}

ApiServer::Written ApiServer::remove(const ObjectRef& ref) {
  const auto old = store.get(ref);
  return old ? write(k_kubernetes, {.verb = Verb::remove, .ref = ref, .if_uid = old->uid()})
             : fail(not_found(ref));
}

std::string ApiServer::issue_token(const Object& account, const std::optional<Object>& secret) {
  Credential credential{{fmt::format("system:serviceaccount:{}:{}", account.ns(), account.name())}};
  credential.bound_to.emplace_back(account.ref(kinds::k_service_account), account.uid());
  if (secret) {
    credential.bound_to.emplace_back(secret->ref(kinds::k_secret), secret->uid());
  }
  std::string token = fmt::format("{}-token-{:04}", name, m_credentials.size());
  m_credentials[token] = std::move(credential);
  return token;
}

std::string ApiServer::sign(const std::string& request, Duration life) {
  using namespace kubeio::openssl;
  const auto asked = read_pem(PEM_read_bio_X509_REQ, stream_of(request));
  const auto issuer = read_pem(PEM_read_bio_X509, stream_of(authority.pem));
  const auto key = read_pem(PEM_read_bio_PrivateKey, stream_of(authority.key.reveal()));
  const Owned<X509> owned(X509_new());
  X509* leaf = owned.get();
  const auto set_time = [](ASN1_TIME* field, Time time) {
    return ASN1_TIME_set(field, time.time_since_epoch() / 1s) != nullptr;
  };
  require(asked && set_time(X509_getm_notBefore(leaf), loop.now() - 5min) &&
              set_time(X509_getm_notAfter(leaf), loop.now() + life) &&
              X509_set_subject_name(leaf, X509_REQ_get_subject_name(asked.get())) == 1 &&
              X509_set_issuer_name(leaf, X509_get_subject_name(issuer.get())) == 1 &&
              X509_set_pubkey(leaf, X509_REQ_get0_pubkey(asked.get())) == 1 &&
              X509_sign(leaf, key.get(), EVP_sha256()) > 0,
          "cannot sign a certificate request");
  std::string pem = write_pem(PEM_write_bio_X509, leaf);
  const auto subject = kubeio::parse_csr(request).value().subject;
  m_credentials[pem] = {{subject.common_name, subject.organizations}, loop.now() + life};
  return pem;
}

}  // namespace faults
