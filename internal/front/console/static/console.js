// Every page works without this. It shows times in the reader's zone, counts down, and keeps the
// lists and the banner current. It never touches what an approver is reading.
"use strict";

const pollMilliseconds = 10_000;
// A tap that comes this soon after something has moved was aimed at what was there before.
const settleMilliseconds = 600;
const dayAndTime = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

/** @type {WeakMap<Element, number>} */
const deadlines = new WeakMap();

/** @param {number} seconds @returns {string} */
function spanLeft(seconds) {
  const minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
  if (seconds <= 0) return "time is up";
  if (minutes < 10) return `${minutes}:${String(seconds % 60).padStart(2, "0")} left`;
  if (hours < 1) return `${minutes} min left`;
  if (hours < 48) return `${hours} h ${minutes % 60} min left`;
  return `${Math.floor(hours / 24)} days left`;
}

/** @param {ParentNode} root */
function countDown(root = document) {
  for (const element of root.querySelectorAll("[data-left]")) {
    const deadline = deadlines.get(element) ?? Date.now() + 1000 * Number(element.getAttribute("data-left"));
    deadlines.set(element, deadline);
    const seconds = Math.round((deadline - Date.now()) / 1000);
    element.textContent = spanLeft(seconds);
    element.classList.toggle("soon", seconds > 0 && seconds < 60);
    if (seconds <= 0 && element.closest("#state")) document.querySelector("[data-until-expiry]")?.setAttribute("disabled", "");
  }
}

/** @param {ParentNode} root */
function localizeTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    element.title = element.dateTime;
    element.textContent = time.toLocaleString(undefined, { ...dayAndTime, year });
  }
}

/** What a part says, without what differs each time that it is drawn. @param {Element} part @returns {string} */
function gist(part) {
  const copy = /** @type {Element} */ (part.cloneNode(true));
  for (const element of copy.querySelectorAll(".left, [name=submission]")) element.remove();
  for (const element of copy.querySelectorAll("details")) element.removeAttribute("open");
  for (const element of copy.querySelectorAll("textarea")) element.textContent = "";
  return copy.innerHTML;
}

/** Where a link is within its part. @param {HTMLAnchorElement} link @param {Element} part @returns {string} */
function place(link, part) {
  return `${link.href} ${Math.round(link.getBoundingClientRect().top - part.getBoundingClientRect().top)}`;
}

/** @param {Element} element @returns {boolean} */
function isInView(element) {
  const box = element.getBoundingClientRect();
  return box.bottom > 0 && box.top < innerHeight;
}

/** Whether the links in view would stay where they are if a part were replaced. @param {Element} part @param {Element} next */
function staysPut(part, next) {
  const before = [...part.querySelectorAll("a")].filter(isInView).map((link) => place(link, part));
  const trial = /** @type {Element} */ (next.cloneNode(true));
  part.after(trial);
  const after = [...trial.querySelectorAll("a")].map((link) => place(link, trial));
  trial.remove();
  return before.every((link) => after.includes(link));
}

/** Dims the rows that have left their list, and leaves them in their places. @param {Element} part @param {Element} next */
function markGone(part, next) {
  const name = (/** @type {Element} */ row) => `${row.closest("section")?.id} ${row.getAttribute("href")}`;
  const current = new Set([...next.querySelectorAll("a.row")].map(name));
  for (const row of part.querySelectorAll("a.row")) row.parentElement?.classList.toggle("gone", !current.has(name(row)));
}

/** The new content of parts that a person is using, until they ask for it. @type {Map<Element, Element>} */
const heldBack = new Map();
const refreshButton = document.getElementById("refresh");
let movedAt = -Infinity;

/** @param {Element} part @param {Element} next */
function replace(part, next) {
  const focused = part.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  part.replaceChildren(...next.childNodes);
  if (focused) [...part.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  movedAt = performance.now();
}

/** @param {Element} part @param {Element} next */
function update(part, next) {
  const isSteady = part.getAttribute("data-live") === "steady";
  if (part.querySelector("details[open]") || (isSteady && !staysPut(part, next))) {
    heldBack.set(part, next);
    markGone(part, next);
  } else {
    replace(part, next);
  }
}

/** @param {string} url */
async function poll(url) {
  const response = await fetch(url, { headers: { "Remit-Poll": "1" } }).catch(() => null);
  const current = response?.ok && !response.redirected;
  document.body.classList.toggle("stale", !current);
  if (!current) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(fresh);
  countDown(fresh);
  heldBack.clear();
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (next && gist(next) !== gist(part)) update(part, next);
  }
  refreshButton?.toggleAttribute("hidden", heldBack.size === 0);
}

function showHeldBack() {
  for (const [part, next] of heldBack) replace(part, next);
  heldBack.clear();
  refreshButton?.toggleAttribute("hidden", true);
}

/** @param {MouseEvent} event */
function ignoreMisaimedTap(event) {
  const isTap = event instanceof PointerEvent && event.pointerType === "touch";
  if (isTap && performance.now() - movedAt < settleMilliseconds) event.preventDefault();
}

/** Says what a reconciliation would charge, as its form is filled in. @param {Event} event */
function showCharge(event) {
  const form = event.target instanceof HTMLInputElement ? event.target.form : null;
  const output = form?.querySelector("[data-charge]");
  if (!form || !output) return;
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[data-unit]"));
  const amounts = [...fields].map((field) => `${field.value.trim() || field.placeholder} ${field.dataset.unit}`);
  const neverStarted = new FormData(form).get("outcome") === "not_attempted";
  output.textContent = neverStarted ? "Nothing will be charged." : `It will be charged ${amounts.join(", ")}.`;
}

refreshButton?.addEventListener("click", showHeldBack);
document.addEventListener("click", ignoreMisaimedTap, true);
document.addEventListener("input", showCharge);
for (const field of document.querySelectorAll("[data-zone]")) field.setAttribute("value", Intl.DateTimeFormat().resolvedOptions().timeZone);
localizeTimes(document);
countDown();
setInterval(() => countDown(), 1000);
const pollURL = document.body.dataset.poll;
if (pollURL) {
  const pollIfSeen = () => document.hidden || poll(pollURL);
  setInterval(pollIfSeen, pollMilliseconds);
  document.addEventListener("visibilitychange", pollIfSeen);
}
