/** A JSON value as its sender wrote it. Parsing it and writing it again would round numbers and reorder keys. */
export class JsonText {
  constructor(readonly text: string) {}
}
