// The baseline for `audit FILE`: links and endpoints, streamed with Node's standard library.
//
//   node audit.mjs FILE
import { createReadStream } from 'node:fs';
import process from 'node:process';
import { createInterface } from 'node:readline';

import { computeEndpoint, computeLink } from './gfs.mjs';

async function auditFile(path) {
  let [rounds, faults, previous] = [0, 0, null];
  for await (const line of createInterface({ input: createReadStream(path) })) {
    const record = JSON.parse(line);
    const { gameHash, previousHash, salt, houseEdge } = record;
    const isLinked =
      previous?.chainId === record.chainId
        ? previousHash === previous.gameHash &&
          record.index === previous.index + 1 &&
          salt === previous.salt &&
          houseEdge === previous.houseEdge
        : record.index === 1;
    const isValid =
      isLinked &&
      (previous === null || record.round === previous.round + 1) &&
      computeLink(gameHash) === previousHash &&
      computeEndpoint(gameHash, salt, houseEdge) === record.result;
    rounds += 1;
    faults += isValid ? 0 : 1;
    previous = record;
  }
  process.stdout.write(`${JSON.stringify({ rounds, faults })}\n`);
  process.exitCode = faults === 0 && rounds > 0 ? 0 : 1;
}

await auditFile(process.argv[2]);
