import { toHundredths } from '../base/decimal.js';
import { getMsToReach } from '../games/crash/model/curve.js';
import { fetchJson } from '../net/http.js';
import { renderDocumentPage } from '../shell/page-layout.js';
import { formatMultiplier, formatNumber, formatPercent, CurrencyFormat } from '../text/format.js';
import { describeError } from '../text/texts.js';
import { t, translateOr } from '../text/rules-texts.js';
import { createDerivationList } from '../ui/checks.js';
import { createDescriptionList, setChildren, h } from '../ui/dom.js';
/** @import { Chain, Limits, Mode, Rules } from '../net/protocol.js' */

const TOPICS = /** @type {const} */ ([
  'round',
  'ties',
  'caps',
  'latency',
  'disconnects',
  'interruptions',
  'fairness',
  'cosigner',
  'dice',
  'protection',
]);

/** @param {number} ms */
const formatSeconds = (ms) => t('rules.seconds', { seconds: formatNumber(ms / 1000) });

/** @param {[string, Limits]} currency */
function createLimitsCard([code, { decimals, minStake, maxStake, maxPayout, maxRoundLoss }]) {
  const currencyFormat = new CurrencyFormat(code, decimals);
  const list = createDescriptionList([
    [t('rules.minStake'), currencyFormat.formatWithCode(minStake)],
    [t('rules.maxStake'), currencyFormat.formatWithCode(maxStake)],
    [t('rules.maxPayout'), currencyFormat.formatWithCode(maxPayout)],
    [
      t('rules.roundCap'),
      maxRoundLoss === null ? t('rules.none') : currencyFormat.formatWithCode(maxRoundLoss),
    ],
  ]);
  return h('div', { class: 'card limits' }, list);
}

/** @param {{mode: Mode, rules: Rules, rulesHash: string, dice: boolean}} inForce @param {Chain[]} chains */
function createRulesContent({ mode, rules, rulesHash, dice }, chains) {
  const chain =
    chains.find(({ retirement, played, length }) => !retirement && played < length) ?? chains.at(-1);
  const values = {
    betting: formatSeconds(rules.bettingMs),
    cooldown: formatSeconds(rules.cooldownMs),
    growth: rules.growthPerSecond,
    highest: formatMultiplier(toHundredths(rules.maxMultiplier)),
    edge: chain ? formatPercent(chain.houseEdge) : t('rules.unknown'),
    payback: chain ? formatPercent(1 - chain.houseEdge) : t('rules.unknown'),
    salt: chain?.cosigner ? '' : translateOr(`salt.${chain?.saltSource.kind}`, ''),
  };
  /** @type {[string, string][]} */
  const headline = [
    [t('rules.return'), values.payback],
    [t('rules.bettingTime'), values.betting],
    [t('rules.doubling'), formatSeconds(Math.round(getMsToReach(rules.growthPerSecond, 200) / 10) * 10)],
    [t('rules.highest'), values.highest],
  ];
  const cosigner = chain?.cosigner;
  const topics = TOPICS.filter((topic) => (dice || topic !== 'dice') && (cosigner || topic !== 'cosigner'));
  const sections = topics.map((topic) => {
    const paragraphs = t(`rules.${topic}`, values)
      .split('\n')
      .map((text) => h('p', {}, text));
    const cards = topic === 'caps' ? Object.entries(rules.currencies).map(createLimitsCard) : [];
    const identity =
      topic === 'cosigner' &&
      cosigner &&
      createDerivationList([
        [t('step.cosigner'), cosigner.url],
        [t('step.cosignerKey'), cosigner.publicKey],
      ]);
    return h(
      'section',
      { id: topic },
      h('h2', {}, t(`rules.${topic}.title`)),
      ...paragraphs,
      ...cards,
      identity,
    );
  });
  return [
    createDescriptionList(headline, 'headline'),
    h('p', { class: 'hint' }, t(`rules.${mode}`)),
    ...sections,
    createDerivationList([[t('rules.hash'), rulesHash]]),
  ];
}

const content = h('div', { class: 'stack' });
renderDocumentPage('rules', { title: t('rules.title'), lead: t('rules.lead') }, content);
try {
  const [activeRules, { chains }] = await Promise.all([fetchJson('api/rules'), fetchJson('api/chains')]);
  setChildren(content, ...createRulesContent(activeRules, chains));
} catch (error) {
  setChildren(
    content,
    h(
      'p',
      { class: 'error-message', role: 'alert' },
      t('rules.unavailable', { reason: describeError(error) }),
    ),
  );
}
