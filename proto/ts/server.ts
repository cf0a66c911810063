import { edgeseal } from "#generated/server.js";

/** The messages of every schema, for the services. */
export import pb = edgeseal.v1;
