import { createFieldError, createHexReader, Fields, readHash, readInteger, readText } from './fields.js';
import { t } from '../../text/verify-texts.js';
import { compareField, createFinding } from './report.js';
/** @import { Report } from './report.js' */

/**
 * Checks a co-signed record's salt, and its signature if the chain's commitment stands beside it.
 * @param {Fields} record
 * @param {string} salt
 * @param {Report} report
 */
export async function checkCosignature(record, salt, report) {
  const signature = record.readOptional('cosignature', createHexReader(48));
  const chain = new Fields(new Fields(record.entry).get('chain'));
  if (!signature && !chain.has('cosigner')) return;
  const { buildMessage, deriveRoundSalt, verifyCosignature } = await import('../cosignature.js');
  if (signature) {
    const derivedSalt = await deriveRoundSalt(signature);
    report.addStep('step.roundSalt', derivedSalt);
    report.addCheck('Salt', await compareField('salt', salt, derivedSalt));
  }
  if (!chain.has('cosigner'))
    return report.addCheck('Co-signature', {
      ...createFinding('not-provided', 'found.noChain'),
      optional: true,
    });

  const key = new Fields(chain.get('cosigner')).readRequired('publicKey', createHexReader(96));
  const terminatingHash = chain.readRequired('terminatingHash', readHash);
  const chainSalt = chain.readRequired('salt', readText);
  const index = record.readRequired('index', readInteger);
  if (record.has('chainId') && record.get('chainId') !== terminatingHash.slice(0, 16))
    throw createFieldError('chain', t('field.otherChain'));
  if (!signature)
    return report.addCheck(
      'Co-signature',
      createFinding('not-provided', 'found.absent', { name: 'cosignature' }),
    );
  const message = buildMessage({ terminatingHash, salt: chainSalt }, index);
  report.addStep('step.cosignedMessage', message);
  const isValid = await verifyCosignature(key, message, signature);
  report.addCheck(
    'Co-signature',
    createFinding(isValid ? 'matches' : 'mismatch', isValid ? 'found.signed' : 'found.notSigned', {
      signer: key,
    }),
  );
}
