/** A message, unlike a timer, is not throttled in a background tab. */
export function yieldToEventLoop() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = resolve)).finally(() => port1.close());
}
