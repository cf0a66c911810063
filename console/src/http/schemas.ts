// Each schema is compiled at its first use. Compiling them all would take a third of the console's start.
import { Ajv, type ValidateFunction } from "ajv";
import buildSerializer, { type Schema } from "fast-json-stringify";
import type { FastifyInstance } from "fastify";

// TypeBox writes the schemas, so checking them against the meta-schema would only delay the first request.
const QUICK = { validateSchema: false, code: { optimize: false } };
// A query is all text, so it is converted. A body is not, or a payload of null would pass as "".
const [exact, converting] = [new Ajv(QUICK), new Ajv({ ...QUICK, coerceTypes: true })];

export function compileSchemasOnUse(app: FastifyInstance): void {
  app.setValidatorCompiler(({ schema, httpPart }) => {
    let validate: ValidateFunction | undefined;
    return (data) => {
      validate ??= (httpPart === "body" ? exact : converting).compile(schema);
      return validate(data) || { error: validate.errors ?? [] };
    };
  });
  app.setSerializerCompiler(({ schema }) => {
    let serialize: ((data: unknown) => string) | undefined;
    return (data) => {
      serialize ??= buildSerializer(schema as Schema, { schema: app.getSchemas() as Record<string, Schema> });
      return serialize(data);
    };
  });
}
