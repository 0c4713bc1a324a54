export const STARTING_BALANCE = 100_000;
export const BETTING_MS = 2000;
export const COOLDOWN_MS = 500;
const GROWTH_PER_SECOND = 0.5;
const RULES = {
  growthPerSecond: GROWTH_PER_SECOND,
  maxMultiplier: 100,
  currencies: { PLAY: { decimals: 2 } },
};

const getMsToReach = (multiplier) => (1000 * Math.log(multiplier)) / GROWTH_PER_SECOND;

/** Crash's protocol for one player, as docs/protocol.md specifies it, without signatures or ticks. */
export class ModelServer {
  balance = STARTING_BALANCE;
  /** Oldest first. */
  bets = [];
  phase = 'waiting';
  round = 0;
  #record = null;
  #startedAt = 0;
  #sockets = new Set();
  #signedInSockets = new Set();
  /** The response to each request that changed something, by the request's id. */
  #responses = new Map();
  #scheduler;
  #crashPoints;

  /** `crashPoints` repeat when they run out. */
  constructor(scheduler, crashPoints) {
    this.#scheduler = scheduler;
    this.#crashPoints = crashPoints;
    this.#openRound();
  }

  connect(socket) {
    this.#sockets.add(socket);
    const { phase, round } = this;
    socket.send({ type: 'hello', mode: 'play', rules: RULES, phase, round, record: this.#record });
  }

  /** When the player's last socket ends, each bet that has no target ends too. */
  disconnect(socket) {
    this.#sockets.delete(socket);
    if (!this.#signedInSockets.delete(socket) || this.#signedInSockets.size > 0) return;
    for (const bet of this.#openBets.filter(({ autoCashout }) => autoCashout === null)) {
      if (this.phase === 'waiting') this.#cancelBet(bet, 'disconnect');
      else this.#cashOutBet(bet, 'disconnect', this.#multiplier);
    }
  }

  handleMessage(socket, message) {
    const { type, id } = message;
    if (type === 'ping') return socket.send({ type: 'pong', id });
    if (type === 'auth') {
      this.#signedInSockets.add(socket);
      return socket.send({ ...this.#account, type: 'welcome', token: 'token' });
    }
    const isRepeat = this.#responses.has(id);
    const response = this.#responses.get(id) ?? this.#executeRequest(message);
    if (typeof response === 'string') return socket.send({ type: 'error', id, code: response, message: '' });
    this.#responses.set(id, response);
    socket.send({ ...response, id });
    const bet = this.bets.find(({ betId }) => betId === response.betId);
    if (!isRepeat || type !== 'bet' || bet.open) return;
    socket.send(this.#getEndMessage(bet));
    socket.send({ ...this.#account, type: 'account' });
  }

  /** Pages are short, as the real ones are after many Dice bets. */
  handleHttp({ pathname, searchParams }) {
    if (pathname.endsWith('/guests')) return { token: 'token' };
    if (pathname.endsWith('/rounds')) return { rounds: [] };
    const end = Number(searchParams.get('before') ?? this.bets.length);
    const start = Math.max(0, end - 1);
    return { bets: this.bets.slice(start, end), next: start > 0 ? start : null };
  }

  get #openBets() {
    return this.bets.filter((bet) => bet.open);
  }

  get #account() {
    const bets = this.bets.filter((bet) => bet.round === this.round && !bet.cancelled);
    return { playerId: 'guest', name: null, currency: 'PLAY', balance: this.balance, bets, protection: null };
  }

  get #multiplier() {
    const seconds = (this.#scheduler.now - this.#startedAt) / 1000;
    return Math.floor(100 * Math.exp(GROWTH_PER_SECOND * seconds)) / 100;
  }

  /** Returns the response, or an error code. */
  #executeRequest({ type, round, slot, stake, autoCashout = null }) {
    if (round !== this.round) return 'wrong_round';
    const bet = this.#account.bets.find((other) => other.slot === slot);
    if (type === 'cashout') {
      if (!bet) return 'no_bet';
      if (!bet.open) return bet.by ? 'already_settled' : 'too_late';
      return this.phase === 'flying' ? this.#cashOutBet(bet, 'player', this.#multiplier) : 'too_early';
    }
    if (this.phase !== 'waiting') return 'betting_closed';
    if (type === 'cancel') return bet ? this.#cancelBet(bet, 'player') : 'no_bet';
    if (bet) return 'slot_taken';
    const placed = { betId: this.bets.length + 1, round, slot, stake, autoCashout };
    this.bets.push({ ...placed, open: true, cancelled: false, by: null, multiplier: null, payout: 0 });
    this.balance -= stake;
    return { ...placed, type: 'betAccepted', balance: this.balance };
  }

  #cancelBet(bet, by) {
    return this.#endBet(bet, { by, cancelled: true, payout: bet.stake });
  }

  #cashOutBet(bet, by, multiplier) {
    return this.#endBet(bet, { by, multiplier, payout: Math.floor(bet.stake * multiplier) });
  }

  #endBet(bet, outcome) {
    Object.assign(bet, outcome, { open: false });
    this.balance += bet.payout;
    return this.#getEndMessage(bet);
  }

  #getEndMessage({ betId, round, slot, cancelled, by, multiplier, payout }) {
    if (by === null) return { type: 'betLost', betId, round, slot };
    const outcome = cancelled ? { type: 'betCancelled' } : { type: 'cashedOut', multiplier, payout };
    return { ...outcome, betId, round, slot, by, balance: this.balance };
  }

  #broadcast(message) {
    for (const socket of this.#sockets) socket.send(message);
  }

  #openRound() {
    this.phase = 'waiting';
    this.#broadcast({ type: 'waiting', round: ++this.round, startsInMs: BETTING_MS });
    this.#scheduler.schedule('server', BETTING_MS, () => this.#startFlight());
  }

  #startFlight() {
    this.phase = 'flying';
    this.#startedAt = this.#scheduler.now;
    this.#broadcast({ type: 'started', round: this.round });
    const crashPoint = this.#crashPoints[this.round % this.#crashPoints.length];
    for (const bet of this.#openBets.filter(({ autoCashout }) => autoCashout && autoCashout <= crashPoint)) {
      this.#scheduler.schedule('server', getMsToReach(bet.autoCashout), () => {
        if (!bet.open) return;
        const message = this.#cashOutBet(bet, 'auto', bet.autoCashout);
        for (const socket of this.#signedInSockets) socket.send(message);
      });
    }
    this.#scheduler.schedule('server', getMsToReach(crashPoint), () => this.#closeRound(crashPoint));
  }

  #closeRound(result) {
    this.phase = 'closed';
    for (const bet of this.#openBets) bet.open = false;
    this.#record = { round: this.round, status: 'crashed', result, gameHash: `hash ${this.round}` };
    this.#broadcast({ type: 'closed', record: this.#record });
    this.#scheduler.schedule('server', COOLDOWN_MS, () => this.#openRound());
  }
}
