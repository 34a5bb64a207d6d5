#include "cli/dispatch.hpp"

#include <array>
#include <cerrno>
#include <stdexcept>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <unistd.h>

#include "commands/util/options.hpp"
#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"
#include "tests/unit/commands/parsed.hpp"

namespace {

using namespace commands;
using testing::parsed;
using Type = Flag::Type;

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// Runs command lines through the dispatcher, and captures the output. Every command calls `body`.
struct Shell {
  std::function<Report(Context&)> body = [](Context&) { return Report{}; };
  cli::Invocation invocation;
  std::string program = "musterctl";
  std::string out;
  std::string err;
  int write_error = 0;

  int run(const std::string& line) {
    out = err = "";
    invocation.words = kubeio::split(kubeio::trim(program + " " + line), ' ');
    invocation.streams.out.write = [this](auto text) {
      out += text;
      return write_error;
    };
    invocation.streams.err.write = [this](auto text) {
      err += text;
      return 0;
    };
    const Command join{.name = "join",
                       .arguments = "NAME",
                       .min_arguments = 1,
                       .max_arguments = 2,
                       .summary = "Attach",
                       .examples = {{"Do it", "join a"}},
                       .flags = {{.name = "a-text", .default_value = "d", .shorthand = 's'},
                                 {.name = "bool", .type = Type::boolean, .shorthand = 'b'},
                                 {.name = "list", .type = Type::list},
                                 {.name = "array", .type = Type::array},
                                 {.name = "count", .type = Type::integer},
                                 {.name = "rate", .type = Type::number},
                                 {.name = "wait", .type = Type::duration, .default_value = "1m"},
                                 dry_run_flag()},
                       .run = body};
    return cli::dispatch(
        invocation,
        {join,
         {.name = "token create", .flags = {{.name = "note"}}, .run = body},
         {.name = "token secret", .hidden = true, .run = body},
         {.name = "get", .flags = {{.name = "output", .shorthand = 'o'}}, .run = body}});
  }

  void reports(const Report& report) {
    body = [report](Context&) { return report; };
  }
};

/// A command body that prints its arguments, and then each flag of `join` that was given.
Report echo(Context& context) {
  const auto& args = context.args;
  const kubeio::StringMap values{{"a-text", args.text("a-text")},
                                 {"bool", args.flag("bool") ? "true" : "false"},
                                 {"list", kubeio::join(args.list("list"), "|")},
                                 {"array", kubeio::join(args.list("array"), "|")},
                                 {"count", std::to_string(args.integer("count"))},
                                 {"rate", fmt::format("{}", args.number("rate"))},
                                 {"wait", kubeio::format_duration(args.duration("wait"))},
                                 {"v", std::to_string(args.integer("v"))}};
  std::string line = kubeio::join(args.positional, "|");
  for (const auto& [name, value] : values) {
    line += args.given(name) ? fmt::format(" {}={}", name, value) : "";
  }
  return {.lines = {line}};
}

core::Step creation(const kubeio::ResourceType& type, const std::string& body) {
  return {.endpoint = {"member1"},
          .write = {.ref = {type, "ns", "x"}, .body = parsed(body)},
          .reason = "why"};
}

}  // namespace

