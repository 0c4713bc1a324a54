import { execFileSync } from 'node:child_process';

/** Returns the path in the environment variable `variable`, or else that of `command` on the PATH. */
export const findExecutable = (variable, command) =>
  process.env[variable] ?? execFileSync('sh', ['-c', `command -v ${command}`], { encoding: 'utf8' }).trim();
