// What the studio's scripts share.

/**
 * What htmx says of a request.
 * @typedef {{xhr: XMLHttpRequest, elt: Element, target: Element, shouldSwap: boolean, requestConfig: {triggeringEvent?: Event}}} Exchange
 */

/**
 * @param {string} name
 * @param {(detail: Exchange) => void} listener
 */
export function on(name, listener) {
  document.body.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail));
}

/**
 * Returns the element that an event came from, or the nearest around it, that matches a selector.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export const from = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export const all = (parent, selector) => [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll(selector))];
