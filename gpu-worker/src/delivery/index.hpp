// Finds the subscriptions that a topic matches, across all of this worker's partitions.
#pragma once

#include <memory>
#include <vector>

#include "contract/topics.hpp"
#include "delivery/subscription.hpp"

namespace edgeseal {

class SubscriptionIndex {
 public:
  void add(Subscription& subscription);
  void remove(Subscription& subscription);
  void match(std::string_view topic, std::vector<Subscription*>& found) const;
  [[nodiscard]] bool empty() const { return root_.empty(); }

 private:
  struct Node {
    std::vector<Subscription*> subscriptions;
    TextMap<std::unique_ptr<Node>> literals;
    std::unique_ptr<Node> one_level;
    std::unique_ptr<Node> any_levels;

    std::unique_ptr<Node>& child(std::string_view level);
    [[nodiscard]] bool empty() const {
      return subscriptions.empty() && literals.empty() && !one_level && !any_levels;
    }
  };

  static void remove_below(Node& node, Levels levels, Subscription& subscription);
  static void match_below(const Node& node, Levels levels, bool wildcards, std::vector<Subscription*>& found);

  Node root_;
};

}  // namespace edgeseal
