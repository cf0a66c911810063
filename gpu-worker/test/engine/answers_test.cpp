// Every engine, CPU path and kernel gives the same, right answers.
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/opencl/kernels.hpp"
#include "engine/self_test.hpp"
#include "engine/sha256.hpp"
#include "support.hpp"

namespace edgeseal::engine {
namespace {

std::map<std::string, Options> subjects() {
  std::map<std::string, Options> all;
  for (const char* engine : {"auto", "cpu", "portable"}) all[engine] = options_for(engine);
  for (std::size_t i = 0; const es_path* path = es_path_at(i); i++) {
    Options& options = all[std::string("cpu_") + es_path_name(path)] = options_for("cpu");
    options.cpu_path = es_path_name(path);
  }
  for (const Kernel& kernel : all_kernels()) {
    Options& options = all["opencl_" + std::string(kernel.name)] =
        options_for("opencl", std::string(kernel.name));
    options.cpu_stands_in = false;
  }
  return all;
}

std::vector<std::string> subject_names() {
  std::vector<std::string> names;
  for (const auto& [name, options] : subjects()) names.push_back(name);
  return names;
}

class Answers : public testing::TestWithParam<std::string> {
 protected:
  static Engine& engine() {
    if (!started_.contains(GetParam())) started_[GetParam()] = make_engine(subjects().at(GetParam()));
    return *started_[GetParam()];
  }
  static std::vector<std::uint8_t> suites() { return suites_of(subjects().at(GetParam()).opencl_kernel); }
  static void TearDownTestSuite() { started_.clear(); }

