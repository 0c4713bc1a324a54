// Frame times in flight, at an empty table and at one of 10,000 players. It asserts nothing.
// Usage: node tests/browser/measure-frames.js [PLAYERS]

import { launchChromium, CrashPage } from './support/crash-page.js';
import { TestServer } from './support/server.js';

const SAMPLE_MS = 10_000;
const CONCURRENCY = 50;

/** A guest bets with a target, and leaves: the bet stays in, and costs this machine nothing more. */
async function placeGuestBet(server, number) {
  const { token } = await (await fetch(`${server.url}/api/guests`, { method: 'POST' })).json();
  const socket = new WebSocket(`${server.url.replace('http', 'ws')}/ws?tickMs=5000`);
  const bet = {
    type: 'bet',
    id: 'bet',
    round: 1,
    slot: 0,
    stake: 100 + number,
    autoCashout: (101 + (number % 100)) / 100,
  };
  await new Promise((resolve, reject) => {
    socket.onerror = reject;
    socket.onmessage = ({ data }) => {
      const { type, message } = JSON.parse(data);
      if (type === 'hello') socket.send(JSON.stringify({ type: 'auth', token }));
      if (type === 'welcome') socket.send(JSON.stringify(bet));
      if (type === 'betAccepted') resolve();
      if (type === 'error') reject(new Error(message));
    };
  });
  socket.close();
}

/** Runs in the page. */
async function sampleFrameIntervals(ms) {
  const times = [await new Promise(requestAnimationFrame)];
  while (times.at(-1) - times[0] < ms) times.push(await new Promise(requestAnimationFrame));
  return times.slice(1).map((time, before) => time - times[before]);
}

async function measureFrames(browser, players) {
  const server = new TestServer({
    round: { betting_ms: 4000 + 4 * players, growth_per_second: 0.06 },
    settings: '[guests]\nper_ip_per_hour = 0\n[server]\nmax_connections_per_ip = 0',
  });
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  page.setDefaultTimeout(120_000);
  try {
    await server.start();
    let placedCount = 0;
    const runWorker = async () => {
      while (placedCount < players) await placeGuestBet(server, placedCount++);
    };
    await Promise.all(Array.from({ length: CONCURRENCY }, runWorker));
    await page.goto(server.url);
    await new CrashPage(page).placeBet({ stake: '1' });
    await new CrashPage(page).waitForFlight();

    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Performance.enable');
    const getScriptMs = async () =>
      1000 *
      (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ScriptDuration')
        .value;
    const before = await getScriptMs();
    const intervals = (await page.evaluate(sampleFrameIntervals, SAMPLE_MS)).sort((a, b) => a - b);
    return {
      players: await page.locator('.totals dd').first().textContent(),
      fps: (intervals.length / (SAMPLE_MS / 1000)).toFixed(1),
      p99Ms: intervals[Math.floor(intervals.length * 0.99)].toFixed(1),
      scriptMsPerFrame: (((await getScriptMs()) - before) / intervals.length).toFixed(2),
    };
  } finally {
    await page.close();
    await server.remove();
  }
}

const browser = await launchChromium();
try {
  console.table([
    await measureFrames(browser, 0),
    await measureFrames(browser, Number(process.argv[2] ?? 10_000)),
  ]);
} finally {
  await browser.close();
}
