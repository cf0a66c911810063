// Generates requests for any operation of an OpenAPI document: valid ones, nearly valid ones and hostile ones.
import fc from "fast-check";

export interface Schema {
  type?: string;
  enum?: unknown[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  minItems?: number;
  minimum?: number;
  maximum?: number;
}

type Content = Record<string, { schema: Schema }>;

export interface Operation {
  parameters?: { in: string; name: string; required?: boolean; schema: Schema }[];
  requestBody?: { content: Content };
  responses: Record<string, { content?: Content }>;
}

export interface Surroundings {
  /** A loopback HOST:PORT that the test holds. Every URL that is sent names it. */
  ownAddress: string;
  /** Strings from earlier answers by field name, such as cursors and ids, which cannot be guessed. */
  seen: Map<string, string[]>;
}

export interface Generated {
  /** Relative to the API's root, with the query. */
  target: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

type Fields = Record<string, unknown>;

const ADDRESS_FIELD = /url|host|address/i;
const WAIT_FIELD = /(wait|timeout)Ms$/i;
const LONGEST_WAIT_MS = 20;

const WORDS: [field: RegExp, words: string[]][] = [
  [/filter|publish|subscribe|read|inbound/, ["#", "a/+", "a/b", "$events/#"]],
  [/topic/, ["a/b", "a/c"]],
  [/role/, ["device", "app"]],
  [/suite/, ["estate-tweaes"]],
  [/since|until|time/, ["2020-01-01T00:00:00Z", "9999-12-31T23:59:59+01:00", "0000-01-01"]],
  [/./, ["aa", "bb", "cc", "dd"]],
];

const nested = (depth: number): unknown => JSON.parse("[".repeat(depth) + "]".repeat(depth));

const hostileValue = fc.oneof(
  fc.constantFrom<unknown>(
    ...[
      "",
      " ",
      "\0",
      "\ud800",
      "\r\n",
      "%",
      "$",
      "#/#",
      "{a",
      "__proto__",
      "constructor",
      "admin",
      "$console",
    ],
    ...[
      "Infinity",
      "0-9999999999999999999",
      "2031-02-30",
      "+275760-09-13T00:00:00Z",
      "/".repeat(3000),
      "a".repeat(17_000),
    ],
    ...[
      null,
      true,
      -1,
      0,
      0.5,
      2 ** 32,
      2 ** 53,
      1e308,
      [],
      {},
      [[]],
      ["aa", "aa"],
      nested(900),
      nested(1100),
    ],
    JSON.parse('{"__proto__":{"a":1},"toString":"a"}'),
  ),
  fc.string({ unit: "binary" }),
  fc.jsonValue({ maxDepth: 2 }),
);

const csvPiece = fc.constantFrom(...'aa ,;\t"\n\r#é\0', "name", "role", "__proto__", "sep=", "\ufeff");
const csvFile = fc.oneof(
  fc.nat().map((number) => `name,site\nrow-${number},aa`),
  fc.array(csvPiece, { maxLength: 30 }).map((pieces) => pieces.join("")),
  fc.array(csvPiece, { maxLength: 30 }).map((pieces) => `name,${pieces.join("")}`),
  fc.uint8Array(),
);

const oddHeaders = fc.dictionary(
  fc.constantFrom("last-event-id", "idempotency-key", "cookie", "content-type", "accept", "x-forwarded-for"),
  fc.oneof(fc.string(), fc.constantFrom("text/csv", "application/json", "a".repeat(9000))),
);

function word(field: string, { seen }: Surroundings): fc.Arbitrary<string> {
  const words = WORDS.find(([pattern]) => pattern.test(field))?.[1] ?? [""];
  return fc.noBias(fc.nat()).map((pick) => {
    const choices = (/^(cursor|id|token)$/.test(field) && seen.get(field)) || words;
    return choices[pick % choices.length];
  });
}

function valid(schema: Schema, field: string, around: Surroundings): fc.Arbitrary<unknown> {
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.anyOf) return fc.oneof(...schema.anyOf.map((each) => valid(each, field, around)));
  const { type, minimum: min = 0, maximum: max = 1000, properties, required = [] } = schema;
  if (type === "string") return word(field, around);
  if (type === "boolean") return fc.boolean();
  if (type === "integer" || type === "number")
    return fc.oneof(fc.constantFrom(min, max), fc.integer({ min, max }));
  if (type === "array")
    return fc.array(valid(schema.items ?? {}, field, around), { minLength: schema.minItems, maxLength: 3 });
  if (type !== "object") return fc.jsonValue({ maxDepth: 2 });
  if (!properties) return fc.dictionary(word("key", around), word("value", around));
  const fields = Object.entries(properties).map(([name, each]) => {
    const value = valid(each, name, around);
    // Mostly absent, since optional fields often exclude one another.
    return [
      name,
      required.includes(name) ? value : fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, value),
    ];
  });
  return fc.record(Object.fromEntries(fields));
}

