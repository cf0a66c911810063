/* Links, credentials, and which secret the client uses. */
#include "cases.h"

#define KEY "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxz7__8"
#define INVITE "https://host/device/#v=1&g=wss%3A%2F%2Fhost%2Fgw&n=aa%3Abb&s=" SUITE "&k=" KEY
#define MEMBERS                                                                                       \
  "\"version\": 1,\r\n \"gateway\":\"wss:\\/\\/host\\u002fgw\",\"name\":\"aa:bb\",\"suite\":\"" SUITE \
  "\",\"secret\":\"" KEY "\""

static es_error parse(es_access *access, const char *text) {
  const char *problem = NULL;
  const es_error error = es_parse_access(access, &problem, text, strlen(text));
  CHECK(!error == !problem);
  return error;
}

CASE(links_and_credentials_are_read_as_people_save_them) {
  static const struct {
    const char *text;
    es_access_kind kind;
  } rows[] = {{INVITE, ES_ACCESS_INVITE},
              {" " INVITE "&auto&name=x&n=other\r\n", ES_ACCESS_INVITE},
              {"#v=2&g=wss://host/gw&j=aa:bb&s=" SUITE "&k=" KEY "&p=" KEY, ES_ACCESS_GROUP},
              {"{" MEMBERS "}", ES_ACCESS_CREDENTIAL},
              {"\xef\xbb\xbf{\r\n\"note\":{\"name\":[1,\"}\\\"\"]},\"x\":null," MEMBERS "\r\n}\r\n",
               ES_ACCESS_CREDENTIAL}};
  for (size_t i = 0; i < COUNT(rows); i++) {
    es_access access;
    OK(parse(&access, rows[i].text));
    CHECK(access.kind == rows[i].kind && access.suite == rig.access.suite);
    CHECK(strcmp(access.name, "aa:bb") == 0 && strcmp(access.gateway, "wss://host/gw") == 0);
    for (uint8_t at = 0; at <= 28; at++) CHECK(access.secret[at] == at);
    CHECK(memcmp(access.secret + 29, "\xfb\xff\xff", 3) == 0);
    CHECK((memcmp(access.public_key, access.secret, 32) == 0) == (access.kind == ES_ACCESS_GROUP));
  }
}

CASE(a_link_or_credential_that_is_cut_short_or_damaged_is_refused) {
  es_access access;
  const char *whole[] = {INVITE, "{" MEMBERS "}"};
  for (size_t i = 0; i < COUNT(whole); i++) {
    for (size_t size = 0; size < strlen(whole[i]); size++) {
      CHECK(es_parse_access(&access, NULL, whole[i], size) == ES_ERROR_BAD_ACCESS);
    }
  }
  const char *damaged[] = {INVITE "A",
                           "#v=3&g=ws://h&n=a&s=" SUITE "&k=" KEY,
                           "#v=1&g=http://h&n=a&s=" SUITE "&k=" KEY,
                           "#v=1&g=ws://h&n=a%00b&s=" SUITE "&k=" KEY,
                           "#v=2&g=ws://h&j=a&s=" SUITE "&k=" KEY,
                           "{" MEMBERS "} x"};
  for (size_t i = 0; i < COUNT(damaged); i++) CHECK(parse(&access, damaged[i]) == ES_ERROR_BAD_ACCESS);
  CHECK(parse(&access, "#v=1&g=ws://h&n=a&s=rot13&k=" KEY) == ES_ERROR_NO_CIPHER);
}

CASE(the_secret_of_a_credential_or_a_group_is_never_stored) {
  go_online();
  OK(rig_start());
  CHECK(rig_status().accepted && !flash_holds(rig.access.secret));
  rig.config.access = NULL;
  CHECK(rig_start() == ES_ERROR_NOT_ENROLLED);
  rig_reset(ES_ACCESS_GROUP);
  go_online();
  CHECK(flash_holds(worker.secret) && !flash_holds(rig.access.secret));
  CHECK(strncmp(rig_status().name, NAME "-", 6) == 0 && strlen(rig_status().name) == 16);
}

CASE(an_invite_that_was_given_once_is_taken_up_after_a_restart) {
  rig_reset(ES_ACCESS_INVITE);
  OK(rig_start());
  CHECK(!rig_status().accepted);
  rig.config.access = NULL;
  go_online();
  CHECK(rig_status().accepted && strcmp(rig_status().gateway, "ws://model/") == 0);
}

