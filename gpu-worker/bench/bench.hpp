// `edgeseal bench crypto`: times each subject on each case.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/sample_batch.hpp"
#include "timing.hpp"

namespace edgeseal::bench {

using engine::Direction;
using engine::RunBatch;

// Which cases a subject runs, each with those before it: slow subjects would take minutes over all.
enum class Scope : std::uint8_t { standard_batch, lengths, small_batches, everything };

struct Case {
  std::string name;
  Direction direction;
  std::vector<std::uint32_t> text_sizes;
  Scope scope;
};

std::vector<Case> all_cases(bool quick);
std::vector<engine::MessageShape> shapes_of(const Case& workload, std::uint8_t suite);

struct Subject {
  std::string name;
  std::uint8_t suite;  // for a peer, any suite with a 16-byte tag
  bool is_peer;
  Scope scope;
  // Starts the subject the first time. Throws, with the reason, if this machine lacks it.
  std::function<RunBatch()> start;
};

std::vector<Subject> all_subjects(const engine::Options& options, bool quick);
void run_plain(Direction direction, std::span<es_job> jobs);

struct Result {
  std::string subject;
  double nanoseconds;       // for each message
  double peer_nanoseconds;  // what to compare it with; zero if there is nothing
};

// Checks each subject's output, then times it.
std::vector<Result> measure(const Case& workload, std::span<const Subject> subjects, const Method& method);

// Where the time of `opencl` goes: the kernel, the bus, and the host's staging. The subjects are named
// "PHASE:SUITE". Launches overlap, so the phases may add up to more than the batch takes.
std::vector<Case> phase_cases();
std::vector<Result> measure_phases(const Case& workload, engine::Options options,
                                   const std::function<bool(const std::string&)>& is_wanted);

// Checks and times `ctr-4k`, whose subjects are bare block ciphers.
constexpr const char* kCtrCase = "ctr-4k";
std::vector<Result> measure_ctr(const es_path* path, const std::function<bool(const std::string&)>& is_wanted,
                                const Method& method);

}  // namespace edgeseal::bench
