#include "core/helper/hints.hpp"

#include <utility>

#include "core/engine/plan/endpoint.hpp"
#include "kubeio/base/text.hpp"

namespace core::hints {
namespace {

using kubeio::PrintedCommand;
using Program = PrintedCommand::Program;
using Target = PrintedCommand::Target;

constexpr const char* k_control_plane_placeholder = "KARMADA_KUBECONFIG";
constexpr const char* k_member_placeholder = "MEMBER_KUBECONFIG";

Target control_plane_target() {
  return {k_control_plane.cluster, "kubeconfig", "karmada-context", k_control_plane_placeholder,
          true};
}

Target detach_target(SyncMode mode) {
  return mode == SyncMode::push ? control_plane_target()
                                : Target{k_control_plane.cluster, "karmada-config",
                                         "karmada-context", k_control_plane_placeholder};
}

Target member_target(const std::string& member) {
  return {member, "cluster-kubeconfig", "cluster-context", k_member_placeholder};
}

const char* detach_verb(SyncMode mode) {
  return mode == SyncMode::push ? "unjoin" : "unregister";
}

Words followed_by(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words namespace_flag(const std::string& ns) {
  return ns.empty() ? Words() : Words{"-n", ns};
}

}  // namespace

Hint kubectl(const std::string& cluster, Words arguments) {
  const char* placeholder =
      cluster == k_control_plane.cluster ? k_control_plane_placeholder : k_member_placeholder;
  return PrintedCommand(Program::kubectl, {cluster, "kubeconfig", "context", placeholder, true},
                        std::move(arguments));
}

Hint kubectl(const std::string& cluster, const std::string& verb, const ObjectRef& ref,
             const Words& more) {
  const std::string group = ref.type.group();
  const std::string kind = kubeio::lower_case(ref.type.kind) + (group.empty() ? "" : "." + group);
  // A Role may be named `--all`, which kubectl would take for a flag.
  const Words object =
      ref.name.starts_with('-') ? Words{kind + "/" + ref.name} : Words{kind, ref.name};
  return kubectl(cluster, followed_by(followed_by(kubeio::split(verb, ' '), object),
                                      followed_by(namespace_flag(ref.ns), more)));
}

Hint musterctl(Words arguments) {
  return PrintedCommand(Program::own, control_plane_target(), std::move(arguments));
}

Hint with_member(const std::string& command, const std::string& member, const Words& more) {
  return PrintedCommand(member_target(member), control_plane_target(),
                        followed_by({command, member}, more));
}

Hint with_other_kubeconfig(const std::string& command, const std::string& member,
                           const Words& more) {
  return PrintedCommand(member_target(""), control_plane_target(),
                        followed_by({command, member}, more));
}

Hint join_as(const std::string& member, const std::string& name) {
  Target target = member_target(member);
  target.has_default_file = true;
  return PrintedCommand(std::move(target), control_plane_target(), {"join", name});
}

Hint detach(const std::string& member, SyncMode mode, const Words& more) {
  return detach_as(member, member, mode, more);
}

Hint detach_as(const std::string& member, const std::string& name, SyncMode mode,
               const Words& more) {
  return PrintedCommand(member_target(member), detach_target(mode),
                        followed_by({detach_verb(mode), name}, more));
}

Hint detach_without_member(const std::string& member, SyncMode mode, const Words& more) {
  return PrintedCommand(Program::own, detach_target(mode),
                        followed_by({detach_verb(mode), member}, more));
}

Hint reset(const std::string& member, const Words& more) {
  return reset_as(member, member, more);
}

Hint reset_as(const std::string& member, const std::string& name, const Words& more) {
  return PrintedCommand(Program::own, member_target(member), followed_by({"reset", name}, more));
}

Hint why(const TemplateRef& resource) {
  return musterctl(
      followed_by({"why", resource.kind + "/" + resource.name}, namespace_flag(resource.ns)));
}

Hint create_token() {
  return musterctl({"token", "create", "--print-register-command"});
}

Hint approve_csr(const std::string& name) {
  return kubectl(k_control_plane.cluster,
                 {"certificate", "approve", name.starts_with('-') ? "csr/" + name : name});
}

}  // namespace core::hints
