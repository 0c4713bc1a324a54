import { resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');

/** The server under test. */
export const BINARY = resolve(ROOT, process.env.CRASH_SERVER ?? 'target/debug/crash-server');
