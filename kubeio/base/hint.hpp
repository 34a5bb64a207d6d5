#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

// What to do next, as a value. A command in it names its cluster, and becomes text only when it is
// printed, with the kubeconfig and context that the user gave for that cluster.
namespace kubeio {

/// A command line that the user may paste into a shell.
class PrintedCommand {
 public:
  enum class Program { own, kubectl };
  /// Not quoted.
  using Words = std::vector<std::string>;

  /// A cluster that the command acts on, and the flags by which the command is told of it.
  struct Target {
    std::string cluster;
    std::string file_flag;
    std::string context_flag;
    /// Stands for a kubeconfig that the user has not given. It names no file, so the line fails.
    std::string placeholder;
    /// Without the file's flag, the command reads `KUBECONFIG` or `~/.kube/config`.
    bool has_default_file = false;

    bool operator==(const Target&) const = default;
  };

  PrintedCommand(Program program, Target target, Words arguments);
  /// One of our commands that acts on two clusters.
  PrintedCommand(Target first, Target second, Words arguments);
  /// One of our commands that takes no kubeconfig, such as `sandbox down` or a `--help`.
  [[nodiscard]] static PrintedCommand local(Words arguments);

  bool operator==(const PrintedCommand&) const = default;

 private:
  friend class HintPrinter;
  PrintedCommand() = default;

  Program m_program = Program::own;
  std::vector<Target> m_targets;
  Words m_arguments;
};

/// Prose and commands in sequence. A command should end its line, so that it is easy to copy.
class Hint {
 public:
  Hint() = default;
  // NOLINTBEGIN(google-explicit-constructor,hicpp-explicit-conversions): each is a whole hint.
  Hint(std::string prose);
  Hint(const char* prose) : Hint(std::string(prose)) {}
  Hint(PrintedCommand command);
  // NOLINTEND(google-explicit-constructor,hicpp-explicit-conversions)

  [[nodiscard]] bool empty() const { return m_parts.empty(); }

  Hint& operator+=(const Hint& more);
  friend Hint operator+(Hint first, const Hint& second) {
    first += second;
    return first;
  }
  bool operator==(const Hint&) const = default;

 private:
  friend class HintPrinter;

  struct Part {
    std::string prose;
    std::optional<PrintedCommand> command;  ///< It follows the prose.

    bool operator==(const Part&) const = default;
  };

  std::vector<Part> m_parts;
};

/// How the user reaches one cluster.
struct GivenKubeconfig {
  std::string file;     ///< Empty if no single file holds it.
  std::string context;  ///< Empty: the current one.
  /// It was found through `KUBECONFIG` or `~/.kube/config`, so a command that looks there too needs
  /// no flag for it.
  bool is_default_file = false;
};

/// Turns hints into text. For a cluster that it has not been told of, it prints the placeholder.
class HintPrinter {
 public:
  /// As it was invoked, and quoted: `build/musterctl`, `kubectl muster`.
  void set_program(std::string program) { m_program = std::move(program); }
  void set_kubeconfig(const std::string& cluster, GivenKubeconfig given);

  [[nodiscard]] std::string text(const Hint& hint) const;

 private:
  [[nodiscard]] std::string line(const PrintedCommand& command) const;
  [[nodiscard]] std::string flags(const PrintedCommand::Target& target) const;

  std::string m_program = "musterctl";
  std::map<std::string, GivenKubeconfig> m_kubeconfigs;
};

}  // namespace kubeio
