// All that the page knows and does, apart from how it looks.
import {
  type Client,
  connect,
  EdgesealError,
  type ErrorCode,
  type Message,
  type Status,
} from "../src/browser.ts";
import { describe } from "../src/errors.ts";
import { type InternalConnectOptions, ON_PAGE, ON_SEALED } from "../src/internal.ts";
import { ignore } from "../src/waiting.ts";
import { type Invite, nameProblem, readInvite } from "./invite.ts";
import { PageSettings } from "./page-settings.ts";
import { Replay } from "./replay.ts";
import { Sampler } from "./sampler.ts";
import { SENSORS } from "./sensors.ts";

const COMMANDS_SHOWN = 50;
const KIOSK_RETRY_MS = 3000;

/** Trying again mends none of these. */
const GROUP_REFUSALS: Partial<Record<ErrorCode, string>> = {
  name_taken: "Another device has this name. Choose another, or leave it empty to get one.",
  group_full: "This group has enrolled as many devices as it may. Ask your operator for a new link.",
  group_closed: "This link has expired or been revoked. Ask your operator for a new one.",
  revoked: "An operator has turned this device away. Ask them for an invite.",
};

export interface Running {
  client: Client;
  sampler: Sampler;
  replay: Replay;
  page: PageSettings;
}

const sensorsOf = (page: PageSettings) => SENSORS.filter(({ id }) => page.offers(id));

export class Device {
  busy = true;
  invite: Invite | undefined;
  /** Why it is not enrolled. */
  problem: string | undefined;
  running: Running | undefined;
  /** Why the link is down. It stays through each new try, or the switches below it would jump under a finger. */
  linkProblem: string | undefined;
  /** It too stays through each new try, and through an outage. */
  awaitsApproval = false;
  /** Newest first. */
  commands: Message[] = [];
  commandCount = 0;
  lastSealed: { plaintext: Uint8Array; sealed: Uint8Array } | undefined;
  /** The latest of each kind. */
  readonly notices = new Map<string, string>();
  /** Filters whose commands go to another tab for now. */
  readonly displaced = new Set<string>();
  readonly #changed: () => void;
  #retry: ReturnType<typeof setTimeout> | undefined;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  /** Takes what follows the # of the page's address, or a pasted link. With neither, it resumes from storage. */
  async open(link: string): Promise<void> {
    clearTimeout(this.#retry);
    this.invite = this.problem = undefined;
    await this.#leave(false);
    if (!link) return this.#connect(undefined);
    try {
      this.invite = await readInvite(link);
      if (!this.invite) return this.#connect(undefined);
    } catch (cause) {
      this.problem = describe(cause);
    }
    this.busy = false;
    this.#changed();
    if (this.invite?.unattended) await this.enrol();
  }

  /** For a group link. */
  setName(name: string): void {
    clearTimeout(this.#retry);
    if (this.invite) Object.assign(this.invite, { name, unattended: false });
    this.#changed();
  }

  async enrol(): Promise<void> {
    clearTimeout(this.#retry);
    const { link, group, name = "" } = this.invite ?? {};
    this.problem = group && nameProblem(name.trim());
    if (this.problem) this.#changed();
    else await this.#connect(link, name.trim() || undefined);
  }

  async forget(): Promise<void> {
    // It must not look forgotten until it is: the user may close the page at that moment.
    this.busy = true;
    await this.#leave(true).catch((cause) => {
      this.problem = describe(cause);
    });
    this.busy = false;
    this.#changed();
  }

  dismiss(kind: string): void {
    this.notices.delete(kind);
    this.#changed();
  }

  /** The tab that the user is looking at is the one to show commands. */
  onVisible(): void {
    this.running?.sampler.keepScreenOn();
    for (const filter of this.displaced) this.#listen(filter);
    this.displaced.clear();
    this.#changed();
  }

  /** A tab without a link of its own follows what another tab has heard from the worker. */
  onStorage(): void {
    const client = this.running?.client;
    if (client && client.status.state !== "online") this.#applyPage(PageSettings.recall(client.name));
  }

  async #connect(link: string | undefined, name?: string): Promise<void> {
    this.busy = true;
    this.problem = undefined;
    this.#changed();
    // On enrolment the worker's first word comes before `connect` has given the client.
    let earlyPage: string | undefined;
    let onPage = (json: string): void => {
      earlyPage = json;
    };
    const options: InternalConnectOptions = {
      name,
      outbox: { whenFull: "wait" },
      [ON_SEALED]: (plaintext, sealed) => {
        this.lastSealed = { plaintext, sealed };
        this.#changed();
      },
      [ON_PAGE]: (json) => onPage(json),
    };
    try {
      const client = await connect(link, options);
      onPage = (json) => this.#onPage(client, json);
      this.#run(client, earlyPage);
      this.invite = undefined;
      history.replaceState(null, "", location.pathname + location.search);
    } catch (cause) {
      const code = cause instanceof EdgesealError ? cause.code : undefined;
      const refusal = this.invite?.group && code && GROUP_REFUSALS[code];
      if (code !== "not_enrolled") this.problem = refusal || describe(cause);
      // A kiosk may start before its network does.
      if (this.invite?.unattended && !refusal)
        this.#retry = setTimeout(() => this.enrol(), KIOSK_RETRY_MS * (1 + Math.random()));
    }
    this.busy = false;
    this.#changed();
  }

