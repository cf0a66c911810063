#include "store/caller.hpp"

#include <algorithm>

namespace edgeseal::store {
namespace {

// A value may have a hundred bytes or a million, so each page's count follows from the page before.
constexpr std::uint64_t kPageBytes = std::uint64_t{128} * 1024;
constexpr std::uint64_t kFirstCount = 2;
constexpr std::uint64_t kCountGrowth = 8;
constexpr std::uint64_t kLargestCount = 1000;

}  // namespace

void Calls::make(Request request, std::function<void(Answer&)> on_answer) {
  new_.push_back({++last_id_, std::move(request)});
  unanswered_.emplace(last_id_, std::move(on_answer));
}

void Calls::answer(Response& response) {
  if (const auto call = unanswered_.extract(response.id)) call.mapped()(response.answer);
}

struct Caller::Scanning {
  std::string_view key;
  Visit visit;
  std::function<void()> then;
  Otherwise otherwise;
};

void Caller::scan(std::string_view key, Visit visit, std::function<void()> then, Otherwise otherwise) {
  scan_on(std::make_shared<Scanning>(Scanning{key, std::move(visit), std::move(then), std::move(otherwise)}),
          "", kFirstCount);
}

void Caller::scan_on(const std::shared_ptr<Scanning>& scanning, std::string cursor, std::uint64_t count) {
  const auto take_page = [this, scanning, count](Scan::Answer& page) {
    std::uint64_t bytes = 1;
    for (const auto& [field, value] : page.fields) {
      scanning->visit(field, value);
      bytes += value.size();
    }
    if (page.cursor.empty()) return scanning->then();
    const std::uint64_t fitting = 1 + kPageBytes * std::max<std::size_t>(page.fields.size(), 1) / bytes;
    scan_on(scanning, std::move(page.cursor), std::min({fitting, count * kCountGrowth, kLargestCount}));
  };
  ask(Scan{scanning->key, std::move(cursor), count}, take_page, scanning->otherwise);
}

void Caller::fail(std::string cause) {
  if (failure_->empty()) *failure_ = std::move(cause);
}

}  // namespace edgeseal::store