TEST_CASE("flags are read as pflag reads them") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"join a --bool=F", "a bool=false"},
      {"join --bool false", "false bool=true"},
      {"join --a-text= x", "x a-text="},
      {"join x --a-text=", "x a-text="},
      {"join x --a-text=a --a-text b", "x a-text=b"},
      {"join x --a-text --bool", "x a-text=--bool"},
      {"join x --a-text --", "x a-text=--"},
      {"join x --a_text=a_b=c", "x a-text=a_b=c"},
      {"join --list a,,b x --list=[c,d]", "x list=a||b|[c|d]"},
      {R"(join x --list "a,b","c""d")", R"(x list=a,b|c"d)"},
      {"join x --list=", "x list="},
      {"join x --array a,b --array [c,d] --array=", "x array=a,b|[c,d]|"},
      {"join x -s=a", "x a-text=a"},
      {"join x -bsa", "x a-text=a bool=true"},
      {"join x -bs a", "x a-text=a bool=true"},
      {"--a-text token --bool join x", "x a-text=token bool=true"},
      {"join -- --bool -h", "--bool|-h"},
      {"join - [a,b]", "-|[a,b]"},
      {"join -- -- ++", "--|++"},
      {"join help", "help"},
      {"join ++ []", "++|[]"},
      {"join join token", "join|token"},
      {"join join.x {}", "join.x|{}"},
      {"-- join -5", "-5"},
      {"--a-text join join x", "x a-text=join"},
      {"join x --a-text --a_text=", "x a-text=--a_text="},
      {"join x --a-text [a,b] --array {} --array %%", "x a-text=[a,b] array={}|%%"},
      {"join x --a-text={}", "x a-text={}"},
      {"join x --a-text==a", "x a-text==a"},
      {"join x -s =a", "x a-text==a"},
      {"join -s= x", "x a-text="},
      {"join x -sa=b", "x a-text=a=b"},
      {"join x -bb=false", "x bool=false"},
      {"join x --bool=0 --bool", "x bool=true"},
      {"join x --count -5 --count 010 --rate -1e3", "x count=8 rate=-1000"},
      {"join x --wait 1h30m --count -0x10 --rate=.5", "x count=-16 rate=0.5 wait=1h30m0s"},
      {"join x -v 6", "x v=6"},
      {"join x -v=4", "x v=4"},
      {"join x --v 0", "x v=0"},
      {"-v join x", "x v=1"},
      {"join x -v", "x v=1"},
      {"join x -bv4", "x bool=true v=4"},
      {"join -v -- 4", "4 v=1"},
      {"join x --log_dir /l --logtostderr=false --stderrthreshold INFO --log-flush-frequency 1s",
       "x"}};
  Shell shell{.body = echo};
  for (const auto& [line, expected] : cases) {
    shell.run(line);
    CHECK(shell.out + shell.err == expected + "\n");
  }
}

TEST_CASE("flags that are not given have their defaults") {
  Shell shell{.body = [](Context& context) {
    CHECK(context.args.text("a-text") == "d");
    CHECK(context.args.duration("wait") == std::chrono::minutes(1));
    CHECK(context.args.list("list").empty());
    CHECK_FALSE(context.args.flag("bool"));
    return Report{};
  }};
  CHECK(shell.run("join x") == 0);
}

TEST_CASE("wrong usage prints one error with a next step and no secret, and exits 2") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"jion", R"(did you mean "join"?)"},
      {"token", "token needs a command: create\n"},
      {"token craete", R"(did you mean "token create"?)"},
      {"token abcdef.hunter2", "unknown command"},
      {"help nothing", "unknown command"},
      {"x join", R"(unknown command "x")"},
      {"token x create", R"(unknown command "token x")"},
      {"token help create", R"(unknown command "token help")"},
      {"token.create", R"(unknown command "token")"},
      {"--kubeconfig", "no command was given"},
      {"join -5", "unknown flag: -5"},
      {"join x -b-list=hunter2", "unknown flag: -b-list"},
      {"join x --atext=hunter2", "did you mean --a-text?"},
      {"--kubeconfig f", "no command was given"},
      {"--tokn hunter2 join", "unknown flag: --tokn"},
      {"join x --wiat=hunter2", "did you mean --wait?"},
      {"join x -wait=hunter2", "did you mean --wait?"},
      {"join", "join needs NAME"},
      {"join a b hunter2", "was given 3 arguments"},
      {"join a b --bool false", "--flag=false"},
      {"join x --wait", "--wait needs a value"},
      {"join x --wait 60", "a duration such as"},
      {"join x --wait 1d --wait 1s", "a duration such as"},
      {"join x --bool=no", "true or false"},
      {"join x --bool=", "true or false"},
      {"join x --bool={}", "true or false"},
      {"join x --count=", "a whole number"},
      {"join x --count=\t1", "a whole number"},
      {"join x --count 1.5", "a whole number"},
      {"join x --count 99999999999999999999", "a whole number"},
      {"join x --rate nan", "a number"},
      {"join x --list a\"b", "a list"},
      {"join x -o yaml -o text", "text or json"},
      {"join x -o yaml", "text or json"}};
  Shell shell;
  for (const auto& row : cases) {
    const int code = shell.run(row.first);
    INFO(row.first, " => ", shell.err);
    CHECK(code == 2);
    CHECK(shell.out.empty());
    CHECK(shell.err.starts_with("error: "));
    CHECK(has(shell.err, row.second));
    CHECK(has(shell.err, "\n  next: "));
    CHECK_FALSE(has(shell.err, "hunter2"));
  }
}

