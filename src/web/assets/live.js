// @ts-check
// Keeps a page up to date. A new version is put in place only if that moves no button and disturbs no typing.
// Otherwise the page stays as it is, buttons that no longer apply are switched off, and the update is offered.

/** How long after a touch, click, scroll or key the person counts as busy. */
const BUSY_MS = 1200;
/** The least time between two fetches, however lively the team is. */
const PACE_MS = 400;
const RETRY_MS = 3000;
/** For a page whose changes the bridge doesn't announce. */
const POLL_MS = 1500;
const LANDMARKS = "[data-decides], [data-entry], a.row, details[id]";
const DRAFTS = "crewline-drafts";
const HOME = "crewline-home";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {ParentNode} root @param {string} selector */
const all = (root, selector) => [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];
/** @param {ParentNode} root */
const fields = (root) => /** @type {HTMLInputElement[]} */ (all(root, "textarea[id], input[id]"));
/** @param {ParentNode} root */
const hasChosenFiles = (root) => all(root, "input[type=file]").some((input) => /** @type {HTMLInputElement} */ (input).value);
/** @param {ParentNode} root */
const cards = (root) => all(root, "[data-decides]");
/** @param {ParentNode} root @param {HTMLElement} card */
const twinOf = (root, card) => cards(root).find((other) => other.dataset.decides === card.dataset.decides);
/** @param {number} ms @returns {Promise<void>} */
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

/** The path that this page's links are under. It is the session's secret scope, if it has one. */
const home = all(document, "link[rel=home]")[0].getAttribute("href");
let main = byId("content");
/** What the server sent for `main`, before anyone touched it. */
let shown = main ? essence(main) : "";
/** @type {HTMLElement | null} The newest version, while it is only on offer. */
let offered = null;
let lastBusy = -Infinity;
let pressed = false;

/** The content without the wording of its times, which change by themselves. @param {HTMLElement} page */
function essence(page) {
  return page.innerHTML.replace(/(<time [^>]*>)[^<]*/g, "$1");
}

