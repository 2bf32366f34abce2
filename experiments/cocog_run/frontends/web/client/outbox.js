// Answers on their way. Each is kept, and sent again, until the host has said that it is saved.

import { now } from "./memory.js";
import { persistently } from "./network.js";

const MOST_MESSAGES = 50;
const MOST_CHARACTERS = 200_000;

export class Outbox {
  /** @type {Promise<void> | null} */
  #sending = null;
  #urgent = false;

  /**
   * @param {Message[]} pending
   * @param {(messages: Message[]) => Promise<void>} send
   * @param {(pending: Message[]) => void} keep
   * @param {(reason: unknown) => void} failed
   * @param {number} batch How many messages to gather before sending.
   */
  constructor(pending, send, keep, failed, batch = 1) {
    this.pending = pending;
    this.send = send;
    this.keep = keep;
    this.failed = failed;
    this.batch = batch;
  }

  /**
   * @param {Turn} turn
   * @param {Answer} answer
   */
  add(turn, answer) {
    this.pending.push({ step: turn.step, turn: turn.id, time: now(), ...answer });
    this.keep(this.pending);
    this.#start().catch(this.failed);
  }

  /** Send all that is left, and wait until it is saved. */
  async empty() {
    this.#urgent = true;
    while (this.pending.length || this.#sending) await this.#start();
    this.#urgent = false;
  }

  #start() {
    this.#sending ??= this.#sendAll().finally(() => {
      this.#sending = null;
    });
    return this.#sending;
  }

  async #sendAll() {
    while (this.pending.length >= (this.#urgent ? 1 : this.batch)) {
      const sent = await persistently(async () => {
        const messages = this.pending.slice(0, MOST_MESSAGES);
        while (JSON.stringify(messages).length > MOST_CHARACTERS) messages.pop();
        await this.send(messages);
        return messages.length;
      });
      this.pending.splice(0, sent);
      this.keep(this.pending);
    }
  }
}
