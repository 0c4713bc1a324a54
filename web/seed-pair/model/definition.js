/**
 * What distinguishes one seed-pair game in the shared model, verifier and views.
 * @typedef {object} GameDefinition
 * @property {string} name As in a record's `game`.
 * @property {string} title
 * @property {string} requestType The `type` of a bet's message.
 * @property {(wager: any) => string} formatParameters As in the entry of the bet's receipt.
 * @property {(wager: any) => string} describeWager Such as "Over 50.00".
 * @property {(result: any) => string} formatResult
 */

export {};
