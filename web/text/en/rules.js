export const rules = {
  'rules.title': 'Rules',
  'rules.lead': 'The figures on this page are this server’s own, read as the page opened.',
  'rules.unavailable': 'The rules could not be read. {reason}',
  'rules.return': 'Return to player',
  'rules.bettingTime': 'Time to bet',
  'rules.doubling': 'Time to 2.00×',
  'rules.highest': 'Highest multiplier',
  'rules.seconds': '{seconds} s',
  'rules.unknown': 'not yet set',
  'rules.play': 'This server uses play money, which has no value.',
  'rules.real': 'This server plays for real money.',

  // A line break starts a new paragraph.
  'rules.round.title': 'A round',
  'rules.round':
    'Bets are open for {betting}. You can place two, and cancel them until take-off. The multiplier then climbs from 1.00× until the flight crashes, and the next round opens {cooldown} later.\nCash out before the crash and you are paid your stake times the multiplier, rounded down to the currency’s smallest unit. Otherwise the stake is lost. A flight can crash at 1.00×, before any cash-out is possible.\nAfter t seconds the multiplier is e^({growth} × t), rounded down to hundredths.',
  'rules.ties.title': 'Return and ties',
  'rules.ties':
    'The house edge is {edge}, so the return is {payback} at every multiplier, before payouts are rounded down. No strategy changes that, and past rounds say nothing about the next.\nA tie wins: an auto cash-out at 2.00× is paid if the flight crashes at exactly 2.00×. It can be set from 1.01×, and cannot be changed once the bet is placed.',
  'rules.caps.title': 'Limits and caps',
  'rules.caps':
    'A bet is cashed out for you at {highest}, or at the last multiplier within the highest payout if that comes first. A bet that could pay no more than its stake is refused.\nWhere a currency has a round cap, all players share it. When paying every open bet would bring the house’s loss in the round to that cap, they are all cashed out there, even below their auto cash-out.',
  'rules.latency.title': 'Latency',
  'rules.latency':
    'A manual cash-out counts at the moment the server receives it, and pays the multiplier of that moment. Your screen runs a little behind the server, so a press just before the crash can arrive too late. Under 1.01× the request is refused and the bet stays in.\nAuto cash-out runs on the server, and network delay does not affect it.',
  'rules.disconnects.title': 'Disconnects',
  'rules.disconnects':
    'When your last connection is gone, bets with an auto cash-out stay in. Other bets are cancelled before take-off, and cashed out in flight as soon as the multiplier is 1.01× or more. Closing or reloading your only tab is a disconnect.\nThe server can take some seconds to notice a connection that fails silently, and the flight goes on meanwhile.',
  'rules.interruptions.title': 'Interruptions',
  'rules.interruptions':
    'A round is interrupted if the server stops, or cannot record the flight for a second. Before take-off, bets without an auto cash-out are returned, and betting reopens on the same outcome.\nIn flight, recorded cash-outs stand. Bets with an auto cash-out win or lose by where the flight would have crashed. The others are cashed out at the last recorded multiplier, at least 1.00×.\nIf a round’s outcome is lost, or may have been known before take-off, every open stake is returned and the public record says why.',
  'rules.fairness.title': 'Fairness',
  'rules.fairness':
    'Each round uses one link of a hash chain that was committed in advance, and reveals it at the end. The game page checks every round in your browser. {salt}',
  'rules.cosigner.title': 'The co-signer',
  'rules.cosigner':
    'The chain in play is co-signed. Each result also depends on a signature that the co-signer gives only after the bets are sealed, so neither it nor the operator knows a result while bets are open, unless they collude. The server does know the result during the flight.\nIf the signature is late, take-off waits and no bet can be placed or cancelled. After a timeout, bets without an auto cash-out are returned, and the others win or lose when the signature comes. If it never comes, the operator must retire the chain in public and return them.\nThe operator names the co-signer. Compare this key with the one that the co-signer publishes.',
  'rules.dice.title': 'Dice',
  'rules.dice':
    'A roll is a number from 0.00 to 100.00. You choose a target from 2.00 to 98.00, and whether the roll must be over or under it. A roll equal to the target loses.\nThe multiplier is 99% divided by the exact chance, rounded down to four decimals, and a win pays your stake times that, rounded down. So the return is 99% before rounding. The limits above apply, and a bet whose win would pass the highest payout is refused.\nEach roll follows from a secret server seed, your client seed and a counter. You see the server seed’s commitment before your browser draws the client seed. Changing seeds reveals the old server seed, and the page then checks all its rolls. If the server’s data is restored or copied, unrevealed seeds are lost, and their rolls stand but cannot be recomputed.\nA roll counts once the server has recorded it, even if the answer does not reach you.',
  'rules.protection.title': 'Staying in control',
  'rules.protection':
    'From your account you can take a time-out or exclude yourself, and nobody can shorten either. With real money you can also limit your stakes and losses, and set how often a reality check shows your time and result. A tighter limit holds at once, and a looser one after 24 hours. None of these ever stops a cash-out.',

  'rules.minStake': 'Lowest stake',
  'rules.maxStake': 'Highest stake',
  'rules.maxPayout': 'Highest payout',
  'rules.roundCap': 'Round cap',
  'rules.none': 'None',
  'rules.hash': 'Hash of these rules, as named in each round’s record',
};
