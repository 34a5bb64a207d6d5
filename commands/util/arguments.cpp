#include <stdexcept>

#include "commands/util/command.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

template <class T>
const T& value_of(const Arguments& args, std::string_view name) {
  const auto found = args.values.find(name);
  const T* value = found == args.values.end() ? nullptr : std::get_if<T>(&found->second);
  if (value == nullptr) {
    throw std::logic_error("no flag --" + std::string(name) + " of this type is declared");
  }
  return *value;
}

}  // namespace

const std::string& Arguments::text(std::string_view name) const {
  return value_of<std::string>(*this, name);
}

bool Arguments::flag(std::string_view name) const {
  return value_of<bool>(*this, name);
}

std::int64_t Arguments::integer(std::string_view name) const {
  return value_of<std::int64_t>(*this, name);
}

double Arguments::number(std::string_view name) const {
  return value_of<double>(*this, name);
}

kubeio::Duration Arguments::duration(std::string_view name) const {
  return value_of<kubeio::Duration>(*this, name);
}

const std::vector<std::string>& Arguments::list(std::string_view name) const {
  return value_of<std::vector<std::string>>(*this, name);
}

bool Arguments::given(std::string_view name) const {
  return kubeio::contains(given_flags, name);
}

}  // namespace commands
