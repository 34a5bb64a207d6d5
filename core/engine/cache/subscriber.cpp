#include "core/engine/cache/subscriber.hpp"

#include <utility>

namespace core {
namespace {

std::string write_result_key(const Endpoint& endpoint, const ObjectRef& ref) {
  return endpoint.cluster + ' ' + ref.type.api_version + ' ' + describe(ref);
}

}  // namespace

Topic::~Topic() {
  for (const Subscription& subscription : m_subscriptions) {
    subscription.subscriber->m_links[subscription.link].topic = nullptr;
  }
}

void Topic::wake() const {
  for (const Subscription& subscription : m_subscriptions) {
    subscription.subscriber->wake();
  }
}

void Subscriber::begin_reconcile() {
  static std::uint64_t reconciles = 0;
  m_reconcile_id = ++reconciles;
  m_confirmed = 0;
  pending_reads = std::vector<Error>();
  read_deadline.reset();
  if (m_carried_state) {
    m_carried_state->earlier_facts = std::exchange(m_carried_state->facts, {});
    m_carried_state->earlier_write_results = std::exchange(m_carried_state->write_results, {});
  }
}

void Subscriber::subscribe(Topic& topic) {
  if (std::exchange(topic.m_last_reconcile_id, m_reconcile_id) == m_reconcile_id) {
    return;
  }
  if (m_confirmed == m_links.size() || m_links[m_confirmed].topic != &topic) {
    unlink_from(m_confirmed);
    m_links.push_back({&topic, topic.m_subscriptions.size()});
    topic.m_subscriptions.push_back({this, m_confirmed});
  }
  ++m_confirmed;
}

void Subscriber::unlink_from(std::size_t first) {
  for (; m_links.size() > first; m_links.pop_back()) {
    if (const Link link = m_links.back(); link.topic != nullptr) {
      auto& subscriptions = link.topic->m_subscriptions;
      const Topic::Subscription moved = subscriptions[link.subscription] = subscriptions.back();
      moved.subscriber->m_links[moved.link].subscription = link.subscription;
      subscriptions.pop_back();
    }
  }
}

void Subscriber::end_reconcile() {
  unlink_from(m_confirmed);
  if (m_carried_state && m_carried_state->facts.empty() && m_carried_state->write_results.empty()) {
    m_carried_state.reset();
  } else if (m_carried_state) {
    m_carried_state->earlier_facts.clear();
    m_carried_state->earlier_write_results.clear();
  }
}

void Subscriber::keep_carried_state() {
  if (m_carried_state) {
    m_carried_state->facts.merge(m_carried_state->earlier_facts);
    m_carried_state->write_results.merge(m_carried_state->earlier_write_results);
  }
}

void Subscriber::forget() {
  begin_reconcile();
  end_reconcile();
}

Subscriber::CarriedState& Subscriber::carried_state() {
  if (!m_carried_state) {
    m_carried_state = std::make_unique<CarriedState>();
  }
  return *m_carried_state;
}

void Subscriber::store_write_result(WriteResult write_result) {
  const std::string key = write_result_key(write_result.step.endpoint, write_result.step.write.ref);
  carried_state().write_results.insert_or_assign(key, std::move(write_result));
}

std::optional<WriteResult> Subscriber::find_write_result(const Endpoint& endpoint,
                                                         const ObjectRef& ref) {
  if (!m_carried_state) {
    return std::nullopt;
  }
  const std::string key = write_result_key(endpoint, ref);
  m_carried_state->write_results.insert(m_carried_state->earlier_write_results.extract(key));
  const auto found = m_carried_state->write_results.find(key);
  return found == m_carried_state->write_results.end() ? std::nullopt
                                                       : std::optional(found->second);
}

Time Subscriber::true_since(const std::string& fact, Time now) {
  const auto& earlier_facts = carried_state().earlier_facts;
  const auto earlier = earlier_facts.find(fact);
  return carried_state()
      .facts.try_emplace(fact, earlier == earlier_facts.end() ? now : earlier->second)
      .first->second;
}

}  // namespace core
