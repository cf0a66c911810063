// Picks the cases and subjects that were asked for, and prints their results.
#include "run.hpp"

#include <regex.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <set>

#include "bench.hpp"
#include "engine/cpu_engine.hpp"
#include "engine/routes.hpp"

namespace edgeseal::bench {
namespace {

class Filter {
 public:
  explicit Filter(const std::string& pattern) {
    if (regcomp(&compiled_, pattern.empty() ? "." : pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
      throw std::runtime_error("--filter \"" + pattern + "\" is not a regular expression");
    }
  }
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  ~Filter() { regfree(&compiled_); }

  [[nodiscard]] bool passes(const std::string& name, const std::string& subject) const {
    return regexec(&compiled_, (name + " " + subject).c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

void print_json(const std::string& name, const std::string& subject, double value, const char* unit) {
  std::printf("{\"case\":\"%s\",\"subject\":\"%s\",\"value\":%.1f,\"unit\":\"%s\"}\n", name.c_str(),
              subject.c_str(), value, unit);
}

void print(const std::string& name, std::span<const Result> results, bool json) {
  if (!json) {
    std::printf("\n%-42s %12s", name.c_str(), "ns/message");
    if (std::ranges::any_of(results, [](const Result& result) { return result.peer_nanoseconds > 0; })) {
      std::printf("  speed against %s", name == kCtrCase ? "Crypto++, round for round" : "the fastest peer");
    }
    std::printf("\n");
  }
  for (const auto& [subject, nanoseconds, peer_nanoseconds] : results) {
    if (json) {
      print_json(name, subject, nanoseconds, "ns/message");
    } else if (peer_nanoseconds > 0) {
      std::printf("  %-40s %12.1f %8.2fx\n", subject.c_str(), nanoseconds, peer_nanoseconds / nanoseconds);
    } else {
      std::printf("  %-40s %12.1f\n", subject.c_str(), nanoseconds);
    }
  }
  std::fflush(stdout);
}

// What it takes to compare the mixed batch with the standard one, call for call.
void print_cipher_calls(const Case& workload, bool json) {
  double calls = 0;
  for (const auto& shape : shapes_of(workload, 0)) {
    calls += static_cast<double>(engine::cipher_calls(shape.ad_size, shape.text_size));
  }
  calls /= static_cast<double>(workload.text_sizes.size());
  if (json) return print_json("mixed-length", "workload", calls, "calls/message");
  const engine::MessageShape standard = engine::standard_message(0);
  std::printf("  ESTATE makes %.1f cipher calls a message here, and %zu in the standard batch.\n", calls,
              engine::cipher_calls(standard.ad_size, standard.text_size));
}

// Says once why a subject is missing.
bool is_present(const Subject& subject, std::set<std::string>& missing) {
  if (missing.contains(subject.name)) return false;
  try {
    subject.start();
    return true;
  } catch (const std::runtime_error& error) {
    std::cerr << subject.name << " is missing: " << error.what() << '\n';
    missing.insert(subject.name);
    return false;
  }
}

}  // namespace

void run(const Settings& settings) {
  const Filter filter(settings.filter);
  const es_path* path = engine::find_cpu_path(settings.engines.cpu_path);
  const std::vector<Subject> all = all_subjects(settings.engines, settings.method.quick);
  std::set<std::string> missing;
  bool measured = false;
  for (const Case& workload : all_cases(settings.method.quick)) {
    std::vector<Subject> subjects;
    std::ranges::copy_if(all, std::back_inserter(subjects), [&](const Subject& subject) {
      return workload.scope <= subject.scope && filter.passes(workload.name, subject.name) &&
             is_present(subject, missing);
    });
    if (subjects.empty()) continue;
    print(workload.name, measure(workload, subjects, settings.method), settings.json);
    if (workload.name == "seal-mixed") print_cipher_calls(workload, settings.json);
    measured = true;
  }

  for (const Case& workload : phase_cases()) {
    const auto is_wanted = [&](const std::string& subject) { return filter.passes(workload.name, subject); };
    const auto results = measure_phases(workload, settings.engines, is_wanted);
    if (results.empty()) continue;
    print(workload.name, results, settings.json);
    measured = true;
  }

  const auto is_wanted = [&](const std::string& subject) { return filter.passes(kCtrCase, subject); };
  if (const auto results = measure_ctr(path, is_wanted, settings.method); !results.empty()) {
    print(kCtrCase, results, settings.json);
  } else if (!measured) {
    throw std::runtime_error("nothing that can run here matches --filter \"" + settings.filter + '"');
  }
}

}  // namespace edgeseal::bench
