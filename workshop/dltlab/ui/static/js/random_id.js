/** Sixteen hexadecimal digits. `crypto.randomUUID` is missing on a page that is served without TLS. */
export function randomId() {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((n) => n.toString(16).padStart(2, "0")).join("");
}
