// Checks the link and the endpoint of each Crash record in a JSON Lines file, as a plain Node
// script would. It prints only totals, so it does less than `crash-server verify`.
//
//   node verify-records.mjs FILE
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import process from 'node:process';
import { createInterface } from 'node:readline';

import { computeEndpoint, computeLink } from './gfs.mjs';

async function verifyFile(file) {
  const totals = { records: 0, mismatches: 0 };
  const lines = createInterface({ input: createReadStream(file), crlfDelay: Infinity });
  lines.on('line', (line) => {
    const { gameHash, previousHash, salt, houseEdge, result } = JSON.parse(line);
    totals.records++;
    if (computeLink(gameHash) !== previousHash || computeEndpoint(gameHash, salt, houseEdge) !== result) {
      totals.mismatches++;
    }
  });
  await once(lines, 'close');
  process.stdout.write(`${JSON.stringify(totals)}\n`);
  process.exitCode = totals.records > 0 && totals.mismatches === 0 ? 0 : 1;
}

await verifyFile(process.argv[2]);
