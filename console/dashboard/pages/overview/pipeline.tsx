import { Cpu, Database, Inbox, type LucideIcon, Network, TabletSmartphone } from "lucide-preact";
import type { Stats } from "../../../api/index.ts";
import { bytes, count, plural, rate } from "../../format.ts";

interface Stage {
  Icon: LucideIcon;
  name: string;
  value: string;
  unit: string;
  backlog: string;
  flowing: boolean;
  down?: boolean;
}

function stagesOf({ now, workers, gateways, faults }: Stats): Stage[] {
  const has = (...codes: string[]) => faults.some(({ code }) => codes.includes(code));
  const engines = [...new Set(workers.map(({ engine }) => engine))].join(", ");
  return [
    {
      Icon: TabletSmartphone,
      name: "Clients",
      value: count(now.clientsOnline),
      unit: "online",
      backlog: plural(now.connections, "connection"),
      flowing: false,
    },
    {
      Icon: Network,
      name: plural(gateways.length, "gateway"),
      value: rate(now.framesIn),
      unit: "frames/s",
      backlog: `${bytes(now.gatewayBacklogBytes)} waiting`,
      flowing: now.framesIn > 0,
      down: has("no_gateway"),
    },
    {
      Icon: Cpu,
      name: plural(workers.length, "worker") + (engines && ` · ${engines}`),
      value: rate(now.launches),
      unit: "batches/s",
      backlog: `${count(now.openBacklog)} to open`,
      flowing: now.launches > 0,
      down: has("no_worker"),
    },
    {
      Icon: Database,
      name: "Sealed log",
      value: rate(now.messagesIn),
      unit: "messages/s",
      backlog: `${bytes(now.logBytes)} stored`,
      flowing: now.messagesIn > 0,
      down: has("no_redis", "holding_back"),
    },
    {
      Icon: Inbox,
      name: "Subscribers",
      value: rate(now.messagesOut),
      unit: "deliveries/s",
      backlog: `${count(now.deliverBacklog)} in inboxes`,
      flowing: now.messagesOut > 0,
    },
  ];
}

export function Pipeline({ stats }: { stats: Stats }) {
  return (
    <ol class="pipeline" aria-label="The pipeline, from senders to subscribers">
      {stagesOf(stats).map(({ Icon, name, value, unit, backlog, flowing, down }) => (
        <li key={unit} class={`card ${flowing ? "flowing" : ""} ${down ? "down" : ""}`} data-unit={unit}>
          <h2>
            <span class="emblem">
              <Icon />
            </span>
            {name}
          </h2>
          <p class="figure">
            <b>{value}</b> {unit}
          </p>
          <p class="muted">{backlog}</p>
        </li>
      ))}
    </ol>
  );
}