TEST_CASE("help is built from the declarations, and names the program as it was invoked") {
  Shell shell{.program = "/usr/bin/kubectl-muster"};
  for (const char* line : {"help join", "join -h", "--help join --nonsense"}) {
    CHECK(shell.run(line) == 0);
    CHECK(has(shell.out, "  # Do it\n  kubectl muster join a\n"));
    CHECK(has(shell.out, "--wait DURATION"));
    CHECK(has(shell.out, "--kubeconfig FILE"));
    CHECK_FALSE(has(shell.out, "log-dir"));
  }
  for (const char* line : {"", "help", "token --help"}) {
    CHECK(shell.run(line) == 0);
    CHECK(has(shell.out, "create"));
    CHECK_FALSE(has(shell.out, "token secret"));
  }
  CHECK(shell.run("--note get token create") == 0);
  CHECK(shell.run("token secret") == 0);
}

TEST_CASE("completion works on a line that is incomplete or invalid") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"jo", "join\n"},
      {"help token c", "create\n"},
      {"join --count x --nonsense -o j", "json\n"},
      {"--output t", "text\n"},
      {"join -bo=j", "json\n"},
      {"join --dry_run=f", "false\n"},
      {"join --a-text x --array y --a", "--array\n"},
      {"join -- --a", ""}};
  Shell shell;
  for (const auto& [line, expected] : cases) {
    shell.run("__completeNoDesc " + line);
    CHECK(shell.out + shell.err == expected + ":4\n");
  }
}

TEST_CASE("the first error decides the exit code, unless another is a refusal") {
  const std::vector<std::pair<std::vector<Error>, int>> cases{
      {{{ErrorKind::failed}, {ErrorKind::usage}}, 1},
      {{{ErrorKind::failed, "a"}, {ErrorKind::refused, "b"}}, 3},
      {{{ErrorKind::failed}, {ErrorKind::refused}}, 3},
      {{{ErrorKind::unfinished}}, 4},
      {{{ErrorKind::interrupted}}, 130}};
  Shell shell;
  for (const auto& [errors, code] : cases) {
    shell.reports({.outcome = {.errors = errors}});
    CHECK(shell.run("join x") == code);
  }
}

TEST_CASE("each error is shown once, and control characters are escaped") {
  const Error error{
      .cluster = "a", .object = "Secret b", .cause = "c\x1b[2J\nerror: d", .next = "e"};
  Shell shell;
  shell.reports({.outcome = {.errors = {error, {.cause = "f"}, error}}, .lines = {"\xc2\x9b\xff"}});
  shell.run("join x");
  CHECK(shell.err == "error: a: Secret b: c\\u001b[2J error: d\n  next: e\nerror: f\n");
  CHECK(shell.out == "\\u009b\uFFFD\n");
}

