// One MQTT session: what outlives a connection that has its client id.
import { ignore } from "../../src/waiting.ts";
import type { OnStored } from "../backlog.ts";
import { Deliveries, type SavedFlight } from "./deliveries.ts";
import type { Owner } from "./owner.ts";
import type { Peer } from "./peer.ts";
import { type SavedSubscription, Subscriptions } from "./subscriptions.ts";
import { type Publication, toBody } from "./translate.ts";

/** As a session's expiry. */
export const NEVER = 0xffffffff;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface SavedSession {
  clientId: string;
  expirySeconds: number;
  subscriptions: SavedSubscription[];
  /** The ids of the sensor's QoS 2 packets that are stored, and have had no PUBREL. */
  received: number[];
  flights: SavedFlight[];
}

export interface Will extends Publication {
  delaySeconds: number;
}

/** A QoS 2 message from the sensor. Without a `reason` it is not stored yet. */
export interface Arrival {
  reason?: number;
  /** In the backlog. */
  number?: number;
  /** The connection that is to answer it, and how. */
  owedBy?: object;
  onStored: OnStored;
}

interface Host {
  isHeldElsewhere(filter: string): boolean;
  onCrowded(): void;
  onEnd(): void;
}

/** Gives the function that cancels it. Unlike `setTimeout`, it can wait for more than 24 days. */
function after(seconds: number, work: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (ms: number): void => {
    const step = Math.min(ms, LONGEST_TIMER_MS);
    timer = setTimeout(() => (ms > step ? wait(ms - step) : work()), step).unref();
  };
  wait(1000 * seconds);
  return () => clearTimeout(timer);
}

export class Session {
  readonly deliveries: Deliveries;
  readonly subscriptions: Subscriptions;
  readonly arrivals = new Map<number, Arrival>();
  peer: Peer | undefined;
  expirySeconds: number;
  will: Will | undefined;
  #cancelWill = ignore;
  #cancelExpiry = ignore;

  constructor(
    readonly clientId: string,
    readonly owner: Owner,
    private readonly host: Host,
    saved?: SavedSession,
  ) {
    this.expirySeconds = saved?.expirySeconds ?? 0;
    this.deliveries = new Deliveries(
      {
        serverNowMs: () => owner.clock.now().floorMs,
        save: () => this.saveSurely(),
        onCrowded: host.onCrowded,
        warn: (...line) => owner.warn(...line),
      },
      saved?.flights ?? [],
    );
    const asked = { isPersistent: () => this.isPersistent, isHeldElsewhere: host.isHeldElsewhere };
    this.subscriptions = new Subscriptions(owner, this.deliveries, asked, saved?.subscriptions ?? []);
    for (const packetId of saved?.received ?? [])
      this.arrivals.set(packetId, { reason: 0, onStored: ignore });
    // The relay's wall clock cannot be trusted to say how long it was off, so the interval begins again.
    if (saved) this.#expireLater();
  }

  get isPersistent(): boolean {
    return this.expirySeconds > 0;
  }

  get saved(): SavedSession {
    const { clientId, expirySeconds, subscriptions, arrivals, deliveries } = this;
    // An id on disk without its message would have the sensor's resend taken for a duplicate.
    const received = [...arrivals]
      .filter(([, { reason, number = 0 }]) => reason !== undefined || !this.owner.backlog.missedDisk(number))
      .map(([packetId]) => packetId);
    return {
      clientId,
      expirySeconds,
      subscriptions: subscriptions.saved,
      received,
      flights: deliveries.saved,
    };
  }

  /** Gives nothing if the session is not kept on disk. */
  save(): Promise<void> | undefined {
    return this.isPersistent ? this.owner.save() : undefined;
  }

  /** For a step of QoS 2, which must not be taken unless a restart would know of it. */
  saveSurely(): Promise<void> | undefined {
    return this.isPersistent ? this.owner.saveSurely() : undefined;
  }

  setExpiry(seconds: number): void {
    if (seconds !== this.expirySeconds) void this.owner.save();
    this.expirySeconds = seconds;
  }

  /** A will that is still waiting out its delay is cancelled. */
  attach(peer: Peer, expirySeconds: number, will: Will | undefined): void {
    this.#cancelWill();
    this.#cancelExpiry();
    this.peer = peer;
    this.will = will;
    this.setExpiry(expirySeconds);
    this.deliveries.attach(peer);
    this.subscriptions.resume();
  }

  detach(): void {
    this.peer = undefined;
    this.subscriptions.suspend();
    this.deliveries.detach();
    if (!this.isPersistent) {
      this.end();
      return;
    }
    if (this.will?.delaySeconds) this.#cancelWill = after(this.will.delaySeconds, () => this.publishWill());
    else this.publishWill();
    this.#expireLater();
    // Its subscriptions' positions have moved.
    void this.save();
  }

  end(): void {
    this.#cancelExpiry();
    this.publishWill();
    this.subscriptions.clear();
    this.host.onEnd();
    void this.save();
  }

  /** Gives the message's number in the backlog, unless it is refused at once. */
  publish(publication: Publication, onStored: OnStored): number | undefined {
    const { owner } = this;
    const body = toBody(publication, owner.limits);
    if (typeof body !== "number") return owner.backlog.add(body, onStored);
    owner.noteRefusal("publish", publication.topic, body);
    onStored(body);
    return undefined;
  }

  publishWill(): void {
    const { will } = this;
    this.#cancelWill();
    this.will = undefined;
    if (!will) return;
    const { owner } = this;
    const body = toBody(will, owner.limits);
    if (typeof body === "number") owner.noteRefusal("publish", will.topic, body);
    else if (owner.backlog.admitsWill(body.length, owner.isCutOff)) owner.backlog.add(body, ignore);
    else owner.warn("a will was dropped for lack of room", { topic: will.topic });
    owner.settle();
  }

  #expireLater(): void {
    if (this.expirySeconds !== NEVER) this.#cancelExpiry = after(this.expirySeconds, () => this.end());
  }
}
