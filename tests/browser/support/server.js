import { execFileSync, spawn } from 'node:child_process';
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { calculateCrashHundredths, readTop52Bits } from '../../../web/fair/crash-point.js';
import { BINARY } from '../../support/binary.js';

const SECRET = '5e'.repeat(32);
const DATA_ARGUMENTS = ['--data', 'data', '--config', 'config.toml'];
export const CHAIN_LENGTH = 200;
const TOKEN_KEY = 'a key for tests, and for nothing else';

const FAST_ROUND_SETTINGS = { betting_ms: 3000, cooldown_ms: 700, growth_per_second: 0.4 };
/** Flights of five to eight seconds at that growth: time enough to act, also on a busy machine. */
export const LONG_FLIGHT = [8, 25];
export const SHORT_FLIGHT = [1.1, 1.9];

/** The first round takes bets for the whole test. */
export const ENDLESS_BETTING = { round: { betting_ms: 600_000 } };
/** Rounds of about 2 s. */
export const QUICK_ROUNDS = {
  crashPoints: [],
  round: { betting_ms: 1000, cooldown_ms: 200, growth_per_second: 5 },
};

const GAME_HASHES = [SECRET];
while (GAME_HASHES.length < CHAIN_LENGTH)
  GAME_HASHES.unshift(createHash('sha256').update(GAME_HASHES[0]).digest('hex'));

/** The crash point of the test chain's game `index`, which counts from 1. */
export function calculateCrashPoint(index, salt) {
  const digest = createHmac('sha256', GAME_HASHES[index - 1])
    .update(salt)
    .digest('hex');
  return calculateCrashHundredths(readTop52Bits(digest), 0.01) / 100;
}

/** Finds a salt for which the first rounds crash within `ranges`. */
function findSalt(ranges) {
  for (let attempt = 0; attempt < 1e6; attempt++) {
    const salt = `salt ${attempt}`;
    const isInRange = ([low, high], offset) => {
      const crashPoint = calculateCrashPoint(offset + 1, salt);
      return crashPoint >= low && crashPoint <= high;
    };
    if (ranges.every(isInRange)) return salt;
  }
  throw new Error('no salt gives crash points in the requested ranges');
}

/** The real binary on a loopback port of its own, with a chain whose first crash points are known. */
export class TestServer {
  url = '';
  #directory = mkdtempSync(join(tmpdir(), 'crash-browser-'));
  #dataDirectory = join(this.#directory, 'data');
  #process;
  #env = process.env;

  /** `movableClock` needs faketime. With `crashPoints: null` the server creates its own chain. */
  constructor({
    crashPoints = [LONG_FLIGHT, LONG_FLIGHT, LONG_FLIGHT],
    movableClock = false,
    ...options
  } = {}) {
    if (movableClock) this.#enableFakeTime();
    this.configure(options);
    writeFileSync(join(this.#directory, 'secret'), SECRET);
    writeFileSync(join(this.#directory, 'token.key'), TOKEN_KEY, { mode: 0o600 });
    if (!crashPoints) return;
    this.runCommand(
      'init-chain',
      '--length',
      String(CHAIN_LENGTH),
      '--secret-file',
      'secret',
      '--salt',
      findSalt(crashPoints),
    );
  }

  /** For the next start. `settings` is more TOML, and `real` turns play money off, with `policy` in its table. */
  configure(options) {
    this.options = options;
    const { round = {}, settings = '', real = false, policy = '' } = options;
    const timing = Object.entries({ ...FAST_ROUND_SETTINGS, ...round }).map(
      ([key, value]) => `${key} = ${value}`,
    );
    const operator = real ? `[operator]\ntoken_secret_file = "token.key"\n${policy}` : '';
    const noBeacon = '[beacon]\nrelays = []';
    writeFileSync(
      join(this.#directory, 'config.toml'),
      ['[round]', ...timing, noBeacon, operator, settings].join('\n'),
    );
  }

  /** Runs a command on this server's data, and returns its output. */
  runCommand(...args) {
    return execFileSync(BINARY, [...args, ...DATA_ARGUMENTS], {
      cwd: this.#directory,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  }

  /** Returns the report of `audit` on this server and a file of receipts. */
  audit(receiptsFile) {
    const args = ['audit', this.url, '--receipts', receiptsFile, '--json'];
    return JSON.parse(execFileSync(BINARY, args, { stdio: 'pipe' }));
  }

  /** A second start takes the same port, so that open pages find it again. */
  async start(...options) {
    const listen = this.url ? new URL(this.url).host : '127.0.0.1:0';
    this.#process = spawn(BINARY, ['serve', '--listen', listen, ...DATA_ARGUMENTS, ...options], {
      cwd: this.#directory,
      env: this.#env,
    });
    let log = '';
    this.#process.stderr.on('data', (text) => (log += text));
    for await (const line of createInterface(this.#process.stdout)) {
      const [url] = /http:\/\/[\d.:]+/.exec(line) ?? [];
      if (url) return void (this.url = url);
    }
    throw new Error(`the server did not start: ${log}`);
  }

  /** Puts the server's time of day this far ahead of the browser's. */
  setClockAhead(minutes) {
    writeFileSync(join(this.#directory, 'clock.new'), `+${minutes}m`);
    renameSync(join(this.#directory, 'clock.new'), join(this.#directory, 'clock'));
  }

  #enableFakeTime() {
    this.setClockAhead(0);
    this.#env = {
      ...process.env,
      LD_PRELOAD: execFileSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], {
        encoding: 'utf8',
      }).trim(),
      FAKETIME_TIMESTAMP_FILE: join(this.#directory, 'clock'),
      FAKETIME_NO_CACHE: '1',
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
    };
  }

  async kill() {
    if (this.#process?.kill('SIGKILL')) await once(this.#process, 'exit');
  }

  deleteData() {
    rmSync(this.#dataDirectory, { recursive: true });
  }

  /** Reads the data of a stopped server, and returns a function that puts it back. */
  takeSnapshot() {
    const files = readdirSync(this.#dataDirectory).map((name) => [
      join(this.#dataDirectory, name),
      readFileSync(join(this.#dataDirectory, name)),
    ]);
    return () => {
      for (const name of readdirSync(this.#dataDirectory))
        if (!files.some(([path]) => path === join(this.#dataDirectory, name)))
          rmSync(join(this.#dataDirectory, name));
      for (const [path, bytes] of files) writeFileSync(path, bytes);
    };
  }

  async remove() {
    await this.kill();
    rmSync(this.#directory, { recursive: true });
  }

  async fetchJson(path, token) {
    const headers = token && { authorization: `Bearer ${token}` };
    return (await fetch(`${this.url}${path}`, { headers })).json();
  }
}

/** Starts a `TestServer` for the duration of a test. */
export async function startServer(t, options) {
  const server = new TestServer(options);
  t.after(() => server.remove());
  await server.start();
  return server;
}

/** Signs a launch token, as an operator's site does. */
export function createLaunchToken(claims) {
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
  const signed = `${encode({ alg: 'HS256', typ: 'JWT' })}.${encode({ exp: Math.floor(Date.now() / 1000) + 120, ...claims })}`;
  return `${signed}.${createHmac('sha256', TOKEN_KEY).update(signed).digest('base64url')}`;
}
