#include "sqlite.hpp"

#include <sqlite3.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include "task.hpp"

namespace edgeseal::archive {
namespace {

constexpr int kBusyMs = 10'000;

// The archive's tables have only whole numbers and bytes.
using Parameter = std::variant<std::monostate, std::int64_t, std::string_view>;
using Cell = std::variant<std::monostate, std::int64_t, std::string>;
using Rows = std::vector<std::vector<Cell>>;

struct Statement {
  std::string sql;
  // It runs once with each.
  std::vector<std::vector<Parameter>> parameters;
};

class Connection {
 public:
  explicit Connection(std::string path) : path_(std::move(path)) {}

  // Gives the rows of the last statement. An error undoes an open transaction.
  Rows run(const std::vector<Statement>& statements) {
    const std::lock_guard lock(mutex_);
    if (!db_) open();
    try {
      Rows rows;
      for (const Statement& statement : statements) rows = run_one(statement);
      return rows;
    } catch (...) {
      if (sqlite3_get_autocommit(db_.get()) == 0)
        sqlite3_exec(db_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

  void close() {
    const std::lock_guard lock(mutex_);
    db_.reset();
  }

 private:
  void open() {
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    db_.reset(opened);
    if (status == SQLITE_OK) sqlite3_busy_timeout(opened, kBusyMs);
    if (status == SQLITE_OK) return;
    db_.reset();
    throw std::runtime_error(sqlite3_errstr(status));
  }

  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    const int cause = status == SQLITE_IOERR ? sqlite3_system_errno(db_.get()) : 0;
    throw std::runtime_error(sqlite3_errmsg(db_.get()) +
                             (cause == 0 ? "" : std::string(": ") + std::strerror(cause)));
  }

  static int bind(sqlite3_stmt* statement, int index, const Parameter& parameter) {
    if (const auto* number = std::get_if<std::int64_t>(&parameter))
      return sqlite3_bind_int64(statement, index, *number);
    if (const auto* bytes = std::get_if<std::string_view>(&parameter))
      return sqlite3_bind_blob64(statement, index, bytes->empty() ? "" : bytes->data(), bytes->size(),
                                 SQLITE_STATIC);
    return sqlite3_bind_null(statement, index);
  }

  static Cell cell_of(sqlite3_stmt* statement, int column) {
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return std::int64_t{sqlite3_column_int64(statement, column)};
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
    return bytes == nullptr ? std::string() : std::string(bytes, sqlite3_column_bytes(statement, column));
  }

  [[nodiscard]] Rows run_one(const Statement& source) const {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(db_.get(), source.sql.c_str(), -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement, sqlite3_finalize);
    Rows rows;
    for (const std::vector<Parameter>& parameters : source.parameters) {
      int index = 0;
      for (const Parameter& parameter : parameters) check(bind(statement, ++index, parameter));
      int status = SQLITE_OK;
      while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        std::vector<Cell>& row = rows.emplace_back();
        for (int column = 0; column < sqlite3_column_count(statement); ++column)
          row.push_back(cell_of(statement, column));
      }
      check(status);
      sqlite3_reset(statement);
    }
    return rows;
  }

  const std::string path_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> db_{nullptr, sqlite3_close_v2};
};

Parameter parameter_of(Napi::Value value) {
  if (value.IsNumber()) return value.As<Napi::Number>().Int64Value();
  return value.IsNull() ? Parameter() : Parameter(view_of(value));
}

std::vector<Statement> statements_of(Napi::Array list) {
  std::vector<Statement> statements;
  for (std::uint32_t index = 0; index < list.Length(); ++index) {
    const auto item = list.Get(index).As<Napi::Object>();
    Statement& statement = statements.emplace_back();
    statement.sql = item.Get("sql").As<Napi::String>();
    const auto runs = item.Get("runs").As<Napi::Array>();
    for (std::uint32_t run = 0, count = runs.Length(); run < count; ++run) {
      const Napi::HandleScope scope(list.Env());
      const auto values = runs.Get(run).As<Napi::Array>();
      std::vector<Parameter>& parameters = statement.parameters.emplace_back(values.Length());
      for (std::uint32_t at = 0; at < parameters.size(); ++at) parameters[at] = parameter_of(values.Get(at));
    }
  }
  return statements;
}

Napi::Value rows_of(Napi::Env env, const Rows& rows) {
  const auto value_of = [env](const Cell& cell) -> Napi::Value {
    if (const auto* number = std::get_if<std::int64_t>(&cell))
      return Napi::Number::New(env, static_cast<double>(*number));
    const auto* bytes = std::get_if<std::string>(&cell);
    return bytes == nullptr ? env.Null() : buffer_of(env, *bytes);
  };
  return array_of(env, rows, [&](const std::vector<Cell>& row) { return array_of(env, row, value_of); });
}

class Wrapper : public Napi::ObjectWrap<Wrapper> {
 public:
  explicit Wrapper(const Napi::CallbackInfo& call)
      : Napi::ObjectWrap<Wrapper>(call),
        connection_(std::make_shared<Connection>(call[0].As<Napi::String>())) {}

  Napi::Value run(const Napi::CallbackInfo& call) {
    auto work = [connection = connection_, statements = statements_of(call[0].As<Napi::Array>())] {
      return connection->run(statements);
    };
    return run_task(call[0], std::move(work), rows_of);
  }

  Napi::Value close(const Napi::CallbackInfo& call) {
    const auto work = [connection = connection_] {
      connection->close();
      return Rows();
    };
    return run_task(call.This(), work, rows_of);
  }

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace

Napi::Function define_sqlite_connection(Napi::Env env) {
  return Wrapper::DefineClass(
      env, "SqliteConnection",
      {Wrapper::InstanceMethod<&Wrapper::run>("run"), Wrapper::InstanceMethod<&Wrapper::close>("close")});
}

}  // namespace edgeseal::archive
