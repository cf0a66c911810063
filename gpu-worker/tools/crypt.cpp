// `edgeseal crypt`: seals or opens JSON lines as one batch, and answers each in order.
#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "engine/engine.hpp"
#include "engine/hex.hpp"
#include "engine/log.hpp"

namespace {

using namespace edgeseal::engine;
using nlohmann::json;

constexpr std::size_t kMaxFieldBytes = std::size_t{1} << 30;

struct Request {
  const es_suite* suite = nullptr;
  Bytes key;
  Bytes nonce;
  Bytes ad;
  Bytes input;
  Bytes output;
  std::string error;
};

std::string_view text_field(const json& line, const std::string& name) {
  if (!line.contains(name)) throw std::invalid_argument('"' + name + "\" is missing");
  if (!line[name].is_string()) throw std::invalid_argument('"' + name + "\" must be a string");
  return line[name].get_ref<const std::string&>();
}

Bytes hex_field(const json& line, const std::string& name) {
  std::optional<Bytes> bytes = from_hex(text_field(line, name));
  if (!bytes) throw std::invalid_argument('"' + name + "\" must be hex, two digits to a byte");
  if (bytes->size() > kMaxFieldBytes) throw std::invalid_argument('"' + name + "\" is over 1 GiB");
  return std::move(*bytes);
}

Bytes sized_field(const json& line, const std::string& name, std::size_t least, std::size_t most) {
  Bytes bytes = hex_field(line, name);
  if (bytes.size() >= least && bytes.size() <= most) return bytes;
  throw std::invalid_argument('"' + name + "\" must be " +
                              (least < most ? std::to_string(least) + " to " : "") + std::to_string(most) +
                              " bytes, not " + std::to_string(bytes.size()));
}

const es_suite* suite_field(const json& line) {
  const std::string_view name = text_field(line, "suite");
  std::string choices;
  for (std::size_t i = 0; const es_suite* suite = es_suite_at(i); i++) {
    if (suite->name == name) return suite;
    choices.append(i == 0 ? "" : ", ").append(suite->name);
  }
  throw std::invalid_argument("unknown suite \"" + std::string(name) + "\"; choose one of " + choices);
}

Request parse(Direction direction, const std::string& text) {
  Request request;
  try {
    const json line = json::parse(text, nullptr, false);
    if (!line.is_object()) throw std::invalid_argument("the line is not a JSON object");
    request.suite = suite_field(line);
    request.key = sized_field(line, "key", request.suite->key_size, request.suite->key_size);
    request.nonce = sized_field(line, "nonce", request.suite->min_nonce_size, request.suite->max_nonce_size);
    if (line.contains("ad")) request.ad = hex_field(line, "ad");
    request.input = hex_field(line, direction == Direction::seal ? "plaintext" : "sealed");
    const std::size_t size = request.input.size();
    const std::size_t tag_size = request.suite->tag_size;
    if (direction == Direction::open && size < tag_size) {
      throw std::invalid_argument("\"sealed\" is shorter than its tag of " + std::to_string(tag_size) +
                                  " bytes");
    }
    request.output.resize(direction == Direction::seal ? size + tag_size : size - tag_size);
  } catch (const std::invalid_argument& error) {
    request.error = error.what();
  }
  return request;
}

std::vector<Request> read_requests(Direction direction) {
  std::vector<Request> requests;
  bool first = true;
  for (std::string line; std::getline(std::cin, line); first = false) {
    if (first && (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))) {
      throw std::runtime_error("the input is UTF-16; save it as UTF-8");
    }
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    if (line.find_first_not_of(" \t\r") != std::string::npos) requests.push_back(parse(direction, line));
  }
  if (std::cin.bad()) throw std::runtime_error("could not read standard input");
  return requests;
}

std::string no_kernel_for(const es_suite& suite) {
  return std::string(suite.name) + " has no OpenCL kernel; use --engine cpu";
}

// Returns the first suite that the engine lacks, if any.
const es_suite* run_requests(Engine& engine, Direction direction, std::vector<Request>& requests) {
  std::vector<es_job> jobs;
  for (Request& r : requests) {
    if (!r.error.empty()) continue;
    jobs.push_back({r.output.data(), r.key.data(), r.nonce.data(), r.ad.data(), r.input.data(),
                    static_cast<std::uint32_t>(r.ad.size()), static_cast<std::uint32_t>(r.input.size()),
                    r.suite->id, ES_OK,
                    static_cast<std::uint16_t>(r.nonce.empty() ? ES_EMPTY_NONCE : r.nonce.size())});
  }
  engine.run(direction, jobs);
  const es_suite* lacking = nullptr;
  auto job = jobs.begin();
  for (Request& request : requests) {
    if (!request.error.empty()) continue;
    const std::uint8_t status = (job++)->status;
    if (status == ES_FORGED) {
      request.error = "forged: the tag does not match this key, nonce, ad and ciphertext";
    } else if (status != ES_OK) {
      request.error = no_kernel_for(*request.suite);
      if (lacking == nullptr) lacking = request.suite;
    }
  }
  return lacking;
}

void write_answers(Direction direction, const std::vector<Request>& requests) {
  const char* field = direction == Direction::seal ? "sealed" : "plaintext";
  for (const Request& request : requests) {
    std::cout << (request.error.empty() ? json{{field, to_hex(request.output)}}
                                        : json{{"error", request.error}})
              << '\n';
  }
  if (!std::cout.flush()) throw std::runtime_error("could not write to standard output");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Seals or opens JSON lines of hex from standard input, as one batch.", "edgeseal crypt");
  std::string verb;
  Options options;
  options.engine = "cpu";
  options.cpu_stands_in = false;
  options.device_timeout_seconds = 120;  // the device also gets the longest messages, which are serial
  app.add_option("verb", verb, "seal or open")->required()->check(CLI::IsMember({"seal", "open"}));
  add_options(app, options);
  CLI11_PARSE(app, argc, argv);

  std::ios::sync_with_stdio(false);
  log_to_stderr();
  const Direction direction = verb == "seal" ? Direction::seal : Direction::open;
  const std::unique_ptr<Engine> engine = make_engine(options);
  std::vector<Request> requests = read_requests(direction);
  const es_suite* lacking = run_requests(*engine, direction, requests);
  write_answers(direction, requests);
  if (lacking != nullptr) throw std::runtime_error(no_kernel_for(*lacking));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "edgeseal crypt: " << error.what() << '\n';
  return 1;
}
