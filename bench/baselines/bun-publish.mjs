// Bun's publish: one tick to every socket, ten times a second.
/* global Bun */
import process from 'node:process';
import { setInterval } from 'node:timers';

const server = Bun.serve({
  hostname: '127.0.0.1',
  port: 0,
  fetch: (request, self) => void self.upgrade(request),
  websocket: {
    open(socket) {
      socket.send('{"type":"hello"}');
      socket.subscribe('ticks');
    },
    message() {},
  },
});

let elapsedMs = 0;
setInterval(() => {
  elapsedMs += 100;
  server.publish('ticks', JSON.stringify({ type: 'tick', round: 1, elapsedMs, multiplier: 1.23 }));
}, 100);
process.stdout.write(`{"url":"http://127.0.0.1:${server.port}"}\n`);
