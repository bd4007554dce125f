// Pages work without this script, except for sign-in and sign-out.
"use strict";

const refreshIntervalMs = 5000;

// On narrow screens console.css displays each row as a card, and shows data-label in place of the column heading.
function labelTableCells() {
  for (const table of document.querySelectorAll("table:not(.result)")) {
    const headings = table.tHead.rows[0].cells;
    for (const cell of table.querySelectorAll("td")) {
      const heading = headings[cell.cellIndex];
      if (!heading.querySelector(".visually-hidden")) cell.dataset.label = heading.textContent;
    }
  }
}

// Replacing the content of main would discard the focus, the selection or an open tooltip.
function isRefreshPaused(main) {
  return document.hidden || main.querySelector(":focus, .chart:hover") || !getSelection().isCollapsed;
}

async function refreshPage() {
  const main = document.querySelector("main");
  if (!isRefreshPaused(main)) {
    try {
      const response = await fetch(location.href);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (page.getElementById("sign-in")) return location.reload();
      if (!isRefreshPaused(main)) main.replaceChildren(...page.querySelector("main").childNodes);
      labelTableCells();
      document.body.classList.remove("stale");
    } catch {
      document.body.classList.add("stale");
    }
  }
  if (main.querySelector("#auto-refresh, [role=alert]")) setTimeout(refreshPage, refreshIntervalMs);
}

async function handleSignIn(event) {
  event.preventDefault();
  const errorMessage = document.getElementById("sign-in-error");
  try {
    const token = document.getElementById("token").value.trim();
    const response = await fetch("/session", { method: "POST", headers: { Authorization: `Bearer ${encodeURI(token)}` } });
    if (response.ok) {
      // location.reload() would repeat a cross-site navigation, which is sent without the session cookie.
      location.replace(location.pathname + location.search);
    } else if (response.status === 401) {
      errorMessage.textContent = "This token is invalid or revoked.";
    } else {
      errorMessage.textContent = (await response.json()).error.message;
    }
  } catch {
    errorMessage.textContent = "The registry is unavailable.";
  }
}

async function handleSignOut() {
  await fetch("/session", { method: "DELETE" });
  location.assign("/");
}

function handleEditorKeyDown(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
}

// On narrow screens the menu scrolls horizontally, so the current item may be out of view.
function centerCurrentMenuItem() {
  const menu = document.querySelector(".sidebar nav");
  const item = menu?.querySelector("[aria-current]");
  if (!item) return;
  new ResizeObserver(() => menu.scrollTo(item.offsetLeft - (menu.clientWidth - item.clientWidth) / 2, 0)).observe(menu);
}

document.getElementById("sign-in")?.addEventListener("submit", handleSignIn);
document.getElementById("sign-out")?.addEventListener("click", handleSignOut);
document.querySelector(".editor textarea")?.addEventListener("keydown", handleEditorKeyDown);

centerCurrentMenuItem();
labelTableCells();
if (document.getElementById("auto-refresh")) setTimeout(refreshPage, refreshIntervalMs);
