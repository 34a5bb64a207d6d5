#include <fmt/core.h>
#include <sys/utsname.h>

#include "commands/util/command.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

#ifdef __clang__
constexpr const char* k_compiler = "clang " __clang_version__;
#else
constexpr const char* k_compiler = "gcc " __VERSION__;
#endif

/// Returns the platform in Go's notation, as Kubernetes' tools print it: "linux/amd64".
std::string platform() {
  utsname system{};
  uname(&system);
  std::string machine = system.machine;
  if (machine == "x86_64") {
    machine = "amd64";
  } else if (machine == "aarch64") {
    machine = "arm64";
  }
  return kubeio::lower_case(system.sysname) + "/" + machine;
}

Report run_version(Context& /*context*/) {
  return {.lines = {fmt::format(
              R"(musterctl version: version.Info{{GitVersion:"{}", Compiler:"{}", Platform:"{}"}})",
              program_version(), k_compiler, platform())},
          .fields = kubeio::Object(kubeio::Json{
              {"version", program_version()}, {"compiler", k_compiler}, {"platform", platform()}})};
}

}  // namespace

std::string program_version() {
  return "v" MUSTERCTL_VERSION;
}

Command version_command() {
  return {
      .name = "version",
      .summary = "Print this program's version",
      .examples = {{"Print the version", "version"}, {"The same, for a script", "version -o json"}},
      .run = run_version};
}

}  // namespace commands
