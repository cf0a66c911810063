// The system's SQLite, for Node. Node 20 has none of its own.
#pragma once

#include <napi.h>

namespace edgeseal::archive {

// The class that lib/archive/addon.ts calls `SqliteConnection`.
Napi::Function define_sqlite_connection(Napi::Env env);

}  // namespace edgeseal::archive
