#include "kubeio/base/hint.hpp"

#include <utility>

#include "kubeio/base/text.hpp"

namespace kubeio {

PrintedCommand::PrintedCommand(Program program, Target target, Words arguments)
    : m_program(program), m_targets{std::move(target)}, m_arguments(std::move(arguments)) {}

PrintedCommand::PrintedCommand(Target first, Target second, Words arguments)
    : m_targets{std::move(first), std::move(second)}, m_arguments(std::move(arguments)) {}

PrintedCommand PrintedCommand::local(Words arguments) {
  PrintedCommand command;
  command.m_arguments = std::move(arguments);
  return command;
}

Hint::Hint(std::string prose) {
  if (!prose.empty()) {
    m_parts.push_back({.prose = std::move(prose)});
  }
}

Hint::Hint(PrintedCommand command) {
  m_parts.push_back({.command = std::move(command)});
}

Hint& Hint::operator+=(const Hint& more) {
  for (Part& part : std::vector(more.m_parts)) {  // Copied because `more` may be `*this`.
    // Adjacent prose is merged, so that hints with the same text compare equal.
    if (m_parts.empty() || m_parts.back().command) {
      m_parts.emplace_back();
    }
    m_parts.back().prose += part.prose;
    m_parts.back().command = std::move(part.command);
  }
  return *this;
}

void HintPrinter::set_kubeconfig(const std::string& cluster, GivenKubeconfig given) {
  m_kubeconfigs[cluster] = std::move(given);
}

std::string HintPrinter::text(const Hint& hint) const {
  std::string text;
  for (const auto& [prose, command] : hint.m_parts) {
    text += prose;
    text += command ? line(*command) : "";
  }
  return text;
}

std::string HintPrinter::line(const PrintedCommand& command) const {
  std::string line = command.m_program == PrintedCommand::Program::own ? m_program : "kubectl";
  for (const std::string& word : command.m_arguments) {
    line += " " + shell_word(word);
  }
  for (const auto& target : command.m_targets) {
    line += flags(target);
  }
  return line;
}

std::string HintPrinter::flags(const PrintedCommand::Target& target) const {
  const auto found = m_kubeconfigs.find(target.cluster);
  const GivenKubeconfig given = found == m_kubeconfigs.end() ? GivenKubeconfig() : found->second;
  std::string flags;
  if (!given.is_default_file || !target.has_default_file) {
    flags = " --" + target.file_flag + " " +
            (given.file.empty() ? target.placeholder : shell_word(given.file));
  }
  if (!given.context.empty()) {
    flags += " --" + target.context_flag + " " + shell_word(given.context);
  }
  return flags;
}

}  // namespace kubeio