  #run(client: Client, pageJson: string | undefined): void {
    const page = pageJson === undefined ? PageSettings.recall(client.name) : new PageSettings(pageJson);
    this.running = {
      client,
      sampler: new Sampler(client, sensorsOf(page), this.#changed),
      replay: new Replay(client, this.#changed),
      page,
    };
    if (pageJson !== undefined) this.#onPage(client, pageJson);
    client.on("pending", this.#changed);
    client.on("status", (status) => this.#onStatus(client, status));
    this.#onStatus(client, client.status);
    client.on("refused", ({ error }) => this.#notify("refused", error.message));
    client.on("error", (error) => this.#notify(error.code, error.message));
    client.on("ended", ({ filter, error }) => {
      if (error.code === "displaced") this.displaced.add(filter);
      else this.#notify(filter, error.message);
      this.#changed();
    });
    client.on("loss", ({ expired, overflowed, interrupted }) => {
      const missed = interrupted
        ? "some commands may have been missed"
        : `commands missed: ${expired + overflowed}`;
      this.#notify(
        "loss",
        expired > 0 ? `${missed} (${expired} expired while this device was away)` : missed,
      );
    });
    for (const audience of [client.name, "all"]) this.#listen(`commands/${audience}/#`);
  }

  #onStatus(client: Client, status: Status): void {
    const { state } = status;
    if (state === "waiting" && status.error.code === "awaiting_approval") {
      this.awaitsApproval = true;
      this.linkProblem = undefined;
    } else if (state === "waiting" && status.error.code !== "disconnected") {
      this.linkProblem = status.error.message;
    } else if (state === "online" || state === "stopped") {
      this.awaitsApproval = false;
      this.linkProblem = undefined;
    }
    if (state === "stopped" && this.running?.client === client) this.running.sampler.stop(false);
    this.#changed();
  }

  #onPage(client: Client, json: string): void {
    if (this.running?.client !== client) return;
    PageSettings.remember(client.name, json);
    this.#applyPage(new PageSettings(json));
  }

  #applyPage(page: PageSettings): void {
    if (!this.running) return;
    this.running.page = page;
    this.running.sampler.offer(sensorsOf(page));
    if (!page.offers("csv")) this.running.replay.stop();
    this.#changed();
  }

  #listen(filter: string): void {
    const show = (command: Message): void => {
      this.commands = [command, ...this.commands].slice(0, COMMANDS_SHOWN);
      this.commandCount++;
      this.#changed();
      // Its sender may have stopped waiting, which is no concern of this page's.
      if (command.expectsReply) command.reply({ shown: true }).catch(ignore);
    };
    const client = this.running?.client;
    client?.subscribe(filter, show, { durable: true }).catch((cause) => {
      if (client.status.state !== "stopped") this.#notify(filter, describe(cause));
    });
  }

  #notify(kind: string, text: string): void {
    this.notices.set(kind, text);
    this.#changed();
  }

  async #leave(forget: boolean): Promise<void> {
    const { running } = this;
    if (!running) return;
    running.sampler.stop(forget);
    running.replay.stop();
    if (forget) PageSettings.remember(running.client.name, "");
    this.running = this.lastSealed = undefined;
    this.commands = [];
    this.commandCount = 0;
    this.notices.clear();
    this.displaced.clear();
    await (forget ? running.client.forget() : running.client.close());
  }
}
