// @ts-check
// Keeps a page up to date, and sends its forms without leaving it. Each new version is morphed into the page, so
// fields keep what was typed, chosen and attached. One that would replace what is being decided is only offered.

/** How long after a touch, click or scroll the person counts as busy. */
const BUSY_MS = 1200;
/** The least time between two fetches, however lively the team is. */
const PACE_MS = 400;
const RETRY_MS = 3000;
/** For a page whose changes the bridge doesn't announce. */
const POLL_MS = 1500;
/** How far the page may be shifted to get a button out from under the finger, in order of preference. */
const SIDESTEPS = [0, -32, 32, -64, 64, -128, -192];
const LANDMARKS = ":is(article, section, details, li, .row, .tick)[id]";
const HOME = "crewline-home";

/** @typedef {HTMLInputElement} Field An input, a textarea or a select. */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {ParentNode} root @param {string} selector */
const all = (root, selector) => [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];
/** @param {string} tag @param {object} properties */
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
/** @param {number} ms @returns {Promise<void>} */
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
/** @param {string} html */
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/** The path that this page's links are under. It is the session's secret scope, if it has one. */
const home = all(document, "link[rel=home]")[0].getAttribute("href");
const main = byId("content");
const draftsKey = `crewline-drafts/${main?.dataset.person}`;
/** What was urgent already when the page was opened. */
const knownUrgent = all(document, "#urgent a").map((link) => link.getAttribute("href"));
/** @type {Set<HTMLFormElement | null>} */
const sending = new Set();
/** Counts the forms that were sent or answered. A version that was fetched across one may be out of date. */
let sends = 0;
let source = main?.dataset.source;
/** @type {Document | null} The newest version, while it is only on offer. */
let offered = null;
const finger = { y: -Infinity, isDown: false, at: -Infinity };

// What the person has entered

const fields = () => /** @type {Field[]} */ (all(main, ":is(textarea, select, input)[id]"));

/** @param {Field} field */
function valueOf(field) {
  if (field.type === "file") return [...(field.files ?? [])].map((file) => file.name).join(", ");
  return field.type === "checkbox" ? field.checked : field.value;
}

/** @param {Field} field */
function isChanged(field) {
  if (field instanceof HTMLSelectElement) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((it) => it.defaultSelected));
  return valueOf(field) !== (field.type === "checkbox" ? field.defaultChecked : field.defaultValue);
}

/** @param {Field} field */
const holdsWork = (field) => ["textarea", "text", "file"].includes(field.type) && isChanged(field);
/** @param {Element} part */
const isFoldedAway = (part) => Boolean(part.closest("details:not([open])"));

