/** What an operator can offer on the device page. Each is the last level of its topic; `csv` is the replay of a file. */
export const SENSOR_NAMES = [
  "simulated",
  "motion",
  "orientation",
  "location",
  "battery",
  "sound",
  "camera",
  "csv",
] as const;

export type SensorName = (typeof SENSOR_NAMES)[number];
