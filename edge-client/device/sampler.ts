// Runs the sensors that are switched on, and remembers which they are.
import type { Client } from "../src/api.ts";
import { describe } from "../src/errors.ts";
import { deferred, ignore, within } from "../src/waiting.ts";
import { fieldsOf, recall, remember } from "./remembered.ts";
import { SENSORS, type Sensor } from "./sensors.ts";

const SETTINGS_KEY = "edgeseal/device/v1";
// How soon a sensor that has yet to give anything is asked again.
const WARM_UP_MS = 250;
const QUIET_AFTER_MS = 4000;

const PROBLEMS: Record<string, string> = {
  NotAllowedError: "Permission was refused. Allow it in the site's settings.",
  NotFoundError: "This device has none.",
  NotReadableError: "Another app is using it.",
};

export interface SensorState {
  running?: AbortController;
  note?: string;
  failed?: boolean;
}

interface Settings {
  intervalMs: number;
  sensors: string[];
}

const loadSettings = (): Partial<Settings> => fieldsOf(recall(SETTINGS_KEY));
const saveSettings = (settings: Partial<Settings>): void => remember(SETTINGS_KEY, JSON.stringify(settings));

export class Sampler {
  readonly states = new Map<Sensor, SensorState>();
  intervalMs: number;
  offered: Sensor[];
  readonly #client: Client;
  readonly #changed: () => void;
  /** Ends the pauses under way. */
  readonly #sleepers = new Set<() => void>();
  #wakeLock: Promise<WakeLockSentinel | undefined> | undefined;

  constructor(client: Client, offered: Sensor[], changed: () => void) {
    const { intervalMs = 1000, sensors = [] } = loadSettings();
    this.intervalMs = intervalMs;
    this.offered = offered;
    this.#client = client;
    this.#changed = changed;
    for (const sensor of offered) if (sensors.includes(sensor.id) && sensor.present()) this.#start(sensor);
    this.keepScreenOn();
  }

  /** A sensor that is withdrawn stops, and stays off if it is offered again: a camera must not come on by itself. */
  offer(offered: Sensor[]): void {
    this.offered = offered;
    for (const [sensor, { running }] of this.states) {
      if (offered.includes(sensor)) continue;
      running?.abort();
      this.states.delete(sensor);
    }
    // The saved choice may be another tab's, so it is only narrowed.
    const saved = loadSettings();
    const kept = saved.sensors?.filter((id) => offered.some((sensor) => sensor.id === id));
    if (kept?.length !== saved.sensors?.length) saveSettings({ ...saved, sensors: kept });
    this.keepScreenOn();
  }

  toggle(sensor: Sensor): void {
    // Its switch stays on the screen until the next redraw.
    if (!this.offered.includes(sensor)) return;
    const running = this.states.get(sensor)?.running;
    running?.abort();
    if (running) this.states.delete(sensor);
    else this.#start(sensor);
    this.#afterChoice();
  }

  setInterval(intervalMs: number): void {
    this.intervalMs = intervalMs;
    for (const wake of this.#sleepers) wake();
    this.#afterChoice();
  }

  /** With `forget`, they stay off at the next start too. */
  stop(forget: boolean): void {
    for (const { running } of this.states.values()) running?.abort();
    this.states.clear();
    if (forget) this.#afterChoice();
    else this.keepScreenOn();
  }

  /** Sampling stops when the screen sleeps. The browser drops the lock whenever the page is hidden. */
  keepScreenOn(): void {
    this.#wakeLock?.then((lock) => lock?.release()).catch(ignore);
    this.#wakeLock =
      this.#runningIds().length > 0 ? navigator.wakeLock?.request().catch(() => undefined) : undefined;
  }

  #runningIds(): string[] {
    return SENSORS.filter((sensor) => this.states.get(sensor)?.running).map(({ id }) => id);
  }

  #afterChoice(): void {
    saveSettings({ intervalMs: this.intervalMs, sensors: this.#runningIds() });
    this.keepScreenOn();
    this.#changed();
  }

  #start(sensor: Sensor): void {
    const running = new AbortController();
    const state: SensorState = { running, note: "Starting…" };
    const fail = (cause: unknown): void => {
      if (running.signal.aborted) return;
      running.abort();
      this.states.set(sensor, { failed: true, note: PROBLEMS[(cause as Error).name] ?? describe(cause) });
      this.#changed();
    };
    this.states.set(sensor, state);
    this.#sample(sensor, state, running.signal, fail).catch(fail);
  }

  async #sample(
    sensor: Sensor,
    state: SensorState,
    signal: AbortSignal,
    fail: (cause: unknown) => void,
  ): Promise<void> {
    const source = await sensor.start(signal, fail);
    const startedMs = performance.now();
    let heard = false;
    while (!signal.aborted) {
      const sampledMs = performance.now();
      const reading = await source.read();
      if (reading) {
        heard = true;
        state.note = reading.summary;
        // While the outbox is full this waits, so sampling pauses and nothing that was sampled is lost.
        const options = { contentType: reading.contentType, signal };
        await this.#client.enqueue(`sensors/${this.#client.name}/${sensor.id}`, reading.payload, options);
      } else if (!heard && sampledMs - startedMs > QUIET_AFTER_MS) {
        state.note = "No reading yet. This device may not have it.";
      }
      this.#changed();
      const intervalMs = heard ? Math.max(this.intervalMs, sensor.leastIntervalMs ?? 0) : WARM_UP_MS;
      await this.#pause(sampledMs + intervalMs - performance.now());
    }
  }

  async #pause(ms: number): Promise<void> {
    const { promise, resolve } = deferred();
    this.#sleepers.add(resolve);
    await within(ms, promise, ignore);
    this.#sleepers.delete(resolve);
  }
}
