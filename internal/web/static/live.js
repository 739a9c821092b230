// Keeps each [data-live] region up to date by fetching the page again. Forms
// that people type in stay outside those regions, so nothing typed is lost.
"use strict";

const PAUSE = 1000; // between an answer and the next request, in milliseconds
const LATE = 7000; // how long an answer may take before the page is marked as out of date

// patch makes a node equal to a fresh one. It keeps what has not changed, and with it any selection and scroll position.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  // A control that now does something else is replaced, so that it loses the focus.
  if (node.nodeName !== fresh.nodeName || ["A", "BUTTON", "FORM"].includes(node.nodeName)) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) {
    const [head, tail] = sharedEnds(node.data, fresh.data, (a, b) => a === b);
    return node.replaceData(head, node.length - head - tail, fresh.data.slice(head, fresh.length - tail));
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);

  const [old, next] = [[...node.childNodes], [...fresh.childNodes]];
  const [head, tail] = sharedEnds(old, next, (a, b) => a.isEqualNode(b));
  const [going, coming] = [old, next].map((list) => list.slice(head, list.length - tail));
  going.forEach((child, i) => (i < coming.length ? patch(child, coming[i]) : child.remove()));
  for (const child of coming.slice(going.length)) node.insertBefore(child, old[old.length - tail] ?? null);
}

// sharedEnds counts the elements that two lists share at their start, and then at their end.
function sharedEnds(a, b, same) {
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && same(a[head], b[head])) head++;
  while (head + tail < shortest && same(a.at(-1 - tail), b.at(-1 - tail))) tail++;
  return [head, tail];
}

function update(region, fresh) {
  const label = (details) => details.id || details.querySelector("summary").textContent;
  const open = new Map([...region.querySelectorAll("details")].map((details) => [label(details), details.open]));
  for (const details of fresh.querySelectorAll("details")) details.open = open.get(label(details)) ?? details.open;
  const identity = (element) => element.outerHTML + (element.form?.innerHTML ?? "");
  const focused = region.contains(document.activeElement) ? identity(document.activeElement) : null;

  patch(region, fresh);
  if (focused && identity(document.activeElement) !== focused) {
    [...region.querySelectorAll("a, button, summary")].find((element) => identity(element) === focused)?.focus({ preventScroll: true });
  }
}

let failed = false; // the page shows syncd's own error, such as that its object is gone
let answered = new Date();

function markOffline(offline) {
  const banner = document.getElementById("offline");
  if (!offline) answered = new Date();
  else if (banner.hidden) banner.querySelector("time").textContent = answered.toLocaleTimeString();
  banner.hidden = !offline;
}

async function refresh() {
  if ((failed || document.querySelector("[data-live]")) && !document.hidden) {
    const late = setTimeout(markOffline, LATE, true);
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(3 * LATE) });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (!page.getElementById("offline")) throw new Error("a proxy answered, not syncd");
      if (reply.ok === failed) {
        document.querySelector("main").replaceWith(page.querySelector("main"));
        failed = !reply.ok;
      }
      for (const fresh of page.querySelectorAll("[data-live]")) update(document.getElementById(fresh.id), fresh);
      markOffline(false);
    } catch {
      markOffline(true);
    }
    clearTimeout(late);
  }
  setTimeout(refresh, PAUSE);
}

// The answer to a posted form takes an address of its own, so that Back and Reload open the form and post nothing again.
history.replaceState(null, "", document.body.dataset.address + location.hash);
setTimeout(refresh, PAUSE);
