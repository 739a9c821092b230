// While a rollback's form waits for its answer, this shows how far the daemon has come.
"use strict";
{
  const line = document.getElementById("progress");
  let waiting = false;
  const ask = async () => {
    const reply = await fetch(line.dataset.from).catch(() => null);
    const activity = reply?.ok ? await reply.text() : "";
    if (!waiting) return;
    line.textContent = `${activity || "Working"}…`;
    setTimeout(ask, 500);
  };
  line.closest("form").addEventListener("submit", () => {
    if (waiting) return;
    waiting = true;
    line.textContent = "Working…";
    setTimeout(ask, 500);
  });
  addEventListener("pagehide", () => {
    waiting = false;
    line.textContent = "";
  });
}