/** @param {Element} part */
function unfold(part) {
  for (let fold = part.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
}

/** @returns {Record<string, {value: string | boolean, type: string, path: string}>} By the field's id. */
const storedDrafts = () => JSON.parse(sessionStorage.getItem(draftsKey) ?? "{}");
/** The page's address within the session, which is the same after another sign-in. */
const path = () => location.href.slice((location.origin + home).length).split("#")[0];

/** Keeps this page's drafts for Back, a reload, a new sign-in, and other pages with the same form. */
function saveDrafts() {
  const drafts = Object.fromEntries(Object.entries(storedDrafts()).filter(([id, draft]) => draft.path !== path() && !byId(id)));
  for (const field of fields().filter((it) => it.form?.method === "post" && isChanged(it))) {
    drafts[field.id] = { value: valueOf(field), type: field.type, path: path() };
  }
  sessionStorage.setItem(draftsKey, JSON.stringify(drafts));
}

function restoreDrafts() {
  for (const [id, { value, type, path: from }] of Object.entries(storedDrafts())) {
    const field = /** @type {Field | null} */ (byId(id));
    if (field) {
      if (type !== "file") Object.assign(field, type === "checkbox" ? { checked: value } : { value });
      else if (!field.value) field.after(element("p", { className: "cause", textContent: `Choose ${value} again.` }));
      unfold(field);
    } else if (from === path() && type.startsWith("text")) {
      keep(String(value));
    }
  }
  saveDrafts();
}

/** Shows words whose form is gone. @param {string} words */
function keep(words) {
  const label = element("label", { className: "kept", id: `kept-${Math.random()}`, textContent: "What you wrote" });
  label.append(element("textarea", { readOnly: true, rows: 4, textContent: words }));
  main.prepend(label);
}

/** Says why a form was not sent or not taken. @param {Element} beside @param {...(Node | string)} cause */
function complain(beside, ...cause) {
  const note = element("div", { className: "cause", id: "cause", role: "alert" });
  note.append(...cause);
  beside.after(note);
  reveal(note);
}

// Where the person is

/** @param {Element} part */
function isInView(part) {
  const box = part.getBoundingClientRect();
  return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
}

/** @param {Element} part */
const topOf = (part) => part.getBoundingClientRect().top;

/** @param {Element} part */
function reveal(part) {
  unfold(part);
  part.scrollIntoView({ block: "nearest" });
  all(main, ".controls").forEach(arm);
}

/** Scrolls there even if the page has to grow for it. @param {number} y */
function scrollExactly(y) {
  main.style.minHeight = `${y + innerHeight}px`;
  scrollTo(0, y);
}

/** What should stay where it is, the most important first. At the top of a page, new things may come into view. */
function landmarks() {
  const reading = (scrollY > 0 ? all(main, LANDMARKS).filter(isInView) : []).sort((a, b) => Math.abs(topOf(a)) - Math.abs(topOf(b)));
  const marks = [...all(main, ":is(textarea, input, select):focus"), ...all(main, ".controls"), ...all(main, "#end"), ...reading];
  return marks.filter(isInView).map((mark) => ({ mark, y: topOf(mark) }));
}

/** Changes when a card's buttons move on the screen, or the card gains something such as a comment. @param {HTMLElement} controls */
const placeOf = (controls) => [topOf(controls), controls.closest(".card")?.clientHeight ?? 0].map((y) => Math.round(y / 2)).join();

/** Has buttons ignore taps for a moment, as new ones do. @param {HTMLElement} controls */
function arm(controls) {
  controls.style.animation = "none";
  controls.getBoundingClientRect();
  controls.style.animation = "";
}

/** Brings a card to the top, with no button where the last tap was. @param {HTMLElement} card */
function moveOnTo(card) {
  const top = scrollY + topOf(card) - parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
  const isUnderFinger = (/** @type {HTMLElement} */ button) => {
    const box = button.getBoundingClientRect();
    return box.height > 0 && !isFoldedAway(button) && finger.y > box.top - 6 && finger.y < box.bottom + 6;
  };
  for (const step of SIDESTEPS) {
    scrollExactly(Math.max(0, top + step));
    if (!all(main, ".controls button").some(isUnderFinger)) break;
  }
  all(main, ".controls").forEach(arm);
  card.focus({ preventScroll: true });
}

// Updates

/** The parts of a new version that lie around the content. @param {Document} page */
function showFrame(page) {
  document.title = page.title;
  byId("waiting").textContent = page.getElementById("waiting")?.textContent ?? "";
  const urgent = all(page, "#urgent a").find((link) => !knownUrgent.includes(link.getAttribute("href")));
  urgent?.removeAttribute("hidden");
  if (byId("urgent").innerHTML !== (urgent?.outerHTML ?? "")) byId("urgent").replaceChildren(urgent?.cloneNode(true) ?? "");
  const toast = page.querySelector(".toast");
  if (toast) {
    document.querySelector(".toast")?.remove();
    byId("offline").after(toast);
  }
}

/** The fields with work in them that a new version lacks. @param {Document} page */
const orphans = (page) => fields().filter((field) => holdsWork(field) && !page.getElementById(field.id) && !sending.has(field.form));

/**
 * Morphs a new version into the page, and leaves the person where they are.
 * @param {Document} page
 * @param {Element[]} spent Fields that have been sent, and start afresh.
 */
function show(page, spent = []) {
  const lost = orphans(page).filter((field) => field.type !== "file");
  const marks = landmarks();
  const places = all(main, ".controls").map((controls) => ({ controls, place: placeOf(controls) }));
  const unspent = fields().filter((field) => !spent.includes(field));
  const choices = unspent.filter((field) => field.type === "select-one").map((select) => ({ select, value: select.value }));
  const inUse = unspent.filter((field) => field.type !== "select-one" && (isChanged(field) || field.matches(":focus")));
  // A form keeps its random field until it has been taken, so that sending it again is known for a repeat.
  const untouched = new Set([...inUse, ...all(main, "[name=once]").filter((field) => !spent.includes(field))]);
  // @ts-expect-error It is loaded by a script of its own.
  Idiomorph.morph(main, page.getElementById("content"), {
    callbacks: {
      beforeNodeMorphed: (/** @type {HTMLElement} */ old) => !untouched.has(old),
      beforeNodeRemoved: (/** @type {HTMLElement} */ old) => !old.matches?.(".kept, .cause"),
      beforeAttributeUpdated: (/** @type {string} */ name) => name !== "open" && name !== "style",
    },
  });
  // If what was chosen is gone, nothing is chosen.
  choices.forEach(({ select, value }) => (select.value = value));
  lost.forEach((field) => keep(field.value));

  const anchor = marks.find(({ mark }) => mark.isConnected);
  if (anchor?.mark.closest("#queue")) scrollExactly(scrollY + topOf(anchor.mark) - anchor.y);
  else if (anchor) scrollBy(0, topOf(anchor.mark) - anchor.y);
  places.filter(({ controls, place }) => placeOf(controls) !== place).forEach(({ controls }) => arm(controls));
  offer(null);
  saveDrafts();
}

/** @param {Document | null} page */
function offer(page) {
  offered = page;
  byId("update").hidden = !page;
}

/** Shows a new version, unless that would take away a draft or put another decision in the place of one. @param {Document} page */
async function take(page) {
  // Someone else has signed in in another tab.
  if (page.getElementById("content")?.dataset.person !== main.dataset.person) return location.reload();
  showFrame(page);
  const decisions = all(page, "[data-decides]").map((card) => card.dataset.decides);
  const gone = all(main, ".card[data-decides]").filter((card) => !decisions.includes(card.dataset.decides));
  for (const card of gone) {
    card.querySelector(".controls")?.classList.add("stale");
    all(card, ".controls button").forEach((button) => button.toggleAttribute("disabled", true));
  }
  const sendsBefore = sends;
  while (finger.isDown || performance.now() - finger.at < BUSY_MS) await pause(100);
  if (sends !== sendsBefore) return;
  const isReplaced = (/** @type {HTMLElement} */ card) => page.getElementById(card.id)?.dataset.decides || (isInView(card) && decisions.length > 0);
  if (gone.some(isReplaced) || orphans(page).length > 0) offer(page);
  else show(page);
}

/** @param {string} address @param {AbortSignal} signal */
async function get(address, signal) {
  const response = await fetch(address, { signal });
  // Signed out, or off the team: the server has a page that says so.
  if ([401, 404].includes(response.status) && !fields().some(holdsWork) && sending.size === 0) location.reload();
  if (!response.ok) throw response.status;
  return response.text();
}

async function follow() {
  const [offline, unreachable] = [byId("offline"), byId("offline").textContent];
  let version = main.dataset.version;
  for (;;) {
    // A browser has six connections for a site, so a tab in the background gives its own back.
    while (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
    const leaving = new AbortController();
    document.addEventListener("visibilitychange", () => leaving.abort(), { signal: leaving.signal });
    try {
      await ("polls" in main.dataset ? pause(POLL_MS) : get(`${home}changes?since=${version}`, leaving.signal));
      while (sending.size > 0) await pause(100);
      const sendsBefore = sends;
      const page = parse(await get(String(source), leaving.signal));
      offline.hidden = true;
      if (sends === sendsBefore) await take(page);
      version = sends === sendsBefore ? page.getElementById("content")?.dataset.version : "";
      await pause(PACE_MS);
    } catch (failure) {
      version = "";
      offline.textContent = failure === 401 ? "Your session has ended. What you wrote is kept." : unreachable;
      if (!leaving.signal.aborted) await pause(RETRY_MS).then(() => (offline.hidden = false));
    }
    leaving.abort();
  }
}

// Forms

/** Sends what is in sight of a form, and shows the answer in place. @param {HTMLFormElement} form @param {HTMLElement} button */
async function send(form, button) {
  const own = fields().filter((field) => field.form === form);
  const hidden = own.filter(isFoldedAway);
  hidden.forEach((field) => (field.disabled = true));
  const body = new FormData(form, button);
  hidden.forEach((field) => (field.disabled = false));
  const beside = button.closest(".cause")?.previousElementSibling ?? button.closest(".folds > button")?.parentElement ?? button;
  all(main, ".cause, #refused").forEach((cause) => cause.remove());
  const edit = hidden.find((field) => field.name === "body" && isChanged(field));
  if (edit) return complain(edit, "You edited the plan. Approve your version, or discard it.");

  const goesWithButton = (/** @type {Field} */ field) => ["text", "files"].includes(field.name) || (button.closest(".fields") ?? form).contains(field);
  const sent = own.filter((field) => !hidden.includes(field) && goesWithButton(field)).map((field) => ({ field, value: valueOf(field) }));
  const [card, isTalk] = [form.closest(".card"), Boolean(button.closest("#end"))];
  const position = all(main, "#queue > .card").findIndex((other) => other === card);
  const answer = await fetch(String(form.getAttribute("action")), { method: "POST", body })
    .then(async (response) => ({ response, page: parse(await response.text()) }))
    .catch(() => null);
  if (!answer) return complain(beside, "The bridge did not answer. Try again.");

  const { response, page } = answer;
  const content = page.getElementById("content");
  if (!response.redirected) {
    if (!content) return complain(beside, ...all(page, "main > p, .ways"));
    showFrame(page);
    show(page);
    return all(main, "#refused, #cause").forEach(reveal);
  }
  // What was typed since stays.
  const spent = sent.filter(({ field, value }) => valueOf(field) === value).map(({ field }) => field);
  if (!content || new URL(response.url).pathname !== location.pathname) {
    form.reset();
    if (content) saveDrafts();
    else sessionStorage.removeItem(draftsKey);
    return location.assign(response.url + (page.getElementById("end") ? "#end" : ""));
  }
  spent.filter((field) => field.type === "file").forEach((field) => (field.value = ""));
  source = content.dataset.source;
  showFrame(page);
  show(page, [...spent, ...all(form, "[name=once]")]);
  history.replaceState(null, "", response.url);
  if (isTalk) byId("end")?.scrollIntoView({ block: "nearest" });
  else if (position >= 0 && !card?.isConnected) showNext(position);
  else if (card) (byId("next") ?? (card.isConnected ? null : byId("end")))?.scrollIntoView({ block: "nearest" });
}

/** After a card has left the inbox. @param {number} position Where it was. */
function showNext(position) {
  const cards = all(main, "#queue > .card");
  if (cards.length > 0) moveOnTo(cards[Math.min(position, cards.length - 1)]);
  else scrollExactly(0);
}

/** @param {SubmitEvent} event */
async function onSubmit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form) || !event.submitter) return;
  sending.add(form);
  [sends, form.ariaBusy] = [sends + 1, "true"];
  try {
    await send(form, event.submitter);
  } finally {
    sending.delete(form);
    [sends, form.ariaBusy] = [sends + 1, null];
  }
}

