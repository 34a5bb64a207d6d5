#include "tests/faults/matrix.hpp"

#include <doctest/doctest.h>

#include "commands/util/options.hpp"
#include "kubeio/base/text.hpp"

// Tests the fault matrix itself, which must find each flaw that is built into a test command.
namespace faults {
namespace {

enum class Flaw {
  none,
  hides_errors,
  refuses_late,
  deletes_unrelated_object,
  does_not_resume,
  leaks,
  crashes,
  hangs
};

/// Creates the ConfigMaps `first` and `second`.
class ConfigMapCreator {
 public:
  ConfigMapCreator(commands::Context& context, Flaw flaw)
      : m_loop(context.loop),
        m_api(context.connect(commands::load_control_plane(context).value().connection)),
        m_flaw(flaw) {}

  commands::Report run() {
    for (const char* name : {"first", "second"}) {
      const auto made = write(Verb::create, name);
      if (!made && made.error().reason != "AlreadyExists") {
        return on_error(made.error());
      }
      if (!made && m_flaw == Flaw::does_not_resume) {
        break;
      }
    }
    return {};
  }

 private:
  ApiServer::Written write(Verb verb, const std::string& name) {
    const Object body(Json{{"metadata", {{"namespace", "default"}, {"name", name}}}});
    return kubeio::await<std::optional<Object>>(m_loop, [&](auto reply) {
      return m_api->write({.verb = verb, .ref = body.ref(kinds::k_config_map), .body = body},
                          reply);
    });
  }

  commands::Report on_error(Error error) {
    if (error.status == 500) {
      switch (m_flaw) {
        case Flaw::hides_errors:
          return {};
        case Flaw::refuses_late:
          error.kind = kubeio::ErrorKind::refused;
          break;
        case Flaw::deletes_unrelated_object:
          static_cast<void>(write(Verb::remove, "bystander"));
          break;
        case Flaw::leaks:
          static_cast<void>(write(Verb::create, "scratch"));
          break;
        case Flaw::crashes:
          std::_Exit(1);
        case Flaw::hangs:
          static_cast<void>(m_loop.run_until([] { return false; }));
          break;
        default:
          break;
      }
    }
    return commands::Report::failure(std::move(error));
  }

  kubeio::Loop& m_loop;
  std::unique_ptr<kubeio::Api> m_api;
  Flaw m_flaw;
};

MatrixResult run_matrix_with(Flaw flaw, const Selection& selection = {}) {
  auto commands = commands::all_commands();
  commands.push_back({.name = "provide",
                      .flags = {commands::karmada_context_flag()},
                      .run = [flaw](commands::Context& context) {
                        return ConfigMapCreator(context, flaw).run();
                      }});
  const auto prepare = [](Fleet& fleet) {
    Fleet::create(fleet.control_plane,
                  "{kind: ConfigMap, metadata: {namespace: default, name: bystander}}");
    return TestedCommand{"provide --kubeconfig @karmada"};
  };
  return run_matrix(commands, {"provide", prepare}, selection);
}

void check_found(Flaw flaw, const std::string& fault, const std::string& wanted) {
  const std::string failures = kubeio::join(run_matrix_with(flaw, {.fault = fault}).failures, "\n");
  INFO(failures);
  CHECK(failures.find(wanted) != std::string::npos);
}

TEST_CASE("a sound command passes every case") {
  const MatrixResult result = run_matrix_with(Flaw::none);
  CHECK(kubeio::join(result.failures, "\n") == "");
  CHECK(result.requests == 2);
  CHECK(result.cases == 2 * Request{Request::Type::creation}.faults().size());
}

TEST_CASE("an exit code that is not true is found") {
  check_found(Flaw::hides_errors, "500",
              "2:500 at karmada: create ConfigMap default/second, exit 0: not what exit 0 claims: "
              "karmada: ConfigMap default/second is missing");
  check_found(Flaw::refuses_late, "500",
              "a refusal has changed something: karmada: ConfigMap default/first is left");
}

TEST_CASE("a deletion of what is wanted is found") {
  check_found(Flaw::deletes_unrelated_object, "500",
              "ConfigMap default/bystander has been deleted");
}

TEST_CASE("a rerun that does not finish the job is found") {
  check_found(Flaw::does_not_resume, "kill-after",
              "1:kill-after at karmada: create ConfigMap default/first, exit 137, then a rerun: "
              "not the state of an undisturbed run: karmada: ConfigMap default/second is missing");
  check_found(Flaw::leaks, "500", "ConfigMap default/scratch is left");
}

TEST_CASE("a command that crashes or hangs is found") {
  check_found(Flaw::crashes, "500", "the program has crashed");
  check_found(Flaw::hangs, "500", "provide does not end");
}

}  // namespace
}  // namespace faults
