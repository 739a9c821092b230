// Keeps each [data-live] region up to date by fetching the page again. Forms
// that people type in stay outside those regions, so nothing typed is lost.
"use strict";

const served = new Map(); // the markup of each region as it last came from the server

function replace(region, fresh) {
  const markup = fresh.innerHTML;
  const selection = getSelection();
  if (served.get(region.id) === markup || (!selection.isCollapsed && region.contains(selection.anchorNode))) return;
  served.set(region.id, markup);

  const label = (details) => details.id || details.querySelector("summary").textContent;
  const open = new Map([...region.querySelectorAll("details")].map((details) => [label(details), details.open]));
  const focusable = (root) => [...root.querySelectorAll("a, button, summary")];
  const identity = (element) => element.outerHTML + (element.form?.innerHTML ?? "");
  const focused = region.contains(document.activeElement) ? identity(document.activeElement) : null;

  region.replaceChildren(...fresh.childNodes);
  for (const details of region.querySelectorAll("details")) details.open = open.get(label(details)) ?? details.open;
  focusable(region).find((element) => identity(element) === focused)?.focus({ preventScroll: true });
}

let failed = false; // the page shows syncd's own error, such as that its object is gone

async function refresh() {
  const regions = document.querySelectorAll("[data-live]");
  if ((regions.length || failed) && !document.hidden) {
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (!page.getElementById("offline")) throw new Error("a proxy answered, not syncd");
      if (reply.ok === failed) {
        document.querySelector("main").replaceWith(page.querySelector("main"));
        failed = !reply.ok;
        served.clear();
      }
      for (const region of regions) {
        const fresh = page.getElementById(region.id);
        if (fresh) replace(region, fresh);
      }
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
  }
  setTimeout(refresh, 1000);
}

setTimeout(refresh, 1000);
