#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "completions/completions.hpp"

namespace commands {
namespace {

Result<Report> run_completion(Context& context) {
  const std::string& shell = context.args.positional.front();
  const std::string_view script = completions::script(shell);
  if (script.empty()) {
    return fail_usage("there is no completion for \"" + shell + "\"", "choose bash, zsh or fish");
  }
  context.console.print(script);
  return Report();
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .arguments = "bash|zsh|fish",
          .min_arguments = 1,
          .max_arguments = 1,
          .summary = "Print the completion script for a shell",
          .description =
              "The script completes commands, flags and flag values. It also completes names from "
              "the kubeconfig and the control plane that the command line refers to.\n\n"
              "If you installed musterctl from a package, the script is already installed. "
              "Otherwise, create the folder that your shell's example uses, and run the example.",
          .examples = {{"For bash, in new shells",
                        "completion bash > ~/.local/share/bash-completion/completions/musterctl"},
                       {"For zsh, in a folder of $fpath", "completion zsh > ~/.zfunc/_musterctl"},
                       {"For fish", "completion fish > ~/.config/fish/completions/musterctl.fish"}},
          .complete = one_of({"bash", "zsh", "fish"}),
          .run = run_completion};
}

}  // namespace commands
