// Copies text, and says whether that worked.
import { messageOf } from './api.js';
import { announce } from './dialog.js';

/**
 * @param {string} what such as "the link"
 * @param {() => Promise<string>} read
 */
export async function copy(what, read) {
  try {
    await write(await read());
    announce(`Copied ${what}.`);
  } catch (error) {
    announce(`Could not copy ${what}: ${messageOf(error)}`);
  }
}

/** @param {string} text */
async function write(text) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A console at http://kafka:9080 has no navigator.clipboard.
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', supply);
  const copied = document.execCommand('copy');
  document.removeEventListener('copy', supply);
  if (!copied) throw new Error('the browser does not allow it.');
}