/** Changes one place within the value: it gets `other`, or if it is a string, one wrong character. */
function spoil(value: unknown, [pick, ...picks]: number[], other: unknown): unknown {
  if (typeof value === "string" && pick % 3 === 0) {
    const at = picks[0] % (value.length + 1);
    return `${value.slice(0, at)}${"_A/+9"[pick % 5]}${value.slice(at + 1)}`;
  }
  if (!value || typeof value !== "object" || picks.length < 2 || pick % 11 === 0) return other;
  const keys = [...Object.keys(value), Array.isArray(value) ? value.length : "unknown"];
  const key = keys[pick % keys.length];
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: spoil(value[key], picks, other),
  });
}

/** The last step for every value: the console connects only to the test's own port, and never waits for long. */
function confine(value: unknown, schema: Schema | undefined, ownAddress: string): unknown {
  if (!schema || !value || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => confine(item, schema.items, ownAddress));
  const fields: Fields = { ...value };
  for (const [name, each] of Object.entries(schema.properties ?? {})) {
    const given = fields[name];
    if (ADDRESS_FIELD.test(name) && given !== undefined) {
      const scheme = fields.type === "postgres" || fields.type === "mqtt" ? fields.type : "http";
      fields[name] = `${scheme}://user:secret@${ownAddress}/aa`;
    } else if (WAIT_FIELD.test(name) && (given === undefined || Number(asText(given)) > LONGEST_WAIT_MS)) {
      const isRefused = Number(asText(given)) > (each.maximum ?? Infinity);
      if (!isRefused) fields[name] = Math.max(each.minimum ?? 0, LONGEST_WAIT_MS);
    } else fields[name] = confine(given, each, ownAddress);
  }
  return fields;
}

/** Through UTF-8, since a URL cannot hold a lone surrogate. */
const asText = (value: unknown): string =>
  Buffer.from(typeof value === "string" ? value : (JSON.stringify(value) ?? "")).toString();

function parametersIn(place: string, { parameters = [] }: Operation): Schema {
  const own = parameters.filter((parameter) => parameter.in === place);
  const properties = Object.fromEntries(own.map(({ name, schema }) => [name, schema]));
  return {
    type: "object",
    properties,
    required: own.filter(({ required }) => required).map(({ name }) => name),
  };
}

function targetOf(template: string, path: unknown, query: unknown): string {
  const segment = (_: string, name: string): string =>
    // A client resolves these two itself, and would reach another route.
    encodeURIComponent(asText((path as Fields)?.[name])).replace(/^\.{0,2}$/, "none");
  const pairs = Object.entries(query instanceof Object ? query : {}).flatMap(([name, value]) =>
    (Array.isArray(value) ? value : value === undefined ? [] : [value]).map((each) => [name, asText(each)]),
  );
  return `${template.replace(/\{(\w+)\}/g, segment)}?${new URLSearchParams(pairs)}`;
}

export function requestsFor(
  template: string,
  operation: Operation,
  around: Surroundings,
): fc.Arbitrary<Generated> {
  const [type, content] = Object.entries(operation.requestBody?.content ?? {})[0] ?? [];
  const isJson = type === "application/json";
  const schemas = {
    path: parametersIn("path", operation),
    query: parametersIn("query", operation),
    body: isJson ? content.schema : {},
  };
  const used = Object.keys(schemas).filter((part) => Object.keys(schemas[part].properties ?? {}).length > 0);
  return fc
    .record({
      path: valid(schemas.path, "path", around),
      query: valid(schemas.query, "query", around),
      body: isJson ? valid(schemas.body, "body", around) : fc.constant(undefined),
      file: csvFile,
      fault: fc.constantFrom("none", "none", "none", ...used, ...used, "query", "headers", "cut short"),
      picks: fc.array(fc.noBias(fc.nat()), { minLength: 6, maxLength: 6 }),
      other: hostileValue,
      odd: oddHeaders,
    })
    .map(({ file, fault, picks, other, odd, ...parts }) => {
      const [path, query, fields] = Object.keys(schemas).map((part) =>
        confine(
          fault === part ? spoil(parts[part], picks, other) : parts[part],
          schemas[part],
          around.ownAddress,
        ),
      );
      const body = isJson ? JSON.stringify(fields) : type && file;
      return {
        target: targetOf(template, path, query),
        headers: { ...(type && { "content-type": type }), ...(fault === "headers" && odd) },
        body: fault === "cut short" ? body?.slice(0, picks[0] % body.length) : body,
      };
    });
}
