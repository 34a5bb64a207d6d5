#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

// Hints tell the user what to do next. A command in a hint records which cluster it acts on, and is
// turned into text only when it is printed, with the kubeconfig and context that the user gave for
// that cluster.
namespace kubeio {

/// A command line that the user may paste into a shell.
class PrintedCommand {
 public:
  enum class Program { own, kubectl };
  /// The command's arguments, without shell quoting.
  using Words = std::vector<std::string>;

  /// A cluster that the command acts on, and the flags that select its kubeconfig and context.
  struct Target {
    std::string cluster;
    std::string file_flag;
    std::string context_flag;
    /// Printed if the user gave no kubeconfig for the cluster. The placeholder is not the name of a
    /// file, so the command fails if it is pasted unchanged.
    std::string placeholder;
    /// Whether the command reads `KUBECONFIG` or `~/.kube/config` when `file_flag` is left out.
    bool has_default_file = false;

    bool operator==(const Target&) const = default;
  };

  PrintedCommand(Program program, Target target, Words arguments);
  /// A musterctl command that acts on two clusters.
  PrintedCommand(Target first, Target second, Words arguments);
  /// A musterctl command that takes no kubeconfig, such as `sandbox down` or any `--help`.
  [[nodiscard]] static PrintedCommand local(Words arguments);

  bool operator==(const PrintedCommand&) const = default;

 private:
  friend class HintPrinter;
  PrintedCommand() = default;

  Program m_program = Program::own;
  std::vector<Target> m_targets;
  Words m_arguments;
};

/// A sequence of prose and commands. A command should come last on its line, so that it is easy to
/// copy.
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
    std::optional<PrintedCommand> command;  ///< Printed after `prose`.

    bool operator==(const Part&) const = default;
  };

  std::vector<Part> m_parts;
};

/// The kubeconfig and context that the user gave for one cluster.
struct GivenKubeconfig {
  std::string file;     ///< Empty if the kubeconfig is not a single file.
  std::string context;  ///< Empty means the current context.
  /// Whether the file was found through `KUBECONFIG` or `~/.kube/config`. If so, a printed command
  /// that searches the same places needs no kubeconfig flag.
  bool is_default_file = false;
};

/// Turns hints into text. Prints the target's placeholder for any cluster that was not passed to
/// `set_kubeconfig`.
class HintPrinter {
 public:
  /// Sets the program's name as the user invoked it, already quoted for the shell:
  /// `build/musterctl` or `kubectl muster`.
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
