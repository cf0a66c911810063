#include "delivery/index.hpp"

namespace edgeseal {

std::unique_ptr<SubscriptionIndex::Node>& SubscriptionIndex::Node::child(std::string_view level) {
  if (level == "+") return one_level;
  return level == "#" ? any_levels : literals[std::string(level)];
}

void SubscriptionIndex::add(Subscription& subscription) {
  Node* node = &root_;
  for (Levels levels(subscription.filter); !levels.done();) {
    std::unique_ptr<Node>& child = node->child(levels.next());
    if (!child) child = std::make_unique<Node>();
    node = child.get();
  }
  subscription.index_slot = node->subscriptions.size();
  node->subscriptions.push_back(&subscription);
}

void SubscriptionIndex::remove(Subscription& subscription) {
  remove_below(root_, Levels(subscription.filter), subscription);
}

void SubscriptionIndex::remove_below(Node& node, Levels levels, Subscription& subscription) {
  if (levels.done()) {
    // A broadcast's node may hold a whole fleet, so the last one takes the free slot.
    Subscription* last = node.subscriptions.back();
    last->index_slot = subscription.index_slot;
    node.subscriptions[last->index_slot] = last;
    node.subscriptions.pop_back();
    return;
  }
  const std::string_view level = levels.next();
  std::unique_ptr<Node>& child = node.child(level);
  remove_below(*child, levels, subscription);
  if (!child->empty()) return;
  child.reset();
  node.literals.erase(std::string(level));
}

void SubscriptionIndex::match(std::string_view topic, std::vector<Subscription*>& found) const {
  match_below(root_, Levels(topic), !topic.starts_with('$'), found);
}

void SubscriptionIndex::match_below(const Node& node, Levels levels, bool wildcards,
                                    std::vector<Subscription*>& found) {
  const auto take = [&](const Node& from) {
    found.insert(found.end(), from.subscriptions.begin(), from.subscriptions.end());
  };
  if (wildcards && node.any_levels) take(*node.any_levels);
  if (levels.done()) return take(node);
  const std::string_view level = levels.next();
  if (wildcards && node.one_level) match_below(*node.one_level, levels, true, found);
  if (node.literals.empty()) return;
  if (const auto child = node.literals.find(level); child != node.literals.end())
    match_below(*child->second, levels, true, found);
}

}  // namespace edgeseal