TEST_CASE("-o json prints one document, even after a usage error or an exception") {
  Shell shell{.body = [](Context& context) -> Report {
    context.console.print("stray");
    throw std::runtime_error("bug");
  }};
  const std::vector<std::pair<std::string, int>> cases{
      {"join x -o json", 1}, {"join --nonsense -ojson", 2}, {"--output=json token typo", 2}};
  for (const auto& [line, code] : cases) {
    CHECK(shell.run(line) == code);
    const auto document = parsed(shell.out);
    CHECK(kubeio::integer_at(document.json(), "schemaVersion") == 1);
    CHECK(kubeio::integer_at(document.json(), "exitCode") == code);
    CHECK(kubeio::items_at(document.json(), "errors").size() == 1);
  }
  shell.run("get -o json");
  CHECK(shell.out == "stray");
}

TEST_CASE("a dry run prints its plan, with secrets redacted") {
  using Kind = core::Note::Kind;
  Shell shell;
  shell.reports(
      {.outcome = {.steps = {creation(core::kinds::k_secret, R"({"data": {"key": "hunter2"}})")},
                   .notes = {{Kind::deleting, "m", "Pod p"}, {Kind::kept, "m", "Pod q", "r", "n"}}},
       .fields = parsed(R"({"own": "field"})")});
  CHECK(shell.run("join x --dry-run") == 0);
  CHECK(shell.out ==
        "would create Secret ns/x on member1: why\nwould be deleted: m: Pod p\n"
        "kept: m: Pod q: r\n  next: n\ndry run: nothing was changed\n");
  CHECK(shell.err.empty());
  shell.run("join x -o json");
  CHECK(parsed(shell.out).text("own") == "field");
  CHECK_FALSE(has(shell.out, "body"));

  for (const auto& step :
       {creation(core::kinds::k_secret,
                 R"({"data": {"a": "hunter2"}, "stringData": {"b": "hunter2"}})"),
        creation(core::kinds::k_csr, R"({"spec": {"request": "hunter2"}})"),
        creation(core::kinds::k_cluster, R"({"spec": {"proxyURL": "http://u:hunter2@p"}})"),
        creation(core::kinds::k_work,
                 R"({"manifests": [{"kind": "Secret", "data": {"a": "hunter2"}}]})")}) {
    shell.reports({.outcome = {.steps = {step}}});
    shell.run("join x --dry-run -o json");
    CHECK(has(shell.out, "<redacted>"));
    CHECK_FALSE(has(shell.out, "hunter2"));
  }
}

TEST_CASE("a closed pipe on stdout is not a failure, but a full disk is") {
  Shell shell{.body = echo, .write_error = EPIPE};
  CHECK(shell.run("join x") == 0);
  shell.write_error = ENOSPC;
  CHECK(shell.run("join x") == 1);
}

TEST_CASE("a terminal gets colour, unless NO_COLOR is set or TERM is dumb") {
  Shell shell;
  shell.invocation.streams.err.is_terminal = true;
  shell.run("typo");
  CHECK(has(shell.err, "\x1b["));
  for (const auto& environment : {kubeio::StringMap{{"NO_COLOR", "1"}}, {{"TERM", "dumb"}}}) {
    shell.invocation.environment = environment;
    shell.run("typo");
    CHECK_FALSE(has(shell.err, "\x1b["));
  }
}

TEST_CASE("a prompt is confirmed only by a yes that is typed on a terminal outside CI") {
  Shell shell{.body = [](Context& context) {
    return Report{.lines = {context.console.confirm("Sure?") ? "yes" : "no"}};
  }};
  std::array<int, 2> keys{};
  REQUIRE(pipe(keys.data()) == 0);
  const std::string typed = " Yes\n\nyep\ny";
  REQUIRE(write(keys[1], typed.data(), typed.size()) == std::ssize(typed));
  close(keys[1]);
  shell.invocation.streams.keyboard = keys[0];
  shell.invocation.streams.err.is_terminal = true;
  shell.invocation.environment = {{"CI", "true"}};
  shell.run("join x");
  CHECK(shell.out + shell.err == "no\n");
  shell.invocation.environment = {};
  for (const char* answer : {"yes\n", "no\n", "no\n", "no\n"}) {
    shell.run("join x");
    CHECK(shell.out == answer);
  }
  close(keys[0]);
}
