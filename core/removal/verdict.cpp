#include "core/removal/verdict.hpp"

#include "core/api/kinds.hpp"

namespace core::removal {

Verdict Verdict::stay(Reason reason, std::string why, std::vector<ObjectRef> volumes) {
  check_invariant(reason != Reason::none, "a verdict keeps a copy but has no reason: " + why);
  Verdict verdict;
  verdict.m_reason = verdict.m_root = reason;
  verdict.m_why = std::move(why);
  verdict.m_volumes = std::move(volumes);
  return verdict;
}

Verdict Verdict::stay_with(const Verdict& holder, std::string why) {
  Verdict verdict = stay(holder.root(), std::move(why));
  verdict.m_reason = Reason::needed;
  return verdict;
}

bool Verdict::is_for_data() const {
  return m_root == Reason::volumes || m_root == Reason::contents || m_root == Reason::empty_volume;
}

bool Verdict::is_temporary() const {
  return m_root == Reason::awaiting_replacement || m_root == Reason::awaiting_dependents;
}

void require(const Verdict& verdict) {
  check_invariant(verdict.allows(),
                  "a copy was to be removed against its verdict: " + verdict.why());
}

Step delete_work(const Verdict& verdict, const Object& work) {
  return delete_copy(verdict, k_control_plane, kinds::k_work, work);
}

Step delete_copy(const Verdict& verdict, const Endpoint& member, const ResourceType& type,
                 const Object& copy) {
  require(verdict);
  return {.endpoint = member,
          .write = {.verb = Verb::remove, .ref = copy.ref(type), .if_uid = copy.uid()},
          .reason = verdict.why()};
}

}  // namespace core::removal
