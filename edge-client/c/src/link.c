/* Keeps a session going: asks for a socket, picks a secret, watches for silence, backs off, and tries again.
 */
#include "core.h"

enum {
  FIRST_CEILING_MS = 500,
  /* The cap grows with the outage: a blip is over in seconds, and a long one meets a quiet fleet. */
  LOW_CAP_MS = 3000,
  HIGH_CAP_MS = 30000,
  OUTAGE_PER_CAP = 10,
  /* A shorter session does not end an outage, so a link that flaps still backs off. */
  STEADY_MS = 3000,
  /* A notice may be forged. */
  LONGEST_RETRY_AFTER_MS = 60000,
  LONGEST_WAIT_MS = 3600000
};

static void set_state(es_client *client, es_state state, uint32_t retry_in_ms) {
  if (state == ES_CONNECTING && client->state == ES_CONNECTING) return;
  client->state = (uint8_t)state;
  const uint8_t error = state >= ES_WAITING ? client->error : ES_ERROR_NONE;
  es_emit(client, &(es_event){ES_EVENT_STATUS, client->state, error, .retry_in_ms = retry_in_ms});
}

static void drop_socket(es_client *client) {
  client->close_due |= client->socket_open || client->phase == ES_PHASE_OPENING;
  client->socket_open = false;
}

static void end_session(es_client *client, uint64_t reason) {
  const uint64_t now_ms = client->now.monotonic_ms;
  const bool ready = client->phase == ES_PHASE_READY;
  const bool steady = now_ms - client->session.ready_at_ms > STEADY_MS && reason != REASON_TOO_MANY_SESSIONS;
  if (ready && (steady || reason == REASON_RENEW)) {
    client->failures = 0;
    client->outage_since_ms = now_ms;
  }
  if (reason != REASON_RENEW && reason != REASON_SESSION_LOST) drop_socket(client);
  es_forget_bytes(&client->session, sizeof client->session);
  client->unsent = client->oldest;
  client->phase = ES_PHASE_PAUSED;
  es_subscriptions_reset(client);
}

static uint32_t random_part(es_client *client, uint64_t whole_ms) {
  return (uint32_t)(whole_ms * es_random_number(client, 2) >> 16);
}

/* Full jitter: any delay up to a ceiling that doubles with each failure. `asked_ms` is a notice's. */
static void back_off(es_client *client, es_error error, uint32_t asked_ms) {
  const uint64_t now_ms = client->now.monotonic_ms;
  const uint32_t outage_ms =
      (uint32_t)es_min(now_ms - client->outage_since_ms, OUTAGE_PER_CAP * (uint64_t)HIGH_CAP_MS);
  const uint64_t ceiling_ms =
      es_min(es_max(LOW_CAP_MS, outage_ms / OUTAGE_PER_CAP), (uint64_t)FIRST_CEILING_MS << client->failures);
  if (client->failures < 8) client->failures++;
  const uint32_t delay_ms =
      random_part(client, es_max(ceiling_ms, asked_ms)) + (error == ES_ERROR_BUSY ? asked_ms : 0);
  client->deadline_ms = now_ms + delay_ms;
  client->error = (uint8_t)error;
  set_state(client, ES_WAITING, delay_ms);
}

void es_link_stop(es_client *client, es_error error) {
  if (client->state == ES_STOPPED) return;
  if (client->phase != ES_PHASE_BYE_DUE) {
    end_session(client, 0);
    client->phase = ES_PHASE_STOPPED;
  }
  client->error = (uint8_t)error;
  set_state(client, ES_STOPPED, 0);
}

es_error es_link_check(es_client *client) {
  if (client->medium.failed) es_link_stop(client, ES_ERROR_STORAGE);
  if (client->crypto_failed) es_link_stop(client, ES_ERROR_NO_CIPHER);
  return client->state == ES_STOPPED ? client->error : ES_ERROR_NONE;
}

/* Tries the next secret at once or, at the end of a round, backs off. */
void es_link_connect(es_client *client) {
  if (es_keyring_choose(client)) {
    client->phase = client->socket_open ? ES_PHASE_HELLO_DUE : ES_PHASE_OPEN_DUE;
    client->deadline_ms = client->now.monotonic_ms + WIRE_handshakeMs;
    set_state(client, ES_CONNECTING, 0);
    return;
  }
  const es_error error = client->refusal && !(client->proven_keys & ~client->refused_keys)
                             ? client->refusal
                             : ES_ERROR_UNKNOWN_CLIENT;
  if (es_keyring_new_round(client)) {
    back_off(client, error, 0);
  } else {
    es_link_stop(client, error);
  }
}

void es_link_heard(es_client *client) {
  if (client->phase != ES_PHASE_READY) return;
  client->deadline_ms = client->now.monotonic_ms + (uint64_t)client->limits.heartbeat_ms * 5 / 2;
}

