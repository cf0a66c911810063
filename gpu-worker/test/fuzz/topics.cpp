// Three lines: a role's filter, a subscription's filter, and a topic.
#include "contract/topics.hpp"

#include "stand_ins.hpp"

void edgeseal::fuzz::run(std::string_view input) {
  const std::string_view granted = next_line(input);
  const std::string_view wanted = next_line(input);
  const std::string_view topic = input;
  const bool allowed = covers(granted, wanted);
  const bool matched = covers(wanted, topic);
  if (!valid_filter(granted) || !valid_filter(wanted) || !valid_topic(topic)) return;
  require(valid_filter(topic) && covers(topic, topic), "a topic is a filter that matches itself");
  require(!allowed || !matched || covers(granted, topic), "a subscription gets nothing beyond its role");
}
