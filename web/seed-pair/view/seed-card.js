import { formatNumber } from '../../text/format.js';
import { describeError } from '../../text/texts.js';
import { t } from '../../text/seed-pair-texts.js';
import { createDerivationList } from '../../ui/checks.js';
import { openDialog } from '../../ui/dialog.js';
import {
  createButton,
  createDescriptionList,
  createField,
  setChildren,
  h,
  createLinkButton,
  setAttribute,
  setText,
} from '../../ui/dom.js';
import { createLocalPairFilter, loadPair } from '../verification/local-history.js';
import { parseClientSeed } from '../model/client-seed.js';
import { createClientSeedText } from './format.js';
/** @import { SeedPairGame } from '../model/seed-pair-game.js' */
/** @import { SeedPairVerifier, SeedVerification } from '../verification/seed-pair-verifier.js' */

/** @param {SeedVerification} finding */
function describeSeedVerification({ list, status, seedStatus }) {
  if (status === 'matches') return t('seeds.last.matches', { count: formatNumber(list?.betCount ?? 0) });
  return t(status === 'incomplete' && seedStatus !== 'revealed' ? 'seeds.last.lost' : `seeds.last.${status}`);
}

/**
 * Creates the card with the current seed pair and the verification result of the previous one.
 * @param {SeedPairGame} game
 * @param {SeedPairVerifier} verifier
 * @param {(commitment: string) => void} openSeed
 */
export function createSeedCard(game, verifier, openSeed) {
  const [commitment, clientSeed, nonce] = [h('code'), h('code'), h('code')];
  const changeButton = createButton(t('seeds.change'), () => openRotationDialog(game, openSeed));
  const [description, verdict] = [h('span'), h('span')];
  const note = h('p', { class: 'note' }, description, ' ', verdict);

  function render() {
    const { seeds, session } = game;
    const foreign = Boolean(seeds?.commitment && !createLocalPairFilter()(seeds));
    const remoteRollCount = (seeds?.nonce ?? 0) - (loadPair(seeds?.commitment)?.rolls ?? 0);
    setText(commitment, seeds ? (seeds.commitment ?? seeds.nextCommitment) : '–');
    const clientSeedText = seeds ? (seeds.clientSeed ?? game.generatedSeed) : '–';
    if (clientSeed.textContent !== clientSeedText)
      setChildren(clientSeed, createClientSeedText(clientSeedText));
    setText(nonce, seeds ? String(seeds.commitment ? seeds.nonce : 0) : '–');
    changeButton.disabled = !seeds || !session.signedIn;
    const pairStatus = foreign ? 'foreign' : seeds?.commitment ? 'fixed' : 'fresh';
    const remoteRollsText =
      remoteRollCount > 0 ? ` ${t('seeds.elsewhere', { count: formatNumber(remoteRollCount) })}` : '';
    setText(description, seeds ? t(`seeds.${pairStatus}`) + remoteRollsText : '');
    setAttribute(note, 'data-tone', foreign || remoteRollsText ? 'warning' : '');
  }

  verifier.on('change', () => {
    const { lastResult } = verifier;
    if (!lastResult) return;
    setChildren(
      verdict,
      createLinkButton(describeSeedVerification(lastResult), () => openSeed(lastResult.commitment)),
    );
    verdict.dataset.state = lastResult.status;
  });
  game.on('change', render);
  render();
  const pair = createDescriptionList(
    [
      [t('seeds.commitment'), commitment],
      [t('seeds.client'), clientSeed],
      [t('seeds.nonce'), nonce],
    ],
    'seed-pair',
  );
  return h('section', { class: 'seeds card', 'aria-label': t('seeds.title') }, pair, changeButton, note);
}

/**
 * Shows the form for a rotation. `openSeed` is then called with the revealed seed's commitment.
 * @param {SeedPairGame} game
 * @param {(commitment: string) => void} openSeed
 */
export function openRotationDialog(game, openSeed) {
  const [current, next] = [h('div', { class: 'stack' }), h('div')];
  const clientSeed = h('input', {
    autocomplete: 'off',
    autocapitalize: 'off',
    spellcheck: 'false',
  });
  const submit = h('button', { class: 'button primary' });
  const errorMessage = h('p', { class: 'error-message', role: 'alert' });
  /** The rotation is checked against these seeds, even if `game.seeds` changes meanwhile. */
  let displayedSeeds = game.seeds;

  function render() {
    displayedSeeds = game.seeds;
    if (!displayedSeeds) return;
    setChildren(
      current,
      displayedSeeds.commitment &&
        createDerivationList([
          [t('seeds.commitment'), displayedSeeds.commitment],
          [t('seeds.client'), createClientSeedText(displayedSeeds.clientSeed ?? '')],
          [t('seeds.rolls'), displayedSeeds.nonce],
        ]),
      h('p', { class: 'hint' }, t('seeds.how')),
    );
    setChildren(next, createDerivationList([[t('seeds.nextCommitment'), displayedSeeds.nextCommitment]]));
    clientSeed.value = game.generatedSeed;
    setText(submit, t(displayedSeeds.commitment ? 'seeds.rotate' : 'seeds.start'));
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (!displayedSeeds) return;
    const endingCommitment = displayedSeeds.commitment;
    submit.disabled = true;
    try {
      await game.rotateSeeds(displayedSeeds, parseClientSeed(clientSeed.value));
      close();
      if (endingCommitment) openSeed(endingCommitment);
    } catch (error) {
      setText(errorMessage, describeError(error));
      if (game.seeds?.nextCommitment !== displayedSeeds.nextCommitment) render();
    }
    submit.disabled = false;
  }

  render();
  const form = h(
    'form',
    { class: 'stack', onsubmit },
    next,
    createField(t('seeds.nextClient'), clientSeed),
    errorMessage,
    submit,
  );
  const { close } = openDialog(
    t('seeds.title'),
    current,
    h('section', { class: 'stack' }, h('h3', {}, t('seeds.next')), form),
  );
}