CASE(a_link_that_has_been_taken_up_costs_no_handshake_and_no_write) {
  for (es_access_kind kind = ES_ACCESS_CREDENTIAL; kind <= ES_ACCESS_GROUP; kind++) {
    rig_reset(kind);
    go_online();
    const unsigned operations = flash.operations;
    go_online();
    CHECK(worker.hellos == 2 && flash.operations == operations);
  }
}

CASE(storage_is_not_handed_to_another_name_until_it_is_forgotten) {
  rig_reset(ES_ACCESS_GROUP);
  rig.config.name = "all";
  CHECK(rig_start() == ES_ERROR_BAD_ARGUMENT);
  rig.config.name = "first-choice";
  OK(rig_start());
  rig.config.name = "second-choice";
  worker.loses_ready = true;
  OK(rig_start());
  rig_run(0);
  rig.config.name = "third-choice";
  CHECK(rig_start() == ES_ERROR_BAD_ACCESS);
  OK(es_forget(&flash.storage));
  CHECK(!flash_holds(worker.secret));
  OK(rig_start());
}

CASE(a_refused_secret_stops_the_client_and_leaves_the_outbox) {
  go_online();
  rig_cut_socket();
  OK(rig_publish(NULL, 1, 4));
  worker.revoked = true;
  rig_run(60000);
  CHECK(rig_status().state == ES_STOPPED && rig_status().error == ES_ERROR_REVOKED && !rig.socket_open);
  CHECK(worker.hellos == 2 && rig_publish(NULL, 2, 4) == ES_ERROR_REVOKED);
  OK(rig_start());
  CHECK(rig_status().pending == 1);
}

CASE(a_device_that_lost_the_race_for_a_name_stops) {
  rig_reset(ES_ACCESS_GROUP);
  worker.holds_confirm = true;
  OK(rig_start());
  rig_run(0);
  worker.enrolled = true;
  rig_run(60000);
  CHECK(rig_status().state == ES_STOPPED && rig_status().error == ES_ERROR_NAME_TAKEN && worker.hellos == 3);
}

CASE(a_device_that_won_its_name_goes_on_whatever_a_notice_says) {
  rig_reset(ES_ACCESS_GROUP);
  worker.loses_ready = worker.denies_secrets = true;
  OK(rig_start());
  rig_run(60000);
  CHECK(rig_status().state == ES_WAITING && rig_status().error == ES_ERROR_UNKNOWN_CLIENT);
  worker.denies_secrets = false;
  rig_run(60000);
  CHECK(rig_status().state == ES_ONLINE && worker.enrolments == 1);
}

CASE(no_candidate_is_given_up_while_it_can_still_win) {
  rig_reset(ES_ACCESS_INVITE);
  confirmation first = {0};
  for (int attempt = 0; attempt <= ES_KEY_SLOTS; attempt++) {
    worker.holds_confirm = true;
    OK(rig_start());
    rig_run(0);
    if (attempt == 0) first = worker.held;
  }
  CHECK(rig_status().error == ES_ERROR_BUSY);
  const flash_image full = flash.image;
  worker.holds_confirm = worker.held.valid = false;
  rig_sleep(301000);
  go_online();

  flash_restore(&full);
  memcpy(worker.secret, first.next, 32);
  go_online();
}

/* The enrolled client is revoked and added again. The device is given the new invite, and not started. */
static void invite_again(void) {
  rig_reset(ES_ACCESS_INVITE);
  go_online();
  memcpy(worker.revoked_secret, worker.secret, 32);
  worker.enrolled = false;
  worker.invite[0] ^= 1;
  rig.access.secret[0] ^= 1;
}

CASE(a_revoked_secret_does_not_take_the_candidate_of_a_newer_invite_with_it) {
  invite_again();
  worker.loses_ready = true;
  OK(rig_start());
  rig_run(0);
  go_online();
}

CASE(the_link_in_firmware_does_not_hide_a_newer_invite) {
  invite_again();
  const es_access firmware = rig.access;
  rig.access.gateway[5] = 'M';
  OK(rig_start());
  rig.access = firmware;
  rig.access.secret[0] ^= 1;
  go_online();
  const unsigned operations = flash.operations, hellos = worker.hellos;
  go_online();
  CHECK(flash.operations == operations && worker.hellos == hellos + 1 && rig_status().gateway[5] == 'M');
}

CASE(a_stored_secret_of_a_suite_that_the_build_lacks_is_passed_over) {
  invite_again();
  rig.client->identity.keys[0].suite = 200;
  CHECK(es_save_identity(rig.client));
  rig.config.access = NULL;
  CHECK(rig_start() == ES_ERROR_NO_CIPHER);
  rig.config.access = &rig.access;
  worker.loses_ready = true;
  OK(rig_start());
  rig_run(0);
  go_online();
}
