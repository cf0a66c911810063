// The sensors that a browser may have. Each is sampled on a timer, and published to sensors/NAME/ID.
import type { SensorName } from "./sensor-names.ts";

export interface Reading {
  payload: unknown;
  contentType?: string;
  /** For the page. */
  summary: string;
}

export interface Source {
  /** Gives `undefined` when there is nothing new. */
  read(): Reading | undefined | Promise<Reading | undefined>;
}

export interface Sensor {
  id: Exclude<SensorName, "csv">;
  label: string;
  hint: string;
  /** It is sampled no faster than this. */
  leastIntervalMs?: number;
  present(): boolean;
  /** Runs until `stop` aborts. */
  start(stop: AbortSignal, fail: (cause: unknown) => void): Promise<Source>;
}

const SNAPSHOT_WIDTH = 640;
const SILENCE_DBFS = -100;

const round = (value: number | null, digits = 2): number | null =>
  value === null ? null : Number(value.toFixed(digits));

/** Safari asks the user first. */
async function permit(eventClass: unknown): Promise<void> {
  const answer = await (eventClass as { requestPermission?(): Promise<string> }).requestPermission?.();
  if (answer === "denied") throw new DOMException("denied", "NotAllowedError");
}

async function capture(constraints: MediaStreamConstraints, stop: AbortSignal): Promise<MediaStream> {
  const stream = await navigator.mediaDevices.getUserMedia(constraints);
  const end = (): void => {
    for (const track of stream.getTracks()) track.stop();
  };
  // It may have been switched off while the browser was asking.
  if (stop.aborted) end();
  stop.throwIfAborted();
  stop.addEventListener("abort", end);
  return stream;
}

/** A source that gives each reading that is put in at most once. */
function latest(): Source & { put(reading: Reading): void } {
  let waiting: Reading | undefined;
  return {
    put(reading) {
      waiting = reading;
    },
    read() {
      const reading = waiting;
      waiting = undefined;
      return reading;
    },
  };
}

const simulated: Sensor = {
  id: "simulated",
  label: "Simulated thermometer",
  hint: "Made-up values, marked as such",
  present: () => true,
  async start() {
    let celsius = 21;
    return {
      read() {
        celsius += (21 - celsius) * 0.02 + (Math.random() - 0.5) * 0.3;
        return {
          payload: { celsius: round(celsius), simulated: true },
          summary: `${celsius.toFixed(1)} °C, made up`,
        };
      },
    };
  },
};

const motion: Sensor = {
  id: "motion",
  label: "Motion",
  hint: "Acceleration, with gravity",
  present: () => isSecureContext && "DeviceMotionEvent" in window,
  async start(signal) {
    await permit(DeviceMotionEvent);
    const source = latest();
    const onMotion = ({ accelerationIncludingGravity: force }: DeviceMotionEvent): void => {
      if (!force || force.x === null) return;
      const [x, y, z] = [round(force.x), round(force.y), round(force.z)];
      source.put({ payload: { x, y, z }, summary: `${x}, ${y}, ${z} m/s²` });
    };
    addEventListener("devicemotion", onMotion, { signal });
    return source;
  },
};

const orientation: Sensor = {
  id: "orientation",
  label: "Orientation",
  hint: "Turn and tilt, when they change",
  present: () => isSecureContext && "DeviceOrientationEvent" in window,
  async start(signal) {
    await permit(DeviceOrientationEvent);
    const source = latest();
    const onTurn = (event: DeviceOrientationEvent): void => {
      if (event.beta === null) return;
      const [alpha, beta, gamma] = [round(event.alpha, 1), round(event.beta, 1), round(event.gamma, 1)];
      source.put({ payload: { alpha, beta, gamma }, summary: `${alpha ?? "?"}°, ${beta}°, ${gamma}°` });
    };
    addEventListener("deviceorientation", onTurn, { signal });
    return source;
  },
};

