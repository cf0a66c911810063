import { type Command, InvalidArgumentError, type Option } from "commander";
import type { DevicePage, PageAudience } from "../../../console/api/index.ts";
import { SENSOR_NAMES, type SensorName } from "../../../edge-client/device/sensor-names.ts";
import { setting } from "../../../lib/service/settings.ts";
import { type ConsoleSettings, connectConsole, consoleGroup, noteQuarantined } from "../console.ts";
import { jsonOption } from "../options.ts";
import { counted, note, printable, printList } from "../output.ts";

interface Settings extends ConsoleSettings, PageAudience {
  title?: string;
  sensors?: SensorName[];
  json?: boolean;
}

const audienceOptions = (): Option[] => [
  setting("--role <role>", "for the clients of this role"),
  setting("--site <site>", "or for those whose attribute `site` is this"),
];

function audienceOf({ role, site }: Settings): PageAudience {
  if ((role === undefined) === (site === undefined)) throw new Error("give either --role or --site");
  return { role, site };
}

const nameOf = ({ role, site }: PageAudience): string =>
  printable(role === undefined ? `the site "${site}"` : `the role ${role}`);

function sensorList(text: string, earlier: SensorName[] = []): SensorName[] {
  if (text === "none") return earlier;
  const named = text.split(",").map((word) => SENSOR_NAMES.find((name) => name === word.trim()));
  if (named.every((name) => name !== undefined)) return [...earlier, ...named];
  throw new InvalidArgumentError(
    `Give none, or some of these with commas between: ${SENSOR_NAMES.join(", ")}.`,
  );
}

const sensorsText = ({ sensors }: DevicePage): string | undefined => sensors && (sensors.join(",") || "none");

export function addPage(program: Command): void {
  const sub = consoleGroup(program, "page", "set the device page's title and sensors, for a role or a site");
  sub(
    "set",
    "set the title, the sensors or both, replacing all that was set. What a site sets takes the place of the role's",
    [
      "edgeseal page set --role device --title 'Goods in' --sensors camera,battery",
      "edgeseal page set --site 'Leeds, unit 4' --sensors none",
    ],
    [
      ...audienceOptions(),
      setting("--title <text>", "for the page's heading and its tab"),
      setting("--sensors <list>", `none, or the only ones to offer: ${SENSOR_NAMES.join(", ")}`).argParser(
        sensorList,
      ),
    ],
  ).action(async (settings: Settings) => {
    const [query, { title, sensors }] = [audienceOf(settings), settings];
    if (title === undefined && !sensors) throw new Error("give --title, --sensors or both");
    const saved = await connectConsole(settings).call("PUT /device-pages", {
      query,
      body: { title, sensors },
    });
    note(`Saved the page for ${nameOf(saved)}, which has ${counted(saved.clients, "client")}.`);
    note(printable(`Title: ${saved.title ?? "not set"}. Sensors: ${sensorsText(saved) ?? "not set"}.`));
  });
  sub("list", "list what is set", ["edgeseal page list"], [jsonOption()]).action(
    async (settings: Settings) => {
      const { items, quarantined } = await connectConsole(settings).call("GET /device-pages");
      noteQuarantined("page", quarantined, "remove");
      await printList(items, settings.json, {
        FOR: ({ role }) => (role === undefined ? "site" : "role"),
        NAME: ({ role, site }) => role ?? site,
        CLIENTS: ({ clients }) => clients,
        TITLE: ({ title }) => title ?? "-",
        SENSORS: (page) => sensorsText(page) ?? "-",
      });
    },
  );
  sub(
    "remove",
    "remove what is set for a role or a site",
    ["edgeseal page remove --role device"],
    audienceOptions(),
  ).action(async (settings: Settings) => {
    const query = audienceOf(settings);
    await connectConsole(settings).call("DELETE /device-pages", { query });
    note(`Removed the page's settings for ${nameOf(query)}.`);
  });
}
