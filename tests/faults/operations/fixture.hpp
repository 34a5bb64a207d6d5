#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/engine/memory/dry_run.hpp"
#include "kubeio/base/text.hpp"
#include "tests/faults/snapshot.hpp"

// The fixture and the constants that the tests of attaching, detaching, rotating and `reconcile`
// share.
namespace faults {

inline const std::string k_both_kubeconfigs =
    " --kubeconfig @karmada --cluster-kubeconfig @member1";
inline const std::string k_join_member1 = "join member1" + k_both_kubeconfigs;

inline const ObjectRef k_member1_cluster{kinds::k_cluster, "", "member1"};
inline const ObjectRef k_stored_secret{kinds::k_secret, "karmada-cluster", "member1"};
inline const ObjectRef k_stored_impersonator{kinds::k_secret, "karmada-cluster",
                                             "member1-impersonator"};
inline const ObjectRef k_member_account{kinds::k_service_account, "karmada-cluster",
                                        "karmada-member1"};
inline const ObjectRef k_agent_deployment{kinds::k_deployment, "karmada-system", "karmada-agent"};
inline const ObjectRef k_agent_secret{kinds::k_secret, "karmada-system", "karmada-kubeconfig"};

/// Injects the fault into every request whose text starts with `start`.
inline FaultInjector failing(const std::string& start, Fault fault) {
  return
      [=](const Request& request) { return request.text.starts_with(start) ? fault : Fault::none; };
}

/// The UID of an object that must exist.
inline std::string uid_on(const ApiServer& server, const ObjectRef& ref) {
  return server.store.get(ref).value().uid();
}

/// All the commands, each of which installs the `--dry-run` overlay itself. The dispatcher normally
/// does that, but a `Program` bypasses the dispatcher.
inline std::vector<commands::Command> commands_with_dry_run() {
  auto all = commands::all_commands();
  for (commands::Command& command : all) {
    if (std::none_of(command.flags.begin(), command.flags.end(),
                     [](const commands::Flag& flag) { return flag.name == "dry-run"; })) {
      continue;
    }
    command.run = [run = command.run](commands::Context& context) {
      if (context.args.flag("dry-run")) {
        context.connect = core::dry_run_connector(context.loop, context.connect);
      }
      return run(context);
    };
  }
  return all;
}

/// A fleet that records what anyone writes while a command runs, except Leases and Events.
class RecordedFleet : public Fleet {
 public:
  RecordedFleet() : Fleet(commands_with_dry_run()) {
    for (ApiServer* server : {&control_plane, &member1, &member2}) {
      server->on_write = [server, next = server->on_write, all = m_writes](
                             const User& user, const kubeio::Write& write,
                             const ApiServer::Written& result) {
        next(user, write, result);
        if (result && !write.server_dry_run && write.ref.type != kinds::k_lease &&
            write.ref.type != kinds::k_event) {
          all->push_back(server->name + ": " + verb_of(write) + " " + describe(write.ref));
        }
      };
    }
  }

  /// Runs a command that must exit with `code`, and lets the fleet settle before and after.
  const Program& expect(int code, const std::string& line, FaultInjector injector = nullptr) {
    settle();
    m_writes->clear();
    const Program& program = run(line, std::move(injector));
    require(
        program.exit_code() == code,
        line + " exits with " + std::to_string(program.exit_code()) + ": " + errors_of(program));
    settle();
    return program;
  }

  /// The writes since the last `expect` began, a line each: "member1: delete Secret default/web".
  [[nodiscard]] std::string writes() const { return kubeio::join(*m_writes, "\n"); }

  /// The position of the first write that starts with `start`. There must be one.
  [[nodiscard]] std::ptrdiff_t first_write(const std::string& start) const {
    const auto found = std::find_if(m_writes->begin(), m_writes->end(),
                                    [&](const std::string& one) { return one.starts_with(start); });
    require(found != m_writes->end(), "no \"" + start + "\" among:\n" + writes());
    return found - m_writes->begin();
  }

  /// Creates a bootstrap token, and returns the command that registers `member` as member1.
  [[nodiscard]] std::string register_command(const std::string& member = "member1") {
    const std::string line =
        run_or_throw("token create --print-register-command --kubeconfig @karmada")
            .report.lines.at(0);
    return line.substr(line.find("register")) + " --cluster-name member1 --kubeconfig @" + member;
  }

  [[nodiscard]] core::Cluster cluster() const {
    return core::read_cluster(control_plane.store.get(k_member1_cluster).value());
  }

  [[nodiscard]] std::string stored_token(const ObjectRef& ref = k_stored_secret) const {
    return control_plane.store.get(ref).value().secret_data("token");
  }

  /// The user that member1 authenticates a token as, or "nobody".
  [[nodiscard]] std::string user_of(const std::string& token) const {
    const auto user = member1.authenticate({.token = kubeio::Sensitive(token)});
    return user ? user->name : "nobody";
  }

  /// Whether a token may list Secrets on member1, as only an administrator's may.
  [[nodiscard]] bool is_admin(const std::string& token) const {
    return member1.authorize({.token = kubeio::Sensitive(token)}, {"list", {kinds::k_secret}})
        .has_value();
  }

  [[nodiscard]] FleetSnapshot snapshot() { return Snapshotter(*this).snapshot(); }

 private:
  std::shared_ptr<Words> m_writes = std::make_shared<Words>();
};

[[nodiscard]] inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace faults