/** @param {HTMLInputElement} field */
function isChanged(field) {
  return field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

function isWriting() {
  const selecting = getSelection()?.type === "Range";
  return selecting || hasChosenFiles(main) || fields(main).some((field) => field === document.activeElement || isChanged(field));
}

/** Where a card's buttons are on the screen. @param {HTMLElement | undefined} card */
function layout(card) {
  const boxes = card ? all(card, ".controls :is(button, summary)").map((control) => control.getBoundingClientRect()) : [];
  return boxes.map((box) => (box.width ? [box.x, box.y, box.width].map(Math.round) : [])).join();
}

/** Hands on what is unfolded, typed and ticked. @param {HTMLElement} next */
function carryOver(next) {
  /** @param {Element} element */
  const twin = (element) => next.querySelector(`#${CSS.escape(element.id)}`);
  for (const fold of all(main, "details[id]")) twin(fold)?.toggleAttribute("open", fold.hasAttribute("open"));
  for (const field of fields(main).filter(isChanged)) {
    const target = twin(field);
    if (target) Object.assign(target, { value: field.value, checked: field.checked });
    else if (field.type !== "checkbox") next.prepend(keepsake(field.value));
  }
  next.prepend(...all(main, ".kept").map((kept) => kept.cloneNode(true)));
}

/** Holds words whose form is gone. @param {string} words */
function keepsake(words) {
  const label = Object.assign(document.createElement("label"), { className: "kept", textContent: "What you wrote" });
  label.append(Object.assign(document.createElement("textarea"), { readOnly: true, rows: 4, textContent: words }));
  return label;
}

/** Tells one link or button from the others, across versions. @param {Element} control */
function identity(control) {
  return [control.closest("[data-decides]")?.getAttribute("data-decides"), control.getAttribute("href"), control.textContent].join();
}

/** What the person is reading, and how far from the top of the window. At the top of the page, new things may come into view. */
function landmarks() {
  const marks = scrollY > 0 ? all(main, LANDMARKS).map((mark) => ({ name: nameOf(mark), y: mark.getBoundingClientRect().top })) : [];
  return marks.filter(({ y }) => y < innerHeight).sort((a, b) => Math.abs(a.y) - Math.abs(b.y));
}

/** @param {HTMLElement} mark */
function nameOf(mark) {
  return mark.dataset.decides ?? mark.dataset.entry ?? (mark.id || mark.getAttribute("href"));
}

/** Scrolls so that the first landmark that is still there stays where it was. @param {HTMLElement} next @param {ReturnType<typeof landmarks>} marks */
function keepInView(next, marks) {
  const now = new Map(all(next, LANDMARKS).map((mark) => [nameOf(mark), mark]));
  const kept = marks.find(({ name }) => now.has(name));
  if (kept) scrollBy(0, now.get(kept.name).getBoundingClientRect().top - kept.y);
}

/**
 * Tries the new version in place of the old, within one frame.
 * @param {HTMLElement} fresh
 * @param {boolean} asked The person wants it, whatever moves.
 * @returns {boolean} Whether it stayed.
 */
function swap(fresh, asked) {
  const next = /** @type {HTMLElement} */ (fresh.cloneNode(true));
  const [held, top, focused] = [cards(main), scrollY, document.activeElement];
  const [places, marks, sideways] = [held.map(layout), landmarks(), all(main, ".scrolls").map((table) => table.scrollLeft)];
  carryOver(next);
  // Of the folds that share a name only one can be open, and for a moment both versions are in the document.
  const named = all(main, "details[name]").map((fold) => ({ fold, name: fold.getAttribute("name") ?? "" }));
  named.forEach(({ fold }) => fold.removeAttribute("name"));
  main.before(next);
  main.hidden = true;
  scrollTo(0, top);
  keepInView(next, marks);
  all(next, ".scrolls").forEach((table, index) => (table.scrollLeft = sideways[index] ?? 0));
  if (!asked && held.some((card, index) => layout(twinOf(next, card)) !== places[index])) {
    main.hidden = false;
    next.remove();
    named.forEach(({ fold, name }) => fold.setAttribute("name", name));
    scrollTo(0, top);
    return false;
  }
  if (!asked) held.forEach((card) => twinOf(next, card)?.classList.add("armed"));
  if (focused && main.contains(focused)) {
    all(next, "a, button, summary").find((control) => identity(control) === identity(focused))?.focus({ preventScroll: true });
  }
  main.remove();
  [main, shown] = [next, essence(fresh)];
  return true;
}

/** @param {HTMLElement | null} fresh */
function offer(fresh) {
  offered = fresh;
  byId("update").hidden = !fresh;
}

/** @param {Document} page */
async function take(page) {
  const fresh = /** @type {HTMLElement} */ (page.getElementById("content"));
  // Someone has signed in anew in another tab, and the name and the forms here are the old session's.
  if (fresh.dataset.session !== main.dataset.session) return isWriting() ? undefined : location.reload();
  document.title = page.title;
  byId("waiting").textContent = page.getElementById("waiting")?.textContent ?? "";
  for (const card of cards(main).filter((card) => !twinOf(fresh, card))) {
    card.querySelector(".controls")?.classList.add("stale");
    all(card, ".controls button").forEach((button) => button.toggleAttribute("disabled", true));
  }
  while (pressed || performance.now() - lastBusy < BUSY_MS) await pause(100);
  const swapped = !isWriting() && (fresh.innerHTML === main.innerHTML || swap(fresh, false));
  offer(swapped || essence(fresh) === shown ? null : fresh);
}

/** @param {string} address @param {AbortSignal} signal */
async function get(address, signal) {
  const response = await fetch(address, { signal });
  // Signed out, or off the team: the server has a page that says so.
  if ([401, 404].includes(response.status) && !isWriting()) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

/** @param {string} source */
async function follow(source) {
  let version = main.dataset.version;
  for (;;) {
    // A browser has six connections for a site, so a tab in the background gives its own back.
    while (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
    const leaving = new AbortController();
    document.addEventListener("visibilitychange", () => leaving.abort(), { signal: leaving.signal });
    try {
      await ("polls" in main.dataset ? pause(POLL_MS) : get(`${home}changes?since=${version}`, leaving.signal));
      const page = new DOMParser().parseFromString(await get(source, leaving.signal), "text/html");
      version = page.getElementById("content")?.dataset.version;
      byId("offline").hidden = true;
      await take(page);
      await pause(PACE_MS);
    } catch {
      version = "";
      if (!leaving.signal.aborted) await pause(RETRY_MS).then(() => (byId("offline").hidden = false));
    }
    leaving.abort();
  }
}

for (const type of ["pointerdown", "pointerup", "pointercancel", "keydown", "wheel", "touchmove", "blur"]) {
  addEventListener(type, () => ([lastBusy, pressed] = [performance.now(), type === "pointerdown"]), { passive: true });
}

// Ctrl+Enter sends what is being typed.
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target instanceof HTMLTextAreaElement) {
    event.target.closest(".fields")?.querySelector("button")?.click();
  }
});

// A second tap while the first is on its way would only be told that it came too late.
let lastSent = -Infinity;
addEventListener("submit", (event) => {
  if (performance.now() - lastSent < RETRY_MS) event.preventDefault();
  else lastSent = performance.now();
  // What was typed on other cards is not sent, so it waits here for the next page.
  const unsent = fields(document).filter((field) => field.type === "textarea" && field.form !== event.target && isChanged(field));
  sessionStorage.setItem(DRAFTS, JSON.stringify(unsent.map((field) => [field.id, field.value])));
});

/** Puts back the words that were typed on other cards of the page before. */
function restoreDrafts() {
  /** @type {[string, string][]} */
  const drafts = JSON.parse(sessionStorage.getItem(DRAFTS) ?? "[]");
  sessionStorage.removeItem(DRAFTS);
  for (const [id, value] of drafts) {
    const field = document.getElementById(id);
    if (field) Object.assign(field, { value }).closest("details")?.toggleAttribute("open", true);
    else (main ?? document.querySelector("main")).prepend(keepsake(value));
  }
}

/** Goes to the same page in the browser's latest session. Unlike a cookie, this storage is closed to other ports. */
function forward() {
  const latest = localStorage.getItem(HOME) ?? home;
  if (latest !== home) location.replace(location.origin + latest + location.href.slice((location.origin + home).length));
}

if (main) localStorage.setItem(HOME, home);
if (byId("forwards")) {
  addEventListener("storage", forward);
  forward();
}
restoreDrafts();

if (main?.dataset.source) {
  byId("update").addEventListener("click", () => {
    if (offered) swap(offered, true);
    offer(null);
  });
  follow(main.dataset.source);
}
