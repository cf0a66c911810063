#include "engine/self_test.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "engine/cpu_engine.hpp"

namespace edgeseal::engine {
namespace {

// Key, nonce, text and associated data count up: from 0, and from 1, 2 and 3 times `spacing`.
struct KnownAnswer {
  std::string_view suite;
  std::uint32_t size;  // of the text, and of the associated data
  std::size_t spacing;
  std::string_view sealed;
};

// From the designers' known-answer files: record 579 of ESTATE's, and record 35 of Ascon's.
constexpr std::array kKnownAnswers{
    KnownAnswer{"estate-tweaes", 17, 0, "71a791e5a0ae4afe0578498fe089dc1b7afbcf8104b5808979e155043284c43dfd"},
    KnownAnswer{"sestate-tweaes", 17, 0,
                "a49afee339d8cf504b50ae555b8aadf33082a45a75addb21d862df7e420c37cd8c"},
    KnownAnswer{"estate-twegift", 17, 0,
                "2d0d95ed0d0edcaf3d95701321cdf2cacee7bee931f30db2c76b306968bcdc21e6"},
    KnownAnswer{"ascon-aead128", 1, 16, "962b8016836c75a7d86866588ca245d886"},
};

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error("self-test failed: " + otherwise);
}

bool all_have(std::span<const es_job> jobs, es_status status) {
  return std::ranges::all_of(jobs, [&](const es_job& job) { return job.status == status; });
}

void check_known_answer(const RunBatch& run, std::uint8_t suite, const KnownAnswer& known) {
  std::array<std::uint8_t, 64> counting{};
  std::iota(counting.begin(), counting.end(), 0);
  Bytes sealed(known.sealed.size() / 2);
  const auto from = [&](std::size_t n) { return &counting[n * known.spacing]; };
  es_job job{sealed.data(), from(0), from(1), from(3), from(2), known.size, known.size, suite, ES_OK, 0};
  run(Direction::seal, {&job, 1});
  require(to_hex(sealed) == known.sealed, std::string(known.suite) + " missed its known answer");
}

}  // namespace

void check_batch(const RunBatch& run, SampleBatch& batch) {
  std::vector<es_job> reference = batch.to_seal;
  run_on_path(find_cpu_path("portable"), Direction::seal, reference);
  const Bytes expected = batch.sealed;
  std::ranges::fill(batch.sealed, 0);
  run(Direction::seal, batch.to_seal);
  require(all_have(batch.to_seal, ES_OK) && batch.sealed == expected,
          "sealing differs from the portable path");

  run(Direction::open, batch.to_open);
  require(all_have(batch.to_open, ES_OK) && batch.opened == batch.plaintexts, "opening lost the plaintext");

  for (const es_job& job : batch.to_seal) job.output[job.input_size] ^= 1;
  run(Direction::open, batch.to_open);
  require(all_have(batch.to_open, ES_FORGED) && batch.opened == Bytes(batch.opened.size()),
          "a forgery was opened");
  std::ranges::copy(expected, batch.sealed.begin());
}

void self_test(const RunBatch& run, std::span<const std::uint8_t> suites) {
  std::vector<MessageShape> shapes;
  for (const std::uint8_t suite : suites) {
    for (const KnownAnswer& known : kKnownAnswers) {
      if (known.suite == es_suite_by_id(suite)->name) check_known_answer(run, suite, known);
    }
    for (const std::uint32_t ad_size : {0, 1, 16, 17, 40}) {
      for (const std::uint32_t text_size : {0, 1, 15, 16, 17, 32, 33, 80}) {
        shapes.push_back({suite, ad_size, text_size});
      }
    }
  }
  SampleBatch batch(shapes);
  check_batch(run, batch);
}

}  // namespace edgeseal::engine
