// What bundle.ts supplies.
declare module "#generated/lab/*.wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
