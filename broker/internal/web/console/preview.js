// Shows what a dialog's form would do while it is filled in.
/** @import {Child} from './dom.js' */
import { messageOf } from './api.js';
import { fill, h } from './dom.js';

const typingPauseMs = 250;

/**
 * Puts the preview above the form's buttons.
 * @param {HTMLFormElement} form
 * @param {() => Promise<Child[]>} describe fails if the form cannot be sent as it is
 * @param {{needed?: boolean}} [options] needed keeps the form from being sent before its preview has been shown
 */
export function showPreview(form, describe, { needed } = {}) {
  const region = h('div', { className: 'stack preview', ariaLive: 'polite' });
  const submit = /** @type {HTMLButtonElement} */ (form.querySelector('[type=submit]'));
  form.querySelector('[role=alert]')?.before(region);
  let latest = 0;

  /** @param {number} pauseMs */
  async function renew(pauseMs) {
    const turn = ++latest;
    region.ariaBusy = 'true';
    if (needed) submit.disabled = true;
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    if (turn !== latest) return;
    const content = form.checkValidity() ? await describe().catch(messageOf) : [];
    if (turn !== latest) return;
    region.ariaBusy = null;
    if (typeof content === 'string') return fill(region, h('p', { className: 'problem critical' }, content));
    fill(region, ...content);
    if (needed) submit.disabled = false;
  }
  form.addEventListener('input', () => renew(typingPauseMs));
  // The outcome takes its place, and may say the same.
  form.addEventListener('submit', () => {
    latest++;
    region.ariaBusy = null;
    if (!needed) fill(region);
  });
  renew(0);
}