void es_link_ready(es_client *client) {
  client->phase = ES_PHASE_READY;
  client->session.ready_at_ms = client->now.monotonic_ms;
  client->error = ES_ERROR_NONE;
  es_link_heard(client);
  set_state(client, ES_ONLINE, 0);
}

void es_link_renew(es_client *client) {
  end_session(client, REASON_RENEW);
  es_link_connect(client);
}

void es_link_fail(es_client *client, es_error error) {
  if (client->state == ES_STOPPED) return;
  end_session(client, 0);
  back_off(client, error, 0);
}

void es_link_worker_closed(es_client *client, uint64_t reason) {
  const es_error error = es_error_of_reason(reason, ES_ERROR_DISCONNECTED);
  const bool refused = error >= ES_ERROR_REVOKED && error <= ES_ERROR_GROUP_CLOSED;
  const bool renewed = reason == REASON_RENEW && client->phase == ES_PHASE_READY;
  if (reason == REASON_AWAITING_APPROVAL) es_keyring_admitted(client);
  if (refused) es_keyring_refused(client, error);
  end_session(client, reason);
  if (refused || renewed) {
    es_link_connect(client);
  } else {
    back_off(client, error, 0);
  }
}

void es_link_notice(es_client *client, es_bytes notice) {
  const uint64_t session = es_number_field(notice, Notice_session);
  uint64_t reason = es_number_field(notice, Notice_reason);
  if (client->phase < ES_PHASE_AWAITING_WELCOME || (session != 0 && session != client->session.id)) return;
  /* No other reason is believed, or a forged notice could tell the caller that it is revoked. */
  if (reason != REASON_UNKNOWN_CLIENT && reason != REASON_BUSY && reason != REASON_UNSUPPORTED_VERSION) {
    reason = REASON_SESSION_LOST;
  }
  end_session(client, reason);
  if (reason == REASON_UNKNOWN_CLIENT) {
    client->unknown_keys |= 1u << client->key;
    es_link_connect(client);
  } else {
    back_off(client, es_error_of_reason(reason, ES_ERROR_DISCONNECTED),
             (uint32_t)es_min(es_number_field(notice, Notice_retry_after_ms), LONGEST_RETRY_AFTER_MS));
  }
}

static void give_socket_up(es_client *client) {
  es_link_fail(client, client->phase == ES_PHASE_OPENING ? ES_ERROR_UNREACHABLE : ES_ERROR_DISCONNECTED);
}

void es_socket_opened(es_client *client, es_time now) {
  client->now = now;
  if (client->phase != ES_PHASE_OPENING) return;
  client->socket_open = true;
  client->parser = (es_parser){.need = ES_FRAME_HEADER_BYTES};
  client->phase = ES_PHASE_HELLO_DUE;
  /* The handshake gets its full time, however long the socket took to open. */
  client->deadline_ms = now.monotonic_ms + WIRE_handshakeMs;
}

void es_socket_closed(es_client *client, es_time now) {
  client->now = now;
  if (client->phase >= ES_PHASE_OPENING) give_socket_up(client);
  client->socket_open = client->close_due = false;
}

static void run_timers(es_client *client) {
  const uint64_t now_ms = client->now.monotonic_ms;
  if (client->save_at_ms && now_ms >= client->save_at_ms) es_save_progress(client);
  if (es_link_check(client)) return;
  if (client->phase != ES_PHASE_OPEN_DUE && now_ms >= client->deadline_ms) {
    if (client->phase == ES_PHASE_PAUSED) {
      es_link_connect(client);
    } else {
      give_socket_up(client);
    }
  }
  es_subscriptions_settle(client);
}

es_socket_action es_poll(es_client *client, uint32_t *wait_ms, es_time now) {
  const uint8_t phase = client->phase;
  const bool leaving = client->slots_leaving && client->state != ES_STOPPED;
  client->now = now;
  *wait_ms = 0;
  if (client->state != ES_STOPPED) run_timers(client);
  if (client->close_due) {
    client->close_due = false;
    return ES_SOCKET_CLOSE;
  }
  if (client->phase == ES_PHASE_OPEN_DUE) {
    client->phase = ES_PHASE_OPENING;
    client->deadline_ms = now.monotonic_ms + WIRE_handshakeMs;
    return ES_SOCKET_OPEN;
  }
  /* A timer or a callback has made output due, which the caller's loop looks for before this call. */
  if (client->phase != phase || leaving) return ES_SOCKET_LEAVE;
  uint64_t until_ms = now.monotonic_ms + LONGEST_WAIT_MS;
  if (client->state != ES_STOPPED) {
    until_ms = es_min(until_ms, client->deadline_ms);
    if (client->save_at_ms) until_ms = es_min(until_ms, client->save_at_ms);
  }
  *wait_ms = until_ms > now.monotonic_ms ? (uint32_t)(until_ms - now.monotonic_ms) : 0;
  return ES_SOCKET_LEAVE;
}