const location: Sensor = {
  id: "location",
  label: "Location",
  hint: "Each new fix",
  present: () => isSecureContext && "geolocation" in navigator,
  async start(stop, fail) {
    const source = latest();
    const watch = navigator.geolocation.watchPosition(
      ({ coords: { latitude, longitude, accuracy } }) =>
        source.put({
          payload: { latitude, longitude, accuracyMetres: round(accuracy, 0) },
          summary: `${latitude.toFixed(5)}, ${longitude.toFixed(5)} ± ${accuracy.toFixed(0)} m`,
        }),
      // Other errors pass: a fix may come again outdoors.
      (error) =>
        error.code === error.PERMISSION_DENIED && fail(new DOMException("denied", "NotAllowedError")),
      { enableHighAccuracy: true },
    );
    stop.addEventListener("abort", () => navigator.geolocation.clearWatch(watch));
    return source;
  },
};

const battery: Sensor = {
  id: "battery",
  label: "Battery",
  hint: "Charge, every 10 seconds at most",
  leastIntervalMs: 10_000,
  present: () => "getBattery" in navigator,
  async start() {
    const powered = navigator as Navigator & { getBattery(): Promise<{ level: number; charging: boolean }> };
    const manager = await powered.getBattery();
    return {
      read() {
        const [percent, { charging }] = [Math.round(manager.level * 100), manager];
        return { payload: { percent, charging }, summary: `${percent} %${charging ? ", charging" : ""}` };
      },
    };
  },
};

const sound: Sensor = {
  id: "sound",
  label: "Sound level",
  hint: "Loudness only; no audio is sent",
  present: () => "mediaDevices" in navigator,
  async start(stop) {
    const raw = { autoGainControl: false, echoCancellation: false, noiseSuppression: false };
    const stream = await capture({ audio: raw }, stop);
    const context = new AudioContext();
    stop.addEventListener("abort", () => context.close());
    const analyser = new AnalyserNode(context, { fftSize: 8192 });
    context.createMediaStreamSource(stream).connect(analyser);
    const samples = new Float32Array(analyser.fftSize);
    return {
      read() {
        // Until its buffer has filled, or while the browser waits for a tap, it would report silence.
        if (context.state === "suspended") context.resume();
        if (context.state !== "running" || context.currentTime * context.sampleRate < samples.length)
          return undefined;
        analyser.getFloatTimeDomainData(samples);
        const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
        const dbfs = round(Math.max(SILENCE_DBFS, 10 * Math.log10(power)), 1);
        return { payload: { dbfs }, summary: `${dbfs} dBFS` };
      },
    };
  },
};

const camera: Sensor = {
  id: "camera",
  label: "Camera",
  hint: "A snapshot, every 10 seconds at most",
  leastIntervalMs: 10_000,
  present: () => "mediaDevices" in navigator,
  async start(stop) {
    const srcObject = await capture({ video: { facingMode: "environment", width: SNAPSHOT_WIDTH } }, stop);
    const video = Object.assign(document.createElement("video"), {
      srcObject,
      muted: true,
      playsInline: true,
    });
    await video.play();
    return {
      async read() {
        const scale = Math.min(1, SNAPSHOT_WIDTH / Math.max(video.videoWidth, video.videoHeight));
        const [width, height] = [Math.round(video.videoWidth * scale), Math.round(video.videoHeight * scale)];
        const canvas = Object.assign(document.createElement("canvas"), { width, height });
        canvas.getContext("2d")?.drawImage(video, 0, 0, width, height);
        const picture = await new Promise<Blob | null>((resolve) =>
          canvas.toBlob(resolve, "image/jpeg", 0.7),
        );
        if (!picture) return undefined;
        const summary = `${width} × ${height}, ${Math.ceil(picture.size / 1024)} KiB`;
        return { payload: await picture.arrayBuffer(), contentType: picture.type, summary };
      },
    };
  },
};

export const SENSORS = [simulated, motion, orientation, location, battery, sound, camera];
