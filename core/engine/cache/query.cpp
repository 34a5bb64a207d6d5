#include "core/engine/cache/query.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool holds(std::string_view term, const Object& object) {
  const auto sign = term.find_first_of("!=");
  if (sign == std::string_view::npos) {
    return false;
  }
  const auto value = term.substr(std::min(term.find_first_not_of("!=", sign), term.size()));
  return (object.text(term.substr(0, sign)) == value) == (term[sign] == '=');
}

}  // namespace

std::string resource_key(const ResourceType& type) {
  return type.plural + "." + type.group();
}

std::string object_key(const std::string& ns, const std::string& name) {
  return ns + " " + name;
}

QueryFilter::QueryFilter(Query query)
    : m_query(std::move(query)),
      m_labels(kubeio::parse_selector(m_query.label_selector).value_or(kubeio::Selector())) {}

bool QueryFilter::selects(const Object& object) const {
  const auto terms = kubeio::split(m_query.field_selector, ',');
  return (m_query.ns.empty() || m_query.ns == object.ns()) &&
         (m_query.name.empty() || m_query.name == object.name()) &&
         m_labels.matches(object.meta().labels) &&
         std::all_of(terms.begin(), terms.end(),
                     [&](const std::string& term) { return holds(term, object); });
}

}  // namespace core
