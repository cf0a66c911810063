import { Activity, BatteryMedium, Camera, Compass, FlaskConical, MapPin, Mic } from "lucide-preact";
import type { Sampler } from "../sampler.ts";
import type { Sensor } from "../sensors.ts";

const ICONS = {
  simulated: FlaskConical,
  motion: Activity,
  orientation: Compass,
  location: MapPin,
  battery: BatteryMedium,
  sound: Mic,
  camera: Camera,
} satisfies Record<Sensor["id"], unknown>;

const INTERVALS_MS = {
  "10 a second": 100,
  "Every second": 1000,
  "Every 10 s": 10_000,
  "Every minute": 60_000,
};

function SensorRow({ sensor, sampler }: { sensor: Sensor; sampler: Sampler }) {
  const { running, note = sensor.hint, failed } = sampler.states.get(sensor) ?? {};
  const present = sensor.present();
  const Icon = ICONS[sensor.id];
  return (
    <label id={`sensor-${sensor.id}`} class={`sensor ${running ? "on" : ""} ${present ? "" : "absent"}`}>
      <span class="badge">
        <Icon aria-hidden />
      </span>
      <span class="text">
        {sensor.label}
        <small class={failed ? "danger" : "muted"}>
          {present ? note : isSecureContext ? "Not in this browser" : "Needs https"}
        </small>
      </span>
      <input
        type="checkbox"
        checked={Boolean(running)}
        disabled={!present}
        onChange={() => sampler.toggle(sensor)}
      />
    </label>
  );
}

export function Sensors({ sampler }: { sampler: Sampler }) {
  return (
    <section class="card">
      <div class="spread">
        <h2>Sensors</h2>
        <select
          id="interval"
          aria-label="How often to sample"
          value={sampler.intervalMs}
          onChange={({ currentTarget }) => sampler.setInterval(Number(currentTarget.value))}
        >
          {Object.entries(INTERVALS_MS).map(([label, ms]) => (
            <option key={ms} value={ms}>
              {label}
            </option>
          ))}
        </select>
      </div>
      <div>
        {sampler.offered.map((sensor) => (
          <SensorRow key={sensor.id} sensor={sensor} sampler={sampler} />
        ))}
      </div>
    </section>
  );
}
