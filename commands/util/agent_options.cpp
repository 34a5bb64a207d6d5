#include "commands/util/agent_options.hpp"

#include <cstdint>

#include <fmt/core.h>

#include "commands/util/agent_fields.hpp"
#include "commands/util/attach_options.hpp"
#include "commands/util/options.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using kubeio::Json;

/// Reads a list flag of `KEY=VALUE`, in which `KEY-` removes a key.
Result<> read_pairs_flag(const Arguments& args, const std::string& flag, Json& pairs) {
  for (const std::string& pair : args.list(flag)) {
    if (const auto sign = pair.find('='); sign != std::string::npos) {
      pairs[pair.substr(0, sign)] = pair.substr(sign + 1);
    } else if (pair.ends_with('-')) {
      pairs[pair.substr(0, pair.size() - 1)] = nullptr;
    } else {
      return fail_usage(fmt::format(R"(--{} "{}" is not KEY=VALUE)", flag, pair));
    }
  }
  return {};
}

/// Reads `KEY[=VALUE][:EFFECT]`, the form of a taint. Without a value, any value is tolerated.
Json toleration_of(const std::string& text) {
  const auto colon = text.find(':');
  const std::string pair = text.substr(0, colon);
  const auto sign = pair.find('=');
  Json toleration = {{"key", pair.substr(0, sign)},
                     {"operator", sign == std::string::npos ? "Exists" : "Equal"}};
  if (sign != std::string::npos) {
    toleration["value"] = pair.substr(sign + 1);
  }
  if (colon != std::string::npos) {
    toleration["effect"] = text.substr(colon + 1);
  }
  return toleration;
}

Result<Json> agent_fields_of(const Arguments& args) {
  Json fields = {{"namespace", args.text("namespace")},
                 {"imagePullSecrets", args.list("karmada-agent-image-pull-secret")},
                 {"args", args.list("karmada-agent-arg")},
                 {"certExpirationSeconds", args.integer("cert-expiration-seconds")}};
  for (const auto& [flag, key] : {std::pair{"karmada-agent-image", "image"},
                                  {"karmada-agent-http-proxy", "httpProxy"},
                                  {"karmada-agent-https-proxy", "httpsProxy"},
                                  {"karmada-agent-no-proxy", "noProxy"},
                                  {"karmada-agent-patch-file", "patchFile"},
                                  {"control-plane-endpoint", "controlPlaneEndpoint"}}) {
    if (args.values.contains(flag) && args.given(flag)) {
      fields[key] = args.text(flag);
    }
  }
  if (args.given("karmada-agent-replicas")) {
    fields["replicas"] = args.integer("karmada-agent-replicas");
  }
  if (args.given("enable-cert-rotation")) {
    fields["certRotation"] = args.flag("enable-cert-rotation");
  }
  for (const std::string& text : args.list("karmada-agent-toleration")) {
    fields["tolerations"].push_back(toleration_of(text));
  }
  return all_ok(read_pairs_flag(args, "karmada-agent-requests", fields["resources"]["requests"]),
                read_pairs_flag(args, "karmada-agent-limits", fields["resources"]["limits"]),
                read_pairs_flag(args, "karmada-agent-node-selector", fields["nodeSelector"]))
      .map([&] { return fields; });
}

}  // namespace

std::vector<Flag> with_agent_flags(std::vector<Flag> own) {
  using Type = Flag::Type;
  own.insert(
      own.end(),
      {{"namespace", Type::text, core::k_system_namespace, "The agent's namespace on the member",
        "NAME", 'n'},
       {"karmada-agent-image", Type::text, "",
        std::string("The agent's image (default: that of the control plane's release, or else ") +
            core::k_default_agent_image + ")",
        "IMAGE"},
       {"karmada-agent-image-pull-secret", Type::list, "",
        "Secrets in the agent's namespace with which to pull the image", "NAMES"},
       {"karmada-agent-replicas", Type::integer, "1", "The number of agent replicas"},
       {"karmada-agent-requests", Type::list, "",
        "The agent's resource requests, such as cpu=100m,memory=128Mi; KEY- removes one",
        "KEY=VALUE"},
       {"karmada-agent-limits", Type::list, "", "The agent's resource limits, in the same form",
        "KEY=VALUE"},
       {"karmada-agent-node-selector", Type::list, "",
        "Labels that the agent's node must have; KEY- removes one", "KEY=VALUE"},
       {"karmada-agent-toleration", Type::list, "", "Node taints that the agent tolerates",
        "KEY[=VALUE][:EFFECT]"},
       {"karmada-agent-arg", Type::array, "",
        "An extra flag for the agent, such as --karmada-agent-arg=--v=4; may be repeated", "FLAG"},
       {"karmada-agent-https-proxy", Type::text, "",
        "The agent's HTTPS_PROXY, through which it reaches the control plane", "URL"},
       {"karmada-agent-http-proxy", Type::text, "", "The agent's HTTP_PROXY", "URL"},
       {"karmada-agent-no-proxy", Type::text, "",
        "The agent's NO_PROXY; the member's own API server is always added", "HOSTS"},
       {"karmada-agent-patch-file", Type::text, "",
        "A strategic merge patch or a JSON patch for the agent's Deployment", "FILE"},
       cert_expiration_flag("The lifetime of the agent's certificate, in seconds"),
       {"enable-cert-rotation", Type::boolean, "true", "Have the agent renew its certificate"},
       {"proxy-server-address", Type::text, "",
        "The proxy through which the control plane reaches the member", "URL"}});
  return own;
}

Result<> read_agent_flags(const Arguments& args, core::AgentRequest& request) {
  const auto fields = agent_fields_of(args);
  if (const auto valid = all_ok(fields, read_cert_expiration(args),
                                read_label_flag(args, request.cluster_options.labels));
      !valid) {
    return valid;
  }
  if (const auto errors = read_agent_fields(*fields, request); !errors.empty()) {
    return fail(errors.front().error);
  }
  const auto if_given = [&](const char* flag, auto read) {
    return args.given(flag) ? std::optional((args.*read)(flag)) : std::nullopt;
  };
  core::AgentChanges& changes = request.changes;
  changes.cluster_namespace = if_given("cluster-namespace", &Arguments::text);
  changes.api_endpoint = if_given("cluster-api-endpoint", &Arguments::text);
  changes.proxy_url = if_given("proxy-server-address", &Arguments::text);
  changes.provider = if_given("cluster-provider", &Arguments::text);
  changes.region = if_given("cluster-region", &Arguments::text);
  changes.zones = if_given("cluster-zones", &Arguments::list);
  request.cluster_options.api_endpoint = args.text("cluster-api-endpoint");
  request.cluster_options.proxy_url = args.text("proxy-server-address");
  return {};
}

}  // namespace commands
