import type { Sink } from "../../api/index.ts";
import type { SinkType } from "./destination.ts";
import { mqttBridge } from "./mqtt.ts";
import { postgres } from "./postgres.ts";
import { webhook } from "./webhook.ts";

export const SINK_TYPES: Record<Sink["type"], SinkType> = { postgres, webhook, mqtt: mqttBridge };
