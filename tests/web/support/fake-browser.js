const SOCKET_LATENCY_MS = 40;
const MAX_HTTP_LATENCY_MS = 600;

function createStorage() {
  const items = new Map();
  return { getItem: (key) => items.get(key) ?? null, setItem: (key, text) => items.set(key, text) };
}

/** The browser globals that the client's model uses, on virtual time and connected to a `ModelServer`. */
export class FakeBrowser {
  /** Messages in either direction so far, except pings and pongs. */
  messageCount = 0;
  /** Called as each counted message is about to arrive. If it cuts the network, the message is lost. */
  onMessage = () => {};
  #offlineUntil = 0;
  #links = new Set();
  #originalGlobals = new Map();
  #scheduler;
  #server;
  #random;

  constructor(scheduler, server, random) {
    this.#scheduler = scheduler;
    this.#server = server;
    this.#random = random;
  }

  installGlobals() {
    const scheduler = this.#scheduler;
    const openSocket = (socket) => this.#openSocket(socket);
    const setTimeout = (callback, delayMs = 0) => scheduler.schedule('page', delayMs, callback);
    const setInterval = (callback, ms) => setTimeout(() => (callback(), setInterval(callback, ms)), ms);
    const globals = {
      setTimeout,
      setInterval,
      clearTimeout: (id) => scheduler.cancel(id),
      performance: { now: () => scheduler.now, getEntriesByType: () => [] },
      document: { hidden: false, addEventListener() {} },
      addEventListener() {},
      location: new URL('http://game.test/'),
      history: { replaceState() {} },
      localStorage: createStorage(),
      sessionStorage: createStorage(),
      fetch: (url) => this.#fetch(url),
      WebSocket: class {
        constructor() {
          openSocket(this);
        }
      },
    };
    for (const [name, value] of Object.entries(globals)) {
      this.#originalGlobals.set(name, Object.getOwnPropertyDescriptor(globalThis, name));
      Object.defineProperty(globalThis, name, { value, configurable: true });
    }
  }

  restoreGlobals() {
    for (const [name, descriptor] of this.#originalGlobals) {
      if (descriptor) Object.defineProperty(globalThis, name, descriptor);
      else delete globalThis[name];
    }
  }

  /** Loses every message in transit. The server notices after `detectionMs`. */
  cutNetwork(outageMs, detectionMs) {
    this.#offlineUntil = this.#scheduler.now + outageMs;
    for (const link of this.#links) this.#closeLink(link, detectionMs);
  }

  get #isOffline() {
    return this.#scheduler.now < this.#offlineUntil;
  }

  #openSocket(socket) {
    const link = { socket, send: (message) => this.#transmit(link, message, deliverToPage) };
    const deliverToPage = (message) => socket.onmessage({ data: JSON.stringify(message) });
    const deliverToServer = (message) => this.#server.handleMessage(link, message);
    socket.send = (text) => this.#transmit(link, JSON.parse(text), deliverToServer);
    socket.close = () => this.#closeLink(link, 0);
    this.#links.add(link);
    if (this.#isOffline) this.#closeLink(link, 0);
    else this.#server.connect(link);
  }

  #closeLink(link, detectionMs) {
    if (!this.#links.delete(link)) return;
    this.#scheduler.schedule('page', 1, () => link.socket.onclose?.());
    this.#scheduler.schedule('server', detectionMs, () => this.#server.disconnect(link));
  }

  #transmit(link, message, deliver) {
    const copy = structuredClone(message);
    this.#scheduler.schedule('network', SOCKET_LATENCY_MS, () => {
      if (this.#links.has(link) && !['ping', 'pong'].includes(copy.type)) this.onMessage(this.messageCount++);
      if (this.#links.has(link)) deliver(copy);
    });
  }

  /** The response is computed early and arrives late, so socket messages can overtake it. */
  async #fetch(url) {
    const body = structuredClone(this.#server.handleHttp(url));
    const latencyMs = this.#random() * MAX_HTTP_LATENCY_MS;
    await new Promise((resolve) => this.#scheduler.schedule('page', latencyMs, resolve));
    if (this.#isOffline) throw new TypeError(`fetch of ${url.pathname} failed: the network is cut`);
    return { ok: true, json: async () => body };
  }
}
