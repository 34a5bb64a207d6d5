#include "commands/util/completers.hpp"

#include <set>

#include "commands/util/list_once.hpp"
#include "commands/util/options.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/cache/view.hpp"
#include "core/membership/bootstrap_tokens.hpp"
#include "core/operations/why/explain.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/loader.hpp"

namespace commands {
namespace {

constexpr std::chrono::milliseconds k_completion_timeout{700};

/// `unregister` and `agent` take the control plane's kubeconfig from a flag other than
/// `--kubeconfig`.
std::string control_plane_flag(const Arguments& args) {
  for (const char* flag : {"karmada-config", "karmada-kubeconfig"}) {
    if (args.given(flag)) {
      return flag;
    }
  }
  return "kubeconfig";
}

/// Runs `reconcile` against the control plane, if its kubeconfig could be loaded.
void query_control_plane(Context& context, const Result<kubeio::KubeContext>& control_plane,
                         core::ReconcileFunc reconcile) {
  if (control_plane) {
    context.driver().connect(core::k_control_plane, control_plane->connection);
    run_for_completion(context, std::move(reconcile));
  }
}

core::Objects list_for_completion(Context& context, const kubeio::Query& query) {
  core::Objects objects;
  query_control_plane(context, control_plane_for_completion(context),
                      [&](core::View& view) { return list_once(view, query, objects); });
  return objects;
}

Suggestions served_kinds(Context& context) {
  Suggestions found{.no_space = true};
  query_control_plane(context, control_plane_for_completion(context), [&](core::View& view) {
    const auto apis = view.discovery(core::k_control_plane);
    if (apis.is_unknown()) {
      return core::Plan().require(apis.unknown());
    }
    std::set<std::string> taken;
    for (const kubeio::ApiResource& resource : (*apis)->resources) {
      if (resource.preferred && kubeio::contains(resource.verbs, "list")) {
        const std::string kind = kubeio::lower_case(resource.type.kind);
        found.words.push_back(kind +
                              (taken.insert(kind).second ? "" : "." + resource.type.group()) + "/");
      }
    }
    return core::Plan();
  });
  return found;
}

Suggestions objects_of_kind(Context& context, const std::string& kind, const std::string& prefix) {
  const auto control_plane = control_plane_for_completion(context);
  core::Objects objects;
  query_control_plane(context, control_plane, [&](core::View& view) {
    const auto type = core::resolve_kind(view, kind);
    if (type.is_unknown()) {
      return core::Plan().require(type.unknown());
    }
    const std::string given = context.args.text("namespace");
    const std::string ns = given.empty() ? control_plane->ns : given;
    return list_once(view, {.type = *type, .ns = type->namespaced ? ns : "", .metadata_only = true},
                     objects);
  });
  Suggestions found;
  for (const auto& object : objects) {
    found.words.push_back(prefix + object.name());
  }
  return found;
}

}  // namespace

Result<kubeio::KubeContext> control_plane_for_completion(const Context& context) {
  auto loaded = load_control_plane(context, control_plane_flag(context.args));
  // Never refresh an OIDC token here. If completion timed out during the refresh, the old refresh
  // token would be spent and the new one lost.
  if (loaded && loaded->connection.oidc) {
    loaded->connection.token = loaded->connection.oidc->tokens.id;
    loaded->connection.oidc.reset();
  }
  return loaded;
}

void run_for_completion(Context& context, core::ReconcileFunc reconcile) {
  const core::Phase phase{.reconcile = std::move(reconcile), .limit = k_completion_timeout};
  static_cast<void>(context.driver().run(core::Job{"tab", {phase}}));
}

Completer member_names(std::optional<core::SyncMode> mode) {
  return [mode](Context& context, const std::string& /*typed*/) {
    Suggestions found;
    for (const auto& object : list_for_completion(context, {core::kinds::k_cluster})) {
      if ((!mode || core::read_cluster(object).mode == *mode) &&
          !kubeio::contains(context.args.positional, object.name())) {
        found.words.push_back(object.name());
      }
    }
    return found;
  };
}

Completer kind_and_member_names(const std::string& kind) {
  return [kind](Context& context, const std::string& typed) {
    return context.args.positional.empty() ? Suggestions{{kind}} : member_names()(context, typed);
  };
}

Completer contexts_of(const std::string& file_flag) {
  return [file_flag](Context& context, const std::string& /*typed*/) {
    return Suggestions{kubeio::KubeconfigLoader(context.environment)
                           .contexts(context.args.text(file_flag))
                           .value_or(std::vector<std::string>())};
  };
}

Suggestions control_plane_contexts(Context& context, const std::string& typed) {
  return contexts_of(control_plane_flag(context.args))(context, typed);
}

Suggestions control_plane_namespaces(Context& context, const std::string& /*typed*/) {
  Suggestions found;
  for (const auto& object :
       list_for_completion(context, {.type = core::kinds::k_namespace, .metadata_only = true})) {
    found.words.push_back(object.name());
  }
  return found;
}

Suggestions token_ids(Context& context, const std::string& /*typed*/) {
  core::TokenList list;
  query_control_plane(context, control_plane_for_completion(context),
                      core::list_tokens(list).reconcile);
  Suggestions found;
  for (const auto& stored : list.tokens) {
    if (!kubeio::contains(context.args.positional, stored.token.id)) {
      found.words.push_back(stored.token.id);
    }
  }
  return found;
}

Suggestions kinds_and_objects(Context& context, const std::string& typed) {
  if (const auto& earlier = context.args.positional; !earlier.empty()) {
    return earlier[0].find('/') == std::string::npos ? objects_of_kind(context, earlier[0], "")
                                                     : Suggestions();
  }
  const auto slash = typed.find('/');
  return slash == std::string::npos
             ? served_kinds(context)
             : objects_of_kind(context, typed.substr(0, slash), typed.substr(0, slash + 1));
}

Completer one_of(const std::vector<std::string>& words) {
  return [words](Context& /*context*/, const std::string& /*typed*/) { return Suggestions{words}; };
}

}  // namespace commands
