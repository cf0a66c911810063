/* Usage: sensor FOLDER [INVITE [CA_FILE]]. Later starts need no invite and no network. */
#include <edgeseal/posix.h>
#include <stdio.h>

static void on_command(void* context, es_posix* client, const es_delivery* command) {
  (void)context;
  fprintf(stderr, "%s says: %s\n", command->origin.from, (const char*)command->payload.data);
  if (command->origin.permit_size > 0)
    es_posix_reply(client, NULL, &command->origin, &(es_message){.payload = "done", .payload_size = 4});
}

int main(int argc, char** argv) {
  es_posix* client;
  es_posix_options options = {
      .folder = argv[1], .access = argc > 2 ? argv[2] : NULL, .ca_file = argc > 3 ? argv[3] : NULL};
  es_error error = es_posix_connect(&client, &options);

  char filter[128], topic[128];
  if (!error) {
    snprintf(filter, sizeof filter, "commands/%s/#", es_posix_status(client).name);
    snprintf(topic, sizeof topic, "sensors/%s/celsius", es_posix_status(client).name);
    es_posix_subscription commands = {.filter = filter, .handler = on_command, .durable = true};
    error = es_posix_subscribe(client, NULL, &commands);
  }
  while (!error) {
    es_message reading = {.topic = topic, .payload = "21.5", .payload_size = 4};
    error = es_posix_enqueue(client, NULL, &reading); /* returns once it is on this device's disk */
    if (!error) error = es_posix_run(client, 10000);  /* sends, receives and reconnects for 10 s */
  }
  fprintf(stderr, "%s: %s\n", es_error_name(error), es_posix_problem());
  es_posix_close(client);
  return 1;
}
