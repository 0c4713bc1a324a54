import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

export const TIMEOUT_MS = 60_000;

/** Polls `getValue` until it is truthy, and returns that value. `description` names it in the failure. */
export async function waitUntil(description, getValue) {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(100)) {
    const value = await getValue();
    if (value) return value;
  }
  assert.fail(`timed out after ${TIMEOUT_MS} ms waiting until ${description}`);
}
