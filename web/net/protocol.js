// The types of docs/protocol.md and the pages that it links to. No page loads this file.

/**
 * @typedef {{signer: string, signature: string}} Seal
 * @typedef {{decimals: number, minStake: number, maxStake: number, maxPayout: number,
 *   maxRoundLoss: number | null}} Limits
 * @typedef {{bettingMs: number, cooldownMs: number, tickMs: number, growthPerSecond: number,
 *   maxMultiplier: number, currencies: Record<string, Limits>}} Rules
 * @typedef {{number: number, fromRound: number, key: string, rules: Rules, seal: Seal}} Notice
 * @typedef {{kind: 'drand', round: number} | {kind: 'external', description: string}
 *   | {kind: 'operator-chosen', salt: string}} SaltSource
 * @typedef {{publicKey: string, url: string}} Cosigner
 * @typedef {{chainId: string, reason: string, played: number, sealedRound?: number,
 *   retiredAt: number, lostRounds: {from: number, to: number} | null, seal: Seal}} Retirement
 * @typedef {{type: string, chainId: string, terminatingHash: string, length: number, houseEdge: number,
 *   saltSource: SaltSource, cosigner?: Cosigner, committedAt: number, seal: Seal, salt: string | null,
 *   beaconSignature: string | null, played: number, retirement: Retirement | null}} Chain
 * @typedef {{round: number, chainId: string, index: number, status: 'crashed' | 'interrupted',
 *   gameHash: string, previousHash: string, salt: string, houseEdge: number, result: number,
 *   closedAt: number, flightMs: number, rulesHash: string, previousRecord: string | null,
 *   betCount: number, acceptedRoot: string, betsRoot: string, cosignature?: string, seal: Seal}} RoundRecord
 * @typedef {{round: number, previousHash: string, betCount: number, acceptedRoot: string, seal: Seal}} RoundStart
 * @typedef {{type: 'receipt', entry: string, index: number, count: number, path: string[], seal: Seal}} Receipt
 * @typedef {{betId: number, currency: string, stake: number, autoCashout: number | null, cancelled: boolean,
 *   by: string | null, cashoutMs: number | null, multiplier: number | null, payout: number}} PublicBet
 * @typedef {PublicBet & {round: number, slot: number, open: boolean}} Bet
 * @typedef {{betId: number, round: number}} BetReference
 * @typedef {{name: string | null, currency: string, stake: number, multiplier: number | null,
 *   payout: number}} TableRow
 * @typedef {{round: number, players: number, bets: number, cashedOut: number, top: TableRow[],
 *   latest: TableRow[], totals: {currency: string, staked: number, paid: number}[]}} Table
 * @typedef {{playerId: string, name: string | null, currency: string, balance: number | null,
 *   bets: Bet[], protection: Protection | null}} Account
 * @typedef {{amount: number, used: number, own: number | null, operator: number | null,
 *   next: {amount: number | null, from: number} | null}} Limit
 * @typedef {{since: number, staked: number, net: number}} Sitting
 * @typedef {{blocked: boolean, timeOutUntil: number | null, excludedUntil: number | null,
 *   realityCheckMinutes: number | null, realityCheckAt: number | null, sitting: Sitting | null,
 *   realityCheck: {own: number | null, operator: number | null},
 *   limits: Record<string, Limit | undefined>}} Protection
 * @typedef {{autoplay: boolean, realityCheckMinutes: number | null, dice: boolean}} Policy
 * @typedef {{game: string, commitment: string, clientSeed: string, nonce: number, result: number,
 *   at: number, signer: string, signature: string}} RollRecord
 * @typedef {{stake: number}} Wager With the parameters of its seed-pair game as further members.
 * @typedef {Wager & {target: number, over: boolean}} DiceWager
 * @typedef {Wager & {betId: number, record: RollRecord, multiplier: number, payout: number,
 *   receipt?: Receipt}} Roll
 * @typedef {{commitment: string | null, clientSeed: string | null, nonce: number, nextCommitment: string,
 *   revealedSeed?: string}} Seeds
 * @typedef {{commitment: string, status: 'live' | 'revealed' | 'lost', clientSeed: string,
 *   publishedAt: number, startedAt: number, serverSeed?: string, betCount: number}} Seed
 * @typedef {Seed & {bets: Roll[]}} SeedList
 * @typedef {'waiting' | 'delayed' | 'flying' | 'closed' | 'paused'} Phase
 * @typedef {'play' | 'real'} Mode
 * @typedef {{id?: string, betId: number, round: number, slot: number, balance: number | null,
 *   receipt: Receipt}} BetResponse
 */

/**
 * @typedef {object} Messages What the server sends, by `type`.
 * @property {Policy & {phase: Phase, round: number | null, mode: Mode, rules: Rules, chainId: string | null,
 *   previousHash: string | null, startsInMs: number | null, elapsedMs: number | null,
 *   started: RoundStart | null, record: RoundRecord | null, reason: string | null, table: Table | null}} hello
 * @property {{round: number, chainId: string, previousHash: string, startsInMs: number, rules?: Rules}} waiting
 * @property {{round: number, started: RoundStart, timeoutInMs: number}} delayed
 * @property {RoundStart} started
 * @property {{round: number, elapsedMs: number, multiplier: number}} tick
 * @property {Table} table
 * @property {{record: RoundRecord}} closed
 * @property {{reason: string}} paused
 * @property {Account & {token: string}} welcome
 * @property {Account} account
 * @property {BetResponse & {stake: number, autoCashout: number | null}} betAccepted
 * @property {BetResponse & {by: string}} betCancelled
 * @property {BetResponse & {by: string, multiplier: number, payout: number}} cashedOut
 * @property {BetReference & {slot: number}} betLost
 * @property {{id?: string, code: string, message: string, receipt?: Receipt}} error
 */

/** @typedef {{type: string, id?: string} & Record<string, any>} Message */

export {};
