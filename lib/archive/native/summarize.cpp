#include "summarize.hpp"

#include <algorithm>
#include <map>

#include "chunk.hpp"
#include "numbers.hpp"

namespace edgeseal::archive {
namespace {

class Series {
 public:
  void add(std::int64_t start_ms, const Message& message, double value) {
    const auto captured_ms = static_cast<double>(message.captured_ms());
    const auto received_ms = static_cast<double>(message.received_ms);
    if (last_ == nullptr || last_->start_ms != static_cast<double>(start_ms)) {
      const Cell empty{static_cast<double>(start_ms), 0, value, value, 0, value, captured_ms, received_ms};
      last_ = &cells_.try_emplace(cells_.end(), start_ms, empty)->second;
    }
    Cell& cell = *last_;
    cell.count += 1;
    cell.min = std::min(cell.min, value);
    cell.max = std::max(cell.max, value);
    cell.sum += value;
    cell.first_received_ms = std::min(cell.first_received_ms, received_ms);
    if (captured_ms < cell.last_captured_ms) return;
    cell.last = value;
    cell.last_captured_ms = captured_ms;
  }

  [[nodiscard]] std::vector<Cell> cells() const {
    std::vector<Cell> cells;
    cells.reserve(cells_.size());
    for (const auto& [start_ms, cell] : cells_) cells.push_back(cell);
    return cells;
  }

 private:
  std::map<std::int64_t, Cell> cells_;
  Cell* last_ = nullptr;
};

// One topic's.
struct Fields {
  std::map<std::string, Series> by_name;
  // The last message's, which the next is likely to have in the same order.
  std::vector<std::pair<const std::string, Series>*> by_place;

  Series& find(std::size_t place, const std::string& name) {
    if (place >= by_place.size()) by_place.resize(place + 1);
    auto*& known = by_place[place];
    if (known == nullptr || known->first != name) known = &*by_name.try_emplace(name).first;
    return known->second;
  }
};

}  // namespace

std::vector<Summary> summarize(std::span<const std::string_view> chunks, Wanted wanted,
                               const std::optional<std::string>& only_field, std::int64_t step_ms) {
  std::map<std::pair<std::string, std::string>, Fields> topics;
  auto topic = topics.end();
  Numbers numbers;
  for (const std::string_view chunk : chunks) {
    Messages messages;
    read_chunk(messages, chunk);
    for (const Message& message : messages.items) {
      if (!wanted.has(message)) continue;
      if (topic == topics.end() || topic->first.first != message.sender ||
          topic->first.second != message.topic)
        topic = topics.try_emplace({std::string(message.sender), std::string(message.topic)}).first;
      const std::int64_t captured_ms = message.captured_ms();
      const std::int64_t start_ms = captured_ms - (captured_ms % step_ms + step_ms) % step_ms;
      std::size_t place = 0;
      for (const auto& [name, value] : numbers.of(message.payload)) {
        if (!only_field || name == *only_field)
          topic->second.find(place++, name).add(start_ms, message, value);
      }
    }
  }

  std::vector<Summary> summaries;
  for (const auto& [name, fields] : topics) {
    for (const auto& [field, series] : fields.by_name)
      summaries.push_back({name.first, name.second, field, series.cells()});
  }
  return summaries;
}

}  // namespace edgeseal::archive
