#include "tests/faults/controllers.hpp"

#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"

namespace faults {
namespace {

using kubeio::encode_base64;
using kubeio::text_at;

constexpr Duration k_reconcile_delay = 20ms;
constexpr Duration k_namespace_delay = 5s;
constexpr const char* k_account_token = "kubernetes.io/service-account-token";
constexpr const char* k_bootstrap_token = "bootstrap.kubernetes.io/token";

Json named(const std::string& ns, const std::string& name) {
  return {{"metadata", {{"namespace", ns}, {"name", name}}}};
}

}  // namespace

Json workload_status(const Object& workload, bool is_available) {
  const auto wanted = kubeio::integer_at(workload.json(), "spec.replicas", 1);
  const auto ready = is_available ? wanted : 0;
  const Json condition = {{"type", "Available"}, {"status", is_available ? "True" : "False"}};
  return {{"observedGeneration", workload.meta().generation},
          {"replicas", wanted},
          {"updatedReplicas", wanted},
          {"readyReplicas", ready},
          {"availableReplicas", ready},
          {"conditions", Json::array({condition})}};
}

Controllers::Controllers(ApiServer& server) : m_server(server), m_api(server.store.connect()) {
  watch(kinds::k_namespace, [this](const Object&, const auto& ns) {
    if (ns) {
      on_namespace(*ns);
    }
  });
  watch(kinds::k_secret, [this](const Object& seen, const auto& secret) {
    if (seen.text("type") == k_bootstrap_token) {
      sign_cluster_info();
    } else if (secret) {
      on_token_secret(*secret);
    }
  });
  watch(kinds::k_service_account, [this](const Object& account, const auto&) {
    for (const Object& secret : m_server.store.list({kinds::k_secret, account.ns()})) {
      on_token_secret(secret);
    }
  });
  watch(kinds::k_csr, [this](const Object&, const auto& request) {
    if (request) {
      on_csr(*request);
    }
  });
  watch(kinds::k_crd, [this](const Object& crd, const auto& now) { on_crd(crd, now.has_value()); });
}

void Controllers::run_workloads(const std::function<bool(const Object&)>& is_available) {
  watch(kinds::k_deployment, [this, is_available](const Object&, const auto& deployment) {
    if (deployment) {
      m_server.set_status(deployment->ref(kinds::k_deployment),
                          workload_status(*deployment, is_available(*deployment)));
    }
  });
  watch(kinds::k_sts, [this](const Object&, const auto& set) {
    if (set) {
      on_stateful_set(*set);
    }
  });
  watch(kinds::k_pvc, [this](const Object& claim, const auto& now) {
    on_claim(now.value_or(claim), now.has_value());
  });
}

void Controllers::watch(const ResourceType& type, Reconcile reconcile) {
  const auto on_change = [this, type, reconcile = std::move(reconcile)](const Object& seen,
                                                                        bool /*deleted*/) {
    m_pending.push_back(m_server.loop.after(k_reconcile_delay, [this, type, reconcile, seen] {
      reconcile(seen, m_server.store.get(seen.ref(type)));
    }));
  };
  const auto on_list = [on_change](const std::vector<Object>& objects) {
    for (const Object& object : objects) {
      on_change(object, false);
    }
  };
  m_pending.push_back(m_api->list_and_watch({type}, {.on_list = on_list, .on_change = on_change}));
}

void Controllers::on_namespace(const Object& ns) {
  if (ns.is_terminating()) {
    m_pending.push_back(m_server.loop.after(k_namespace_delay, [this, ns] {
      static_cast<void>(m_server.store.write(
          {.verb = Verb::remove, .ref = ns.ref(kinds::k_namespace), .if_uid = ns.uid()}));
    }));
  } else if (!m_server.store.get({kinds::k_service_account, ns.name(), "default"})) {
    m_server.create(kinds::k_service_account, named(ns.name(), "default"));
    m_server.create(kinds::k_config_map, named(ns.name(), "kube-root-ca.crt"));
  }
}

void Controllers::on_token_secret(const Object& secret) {
  constexpr const char* k_account_uid = "kubernetes.io/service-account.uid";
  if (secret.text("type") != k_account_token) {
    return;
  }
  const auto account =
      m_server.store.get({kinds::k_service_account, secret.ns(),
                          secret.annotation("kubernetes.io/service-account.name")});
  const std::string& uid = secret.annotation(k_account_uid);
  if (!account || (!uid.empty() && uid != account->uid())) {
    m_server.remove(secret.ref(kinds::k_secret));
  } else if (secret.secret_data("token").empty()) {
    Json changes;
    changes["metadata"]["annotations"][k_account_uid] = account->uid();
    changes["data"] = {{"token", encode_base64(m_server.issue_token(*account, secret))},
                       {"ca.crt", encode_base64(m_server.authority.pem)},
                       {"namespace", encode_base64(secret.ns())}};
    m_server.patch(secret.ref(kinds::k_secret), changes);
  }
}

void Controllers::sign_cluster_info() {
  const auto info = m_server.store.get({kinds::k_config_map, "kube-public", "cluster-info"});
  if (!info) {
    return;
  }
  const std::string& kubeconfig = info->text("data.kubeconfig");
  Json body = info->json();
  body["data"] = {{"kubeconfig", kubeconfig}};
  for (const Object& secret : m_server.store.list({kinds::k_secret, "kube-system"})) {
    if (secret.text("type") == k_bootstrap_token) {
      const kubeio::BootstrapToken token{secret.secret_data("token-id"),
                                         kubeio::Sensitive(secret.secret_data("token-secret"))};
      body["data"]["jws-kubeconfig-" + token.id] = kubeio::sign_cluster_info(kubeconfig, token);
    }
  }
  m_server.store.put(kinds::k_config_map, Object(std::move(body)));
}

void Controllers::on_csr(const Object& request) {
  if (core::find_condition(request, "Approved") && request.text("status.certificate").empty()) {
    const std::string pem = m_server.sign(
        kubeio::decode_base64(request.text("spec.request")).value_or(""),
        std::chrono::seconds(kubeio::integer_at(request.json(), "spec.expirationSeconds")));
    m_server.set_status(request.ref(kinds::k_csr), {{"certificate", encode_base64(pem)}});
  }
}

void Controllers::on_crd(const Object& crd, bool exists) {
  for (const Json* version : kubeio::items_at(crd.json(), "spec.versions")) {
    const ResourceType type{crd.text("spec.group") + "/" + text_at(*version, "name"),
                            crd.text("spec.names.kind"), crd.text("spec.names.plural"),
                            crd.text("spec.scope") == "Namespaced"};
    m_server.serve(type, exists);
    for (const Object& object : exists ? std::vector<Object>() : m_server.store.list({type})) {
      m_server.remove(object.ref(type));
    }
  }
  const Json established = {{"type", "Established"}, {"status", "True"}};
  m_server.set_status(crd.ref(kinds::k_crd), {{"conditions", Json::array({established})}});
}

void Controllers::on_stateful_set(const Object& set) {
  const auto replicas = kubeio::integer_at(set.json(), "spec.replicas", 1);
  for (const Json* wanted : kubeio::items_at(set.json(), "spec.volumeClaimTemplates")) {
    for (std::int64_t i = 0; i < replicas; ++i) {
      Json claim = named(set.ns(),
                         fmt::format("{}-{}-{}", text_at(*wanted, "metadata.name"), set.name(), i));
      claim["spec"] = (*wanted)["spec"];
      claim["metadata"]["labels"] = kubeio::at(set.json(), "spec.selector.matchLabels");
      if (set.text("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete") {
        claim["metadata"]["ownerReferences"].push_back({{"apiVersion", kinds::k_sts.api_version},
                                                        {"kind", kinds::k_sts.kind},
                                                        {"name", set.name()},
                                                        {"uid", set.uid()},
                                                        {"controller", true}});
      }
      if (!m_server.store.get(Object(claim).ref(kinds::k_pvc))) {
        m_server.create(kinds::k_pvc, claim);
      }
    }
  }
  Json status = workload_status(set, true);
  status["currentReplicas"] = replicas;
  m_server.set_status(set.ref(kinds::k_sts), status);
}

/// Acts as a volume provisioner, whose volumes have the reclaim policy Delete.
void Controllers::on_claim(const Object& claim, bool exists) {
  const std::string volume = "pvc-" + claim.ns() + "-" + claim.name();
  if (!exists) {
    m_server.remove({kinds::k_pv, "", volume});
  } else if (claim.text("spec.volumeName").empty()) {
    const Json bound = {{"namespace", claim.ns()}, {"name", claim.name()}, {"uid", claim.uid()}};
    m_server.create(kinds::k_pv,
                    {{"metadata", {{"name", volume}}},
                     {"spec", {{"claimRef", bound}, {"persistentVolumeReclaimPolicy", "Delete"}}}});
    m_server.patch(claim.ref(kinds::k_pvc), {{"spec", {{"volumeName", volume}}}});
    m_server.set_status(claim.ref(kinds::k_pvc), {{"phase", "Bound"}});
  }
}

}  // namespace faults