/** @param {MouseEvent} event */
function onClick(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches("[data-ticks]")) {
    all(target.closest("form") ?? target, "[name=tick]").forEach((box) => Object.assign(box, { checked: true }));
    saveDrafts();
  } else if (target.dataset.resets) {
    event.preventDefault();
    const field = /** @type {Field} */ (byId(target.dataset.resets));
    field.value = field.defaultValue;
    byId("cause")?.remove();
    field.closest("details")?.removeAttribute("open");
    saveDrafts();
  } else if (target.id === "update" && offered) {
    show(offered);
    all(main, ".kept").slice(0, 1).forEach(reveal);
  }
}

/** Goes to the same page in the browser's latest session. Unlike a cookie, this storage is closed to other ports. */
function forward() {
  const latest = localStorage.getItem(HOME) ?? home;
  if (latest !== home) location.replace(location.origin + latest + location.href.slice((location.origin + home).length));
}

if (main) {
  localStorage.setItem(HOME, String(home));
  restoreDrafts();
  addEventListener("input", saveDrafts);
  addEventListener("submit", onSubmit);
  addEventListener("click", onClick);
  addEventListener("pointerdown", (event) => (finger.y = event.clientY));
  for (const type of ["pointerdown", "pointerup", "pointercancel", "wheel", "touchmove", "blur"]) {
    addEventListener(type, () => Object.assign(finger, { at: performance.now(), isDown: type === "pointerdown" }), { passive: true });
  }
  // Ctrl+Enter sends what is being typed.
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target instanceof HTMLTextAreaElement) {
      const buttons = all(event.target.closest(".fields, form") ?? event.target, "button");
      if (buttons.length === 1) buttons[0].click();
    }
  });
  if (source) follow();
}
if (main || byId("forwards")) addEventListener("storage", forward);
if (byId("forwards")) forward();
