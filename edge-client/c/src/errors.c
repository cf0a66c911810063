/* Error codes, and their names. */
#include "core.h"

es_error es_error_of_reason(uint64_t reason, es_error otherwise) {
  static const uint8_t errors[] = {
      [REASON_FORBIDDEN] = ES_ERROR_FORBIDDEN,
      [REASON_BAD_TOPIC] = ES_ERROR_BAD_TOPIC,
      [REASON_TOO_LARGE] = ES_ERROR_TOO_LARGE,
      [REASON_MALFORMED] = ES_ERROR_MALFORMED,
      [REASON_EXPIRED] = ES_ERROR_EXPIRED,
      [REASON_RETAINED_FULL] = ES_ERROR_RETAINED_FULL,
      [REASON_ALREADY_REPLIED] = ES_ERROR_ALREADY_REPLIED,
      [REASON_TOO_MANY_SUBSCRIPTIONS] = ES_ERROR_TOO_MANY_SUBSCRIPTIONS,
      [REASON_DISPLACED] = ES_ERROR_DISPLACED,
      [REASON_UNKNOWN_CLIENT] = ES_ERROR_UNKNOWN_CLIENT,
      [REASON_REVOKED] = ES_ERROR_REVOKED,
      [REASON_INVITE_USED] = ES_ERROR_INVITE_USED,
      [REASON_INVITE_EXPIRED] = ES_ERROR_INVITE_EXPIRED,
      [REASON_SECRET_REPLACED] = ES_ERROR_SECRET_REPLACED,
      [REASON_WRONG_SUITE] = ES_ERROR_WRONG_SUITE,
      [REASON_NAME_TAKEN] = ES_ERROR_NAME_TAKEN,
      [REASON_GROUP_FULL] = ES_ERROR_GROUP_FULL,
      [REASON_GROUP_CLOSED] = ES_ERROR_GROUP_CLOSED,
      [REASON_AWAITING_APPROVAL] = ES_ERROR_AWAITING_APPROVAL,
      [REASON_BUSY] = ES_ERROR_BUSY,
      [REASON_TOO_MANY_SESSIONS] = ES_ERROR_TOO_MANY_SESSIONS,
      [REASON_UNSUPPORTED_VERSION] = ES_ERROR_UNSUPPORTED_VERSION,
      /* The core withdraws only what is too large to send. */
      [REASON_WITHDRAWN] = ES_ERROR_TOO_LARGE,
  };
  return reason < sizeof errors && errors[reason] ? errors[reason] : otherwise;
}

const char *es_error_name(es_error error) {
  static const char *const names[] = {
      [ES_ERROR_NONE] = "none",
      [ES_ERROR_FORBIDDEN] = "forbidden",
      [ES_ERROR_BAD_TOPIC] = "bad_topic",
      [ES_ERROR_TOO_LARGE] = "too_large",
      [ES_ERROR_MALFORMED] = "malformed",
      [ES_ERROR_EXPIRED] = "expired",
      [ES_ERROR_RETAINED_FULL] = "retained_full",
      [ES_ERROR_ALREADY_REPLIED] = "already_replied",
      [ES_ERROR_TOO_MANY_SUBSCRIPTIONS] = "too_many_subscriptions",
      [ES_ERROR_DISPLACED] = "displaced",
      [ES_ERROR_REFUSED] = "refused",
      [ES_ERROR_BAD_ACCESS] = "bad_access",
      [ES_ERROR_NOT_ENROLLED] = "not_enrolled",
      [ES_ERROR_UNKNOWN_CLIENT] = "unknown_client",
      [ES_ERROR_REVOKED] = "revoked",
      [ES_ERROR_INVITE_USED] = "invite_used",
      [ES_ERROR_INVITE_EXPIRED] = "invite_expired",
      [ES_ERROR_SECRET_REPLACED] = "secret_replaced",
      [ES_ERROR_WRONG_SUITE] = "wrong_suite",
      [ES_ERROR_NAME_TAKEN] = "name_taken",
      [ES_ERROR_GROUP_FULL] = "group_full",
      [ES_ERROR_GROUP_CLOSED] = "group_closed",
      [ES_ERROR_AWAITING_APPROVAL] = "awaiting_approval",
      [ES_ERROR_UNREACHABLE] = "unreachable",
      [ES_ERROR_DISCONNECTED] = "disconnected",
      [ES_ERROR_BUSY] = "busy",
      [ES_ERROR_TOO_MANY_SESSIONS] = "too_many_sessions",
      [ES_ERROR_UNSUPPORTED_VERSION] = "unsupported_version",
      [ES_ERROR_BAD_ARGUMENT] = "bad_argument",
      [ES_ERROR_OUTBOX_FULL] = "outbox_full",
      [ES_ERROR_DROPPED] = "dropped",
      [ES_ERROR_STORAGE] = "storage",
      [ES_ERROR_NO_CIPHER] = "no_cipher",
      [ES_ERROR_CLOSED] = "closed",
      [ES_ERROR_HANDLER_FAILED] = "handler_failed",
      [ES_ERROR_TIMEOUT] = "timeout",
      [ES_ERROR_ABORTED] = "aborted",
  };
  return (size_t)error < sizeof names / sizeof *names ? names[error] : "unknown";
}