 private:
  static inline std::map<std::string, std::unique_ptr<Engine>> started_;
};

std::string upper_hex(const std::uint8_t* bytes, std::size_t size) {
  return to_hex({bytes, size}, "0123456789ABCDEF");
}

// The digests are those of the designers' files, with record 1 as ESTATE's specification has it.
TEST_P(Answers, RegenerateTheKnownAnswerFiles) {
  const std::map<std::string, std::string> digests{
      {"estate-tweaes", "086f6fdd5a4448706daecbc2e3be62990d783bd78efbeab4941fc231d304aba0"},
      {"sestate-tweaes", "179b9977c463c26f406d652d710fecb204b9375489a78280c62183e9570e1653"},
      {"estate-twegift", "94ac5e81cf698b3e8a454f4dcfb218dacc888ecf5ebd3806a520a9b85f6c5043"},
      {"ascon-aead128", "bbbc34692fe05e5fda0a3b025585622ab3e3747495e5e3655b29aae8c2a4bd33"}};
  Bytes counting(80);
  std::iota(counting.begin(), counting.end(), 0);
  for (const std::uint8_t id : suites()) {
    const std::string suite = es_suite_by_id(id)->name;
    const std::string& digest = digests.at(suite);
    std::vector<MessageShape> shapes(std::size_t{33} * 33);
    for (std::uint32_t i = 0; i < shapes.size(); i++) shapes[i] = {id, i % 33, i / 33};
    SampleBatch batch(shapes);
    const std::size_t spacing = suite == "ascon-aead128" ? 16 : 0;
    for (std::size_t i = 0; i < shapes.size(); i++) {
      batch.to_seal[i].input = &counting[2 * spacing];
      for (es_job* job : {&batch.to_seal[i], &batch.to_open[i]}) {
        job->key = counting.data();
        job->nonce = &counting[spacing];
        job->ad = &counting[3 * spacing];
      }
    }
    engine().run(Direction::seal, batch.to_seal);
    engine().run(Direction::open, batch.to_open);

    std::string sealed_file;
    std::string opened_file;
    for (std::size_t i = 0; i < shapes.size(); i++) {
      const es_job& job = batch.to_seal[i];
      const auto record = [&](const std::uint8_t* text) {
        return "Count = " + std::to_string(i + 1) + "\nKey = " + upper_hex(job.key, 16) +
               "\nNonce = " + upper_hex(job.nonce, 16) + "\nPT = " + upper_hex(text, job.input_size) +
               "\nAD = " + upper_hex(job.ad, job.ad_size) +
               "\nCT = " + upper_hex(job.output, job.input_size + 16) + "\n\n";
      };
      sealed_file += record(job.input);
      opened_file += record(batch.to_open[i].output);
    }
    EXPECT_EQ(sha256_hex(sealed_file), digest) << suite;
    EXPECT_EQ(sha256_hex(opened_file), digest) << suite;
    EXPECT_EQ(count_status(batch.to_open, ES_OK), shapes.size()) << suite;
  }
}

TEST_P(Answers, MatchTheLongVectors) {
  const char* moved = std::getenv("EDGESEAL_TEST_VECTORS");  // in the bundle for GPU hosts
  std::ifstream file(moved != nullptr ? moved : DEFAULT_LONG_VECTORS);
  std::vector<MessageShape> shapes;
  std::vector<std::map<std::string, Bytes>> vectors;
  for (std::string line; std::getline(file, line);) {
    const auto fields = nlohmann::json::parse(line).get<std::map<std::string, std::string>>();
    auto& vector = vectors.emplace_back();
    for (const char* name : {"key", "nonce", "ad", "plaintext", "sealed"})
      vector[name] = from_hex(fields.at(name)).value();
    shapes.push_back({es_suite_by_name(fields.at("suite").c_str())->id,
                      static_cast<std::uint32_t>(vector["ad"].size()),
                      static_cast<std::uint32_t>(vector["plaintext"].size())});
  }
  ASSERT_EQ(vectors.size(), 180U);

  for (const Direction direction : {Direction::seal, Direction::open}) {
    const bool sealing = direction == Direction::seal;
    SampleBatch batch(shapes);
    const std::span<es_job> jobs = batch.jobs(direction);
    for (std::size_t i = 0; i < jobs.size(); i++) {
      jobs[i].key = vectors[i]["key"].data();
      jobs[i].nonce = vectors[i]["nonce"].data();
      jobs[i].ad = vectors[i]["ad"].data();
      jobs[i].input = vectors[i][sealing ? "plaintext" : "sealed"].data();
    }
    engine().run(direction, jobs);
    EXPECT_EQ(count_status(jobs, ES_OK), jobs.size());
    for (std::size_t i = 0; i < jobs.size(); i++) {
      const Bytes& expected = vectors[i][sealing ? "sealed" : "plaintext"];
      ASSERT_EQ(to_hex({jobs[i].output, expected.size()}), to_hex(expected)) << "line " << i + 1;
    }
  }
}

TEST_P(Answers, AgreeOnRandomMixedBatches) {
  for (const std::size_t size : {0, 1, 2, 5, 31, 33, 97, 130, 2500}) {
    SampleBatch batch(random_shapes(size, size, suites()), size);
    EXPECT_NO_THROW(check_batch(running_on(engine()), batch)) << "size and seed " << size;
  }
}

TEST_P(Answers, AreTheSameInPlace) {
  const auto shapes = random_shapes(500, 7, suites());
  SampleBatch batch(shapes);
  move_in_place(batch);
  engine().run(Direction::seal, batch.to_seal);
  EXPECT_TRUE(batch.sealed == sealed_by_portable(shapes));
  engine().run(Direction::open, batch.to_open);
  EXPECT_TRUE(opened_texts(batch) == batch.plaintexts);
}

TEST_P(Answers, AChangedBitFailsThatMessageAloneAndReleasesNothing) {
  const std::uint64_t seed = 11;
  SampleBatch batch(random_shapes(1500, seed, suites()));
  engine().run(Direction::seal, batch.to_seal);
  std::ranges::fill(batch.opened, 0xaa);

  std::mt19937_64 random(seed);
  std::vector<bool> changed;
  for (const es_job& job : batch.to_open) {
    const std::uint32_t text_size = job.input_size - 16;
    const std::span<const std::uint8_t> parts[] = {{job.key, 16},
                                                   {job.nonce, 16},
                                                   {job.ad, job.ad_size},
                                                   {job.input, text_size},
                                                   {job.input + text_size, 16},
                                                   {},
                                                   {}};
    const auto part = parts[random() % std::size(parts)];
    changed.push_back(!part.empty());
    if (!part.empty()) const_cast<std::uint8_t&>(part[random() % part.size()]) ^= 1 << random() % 8;
  }
  engine().run(Direction::open, batch.to_open);

  for (std::size_t i = 0; i < changed.size(); i++) {
    const es_job& original = batch.to_seal[i];
    const Bytes expected =
        changed[i] ? Bytes(original.input_size) : Bytes(original.input, original.input + original.input_size);
    ASSERT_EQ(batch.to_open[i].status, changed[i] ? ES_FORGED : ES_OK)
        << "message " << i << ", seed " << seed;
    ASSERT_EQ(to_hex({batch.to_open[i].output, expected.size()}), to_hex(expected)) << "message " << i;
  }
}

TEST_P(Answers, RefuseMalformedJobsAndGoOn) {
  SampleBatch batch(std::vector(4, standard_message(1)));
  engine().run(Direction::seal, batch.to_seal);
  batch.to_open[0].input_size = 15;
  batch.to_open[1].suite = 255;
  batch.to_open[1].status = ES_OK;
  batch.to_open[2].nonce_size = 12;
  engine().run(Direction::open, batch.to_open);
  EXPECT_EQ(batch.to_open[0].status, ES_FORGED);
  EXPECT_EQ(batch.to_open[1].status, ES_UNKNOWN_SUITE);
  EXPECT_EQ(batch.to_open[2].status, ES_BAD_NONCE);
  EXPECT_EQ(batch.to_open[3].status, ES_OK);
}

INSTANTIATE_TEST_SUITE_P(Engines, Answers, testing::ValuesIn(subject_names()), test_name);

}  // namespace
}  // namespace edgeseal::engine
