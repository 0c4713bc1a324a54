/** Proxies a page's WebSocket, to drop or change messages or to cut the connection. */
export class SocketProxy {
  /** The messages that the page has sent. */
  sent = [];
  urls = [];
  /** Each returns the message to forward, or nothing to drop it. */
  toPage = (message) => message;
  toServer = (message) => message;
  #isDisconnected = false;
  #sockets = [];

  static async attach(page) {
    const proxy = new SocketProxy();
    await page.routeWebSocket(/\/ws/, (socket) => proxy.#proxySocket(socket));
    return proxy;
  }

  getSent(type) {
    return this.sent.filter((message) => message.type === type);
  }

  async disconnect() {
    this.#isDisconnected = true;
    await Promise.all(this.#sockets.splice(0).map((socket) => socket.close()));
  }

  reconnect() {
    this.#isDisconnected = false;
  }

  #proxySocket(pageSocket) {
    if (this.#isDisconnected) return pageSocket.close();
    const serverSocket = pageSocket.connectToServer();
    this.urls.push(pageSocket.url());
    this.#sockets.push(pageSocket, serverSocket);
    const forward = (socket, message) => message && socket.send(JSON.stringify(message));
    pageSocket.onMessage((text) => {
      this.sent.push(JSON.parse(text));
      forward(serverSocket, this.toServer(JSON.parse(text)));
    });
    serverSocket.onMessage((text) => forward(pageSocket, this.toPage(JSON.parse(text))));
  }
}
