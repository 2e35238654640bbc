// Typed text reaches the page only as textContent or a field's value, never as markup.
const byId = (id) => document.getElementById(id);
const field = byId("text");
const letters = byId("letters");
const trail = document.querySelector("#trail polyline");

const SYMBOLS = [{ keys: "1234567890" }, { keys: "@#$%&-+()/" }, { keys: "_\"':;!?", indent: 1.5 }];
const GLIDE_KEYS = 0.8; // A touch that moves farther than this is a glide.
const PAUSE_MS = 150;
const REMEMBERED = 30; // Messages. Each question carries them.

let setup, size, symbols = false, shifted = false;
let taps = []; // Where the letters of the last word were touched.
let sent = [];
let undo = null; // What Backspace restores right after a correction or a glide.
let autospaced = null; // The text, if its last space came with a chosen word.
const waiting = new Set(); // Words that autocorrect has yet to see, each with the text before it.
let queue = Promise.resolve(), reviewTimer;

async function ask(question, text = "", points = []) {
  const body = JSON.stringify({ text: text.toWellFormed(), points, sent });
  const response = await fetch(question, { method: "POST", body }).catch(() => {
    throw new Error("The server does not answer. Is hushword try still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  byId("problem").hidden = true;
  return response.json();
}

// One job at a time, so that a slow answer never overtakes a later key.
function later(job) {
  queue = queue.then(job).catch((error) => {
    Object.assign(byId("problem"), { hidden: false, textContent: error.message });
  });
}

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent }, properties);
}

const button = (label, job) => element("button", label, { onclick: () => later(job) });
const beforeCursor = () => field.value.slice(0, field.selectionStart);

// Put `text` for the last `length` units of `head`, unless the field no longer starts that way.
function replaceEnd(head, length, text) {
  if (!field.value.startsWith(head)) return false;
  const mode = field.selectionStart === head.length ? "end" : "preserve";
  field.setRangeText(text, head.length - length, head.length, mode);
  for (const word of waiting) {
    if (!word.head.startsWith(head)) continue;
    word.head = head.slice(0, head.length - length) + text + word.head.slice(head.length);
  }
  return true;
}

// The strip may lag behind the typing. Its word then also replaces the letters typed since.
function choose(head, length, word) {
  const now = beforeCursor(), since = now.slice(head.length);
  if (!now.startsWith(head) || /[^\p{L}\p{M}'’-]/u.test(since)) return refresh();
  replaceEnd(now, length + since.length, `${word} `);
  [taps, undo, autospaced] = [[], null, beforeCursor()];
  return refresh();
}

function showStrip(number, words, hint) {
  const model = byId("models").children[number];
  model.querySelector(".words").replaceChildren(...words);
  model.querySelector(".hint").replaceChildren(...hint);
}

async function refresh() {
  const head = beforeCursor();
  (await ask("type", head, taps)).forEach(({ unfinished, words, correction, continuation }, n) => {
    const offer = (label, word) => button(label, () => choose(head, unfinished.length, word));
    const hint = correction ? [offer(`Corrects to “${correction}”`, correction)]
      : continuation ? [offer(`Continues “${(unfinished + continuation).trim()}”`, unfinished + continuation)]
      : [];
    showStrip(n, words.map((word) => offer(word, word)), hint);
  });
  reviewSoon();
}

function reviewSoon() {
  clearTimeout(reviewTimer);
  reviewTimer = setTimeout(() => later(review), PAUSE_MS);
}

async function review() {
  const text = field.value;
  const { edits, new_words, tokens } = await ask("review", text);
  const characters = Array.from(text); // The server counts code points.
  byId("edits").replaceChildren(...edits.map(({ end, typed, replacement }) =>
    button(`${typed} → ${replacement}`, () => {
      replaceEnd(characters.slice(0, end).join(""), typed.length, replacement);
      return refresh();
    })));
  byId("new-words").replaceChildren(...new_words.map((word) => element("span", word)));
  byId("tokens").replaceChildren(...tokens.map(({ token, scrubbed }) =>
    element("span", token, { className: scrubbed ? "scrubbed" : "" })));
}

async function autocorrect(text, points) {
  if (undo?.refused === text) return;
  const head = text.replace(/\.+$/, ""), stops = text.slice(head.length);
  const { unfinished, correction } = (await ask("type", head, points)).at(-1);
  if (correction && replaceEnd(head, unfinished.length, correction)) {
    const start = head.length - unfinished.length, length = correction.length + stops.length + 1;
    undo = { head: field.value.slice(0, start + length), length, text: unfinished + stops };
  }
}

// After a character has gone in. A full stop corrects nothing yet: it may be inside an address.
function typed(character) {
  const word = { head: beforeCursor().slice(0, -1), points: taps };
  if (/^[ ,;!?]$/.test(character)) {
    taps = [];
    waiting.add(word);
    later(() => {
      waiting.delete(word);
      return autocorrect(word.head, word.points);
    });
  }
  later(refresh);
}

function insert(character, point) {
  if (field.value.length >= field.maxLength) return;
  if (autospaced === beforeCursor() && /[.,;:!?]/.test(character)) {
    autospaced = null;
    replaceEnd(beforeCursor(), 1, `${character} `);
    return later(refresh);
  }
  field.setRangeText(character, field.selectionStart, field.selectionEnd, "end");
  if (point) taps.push(point);
  typed(character);
}

function undone() {
  if (undo?.head !== beforeCursor()) return false;
  replaceEnd(undo.head, undo.length, undo.text);
  undo = { refused: beforeCursor() };
  later(refresh);
  return true;
}

async function glide(points) {
  const start = beforeCursor();
  const answers = await ask("glide", start, points);
  const [best] = answers.at(-1);
  if (!best || !replaceEnd(start, 0, `${/\S$/.test(start) ? " " : ""}${best} `)) return;
  const head = beforeCursor();
  [taps, undo, autospaced] = [[], { head, length: best.length + 1, text: "" }, head];
  answers.forEach((words, n) =>
    showStrip(n, words.map((word) => button(word, () => choose(head, best.length + 1, word))), []));
  reviewSoon();
}

const actions = {
  shift() { shifted = !shifted; drawKeys(); },
  symbols() { symbols = !symbols; drawKeys(); },
  erase() {
    if (undone()) return;
    const last = [...new Intl.Segmenter().segment(beforeCursor())].at(-1)?.segment ?? "";
    const selected = field.selectionEnd > field.selectionStart;
    field.setRangeText("", field.selectionStart - (selected ? 0 : last.length), field.selectionEnd, "end");
    taps.pop();
    return refresh();
  },
  async send() {
    const messages = [...sent, field.value.toWellFormed()];
    [field.value, taps] = ["", []];
    return remember(messages);
  },
};

async function remember(messages) {
  sent = messages.slice(-REMEMBERED);
  byId("learned").textContent = await ask("learned");
  return refresh();
}

function press(key, point) {
  later(() => {
    if (key.dataset.action) return actions[key.dataset.action]();
    insert(key.dataset.key, symbols ? null : point);
    if (shifted) actions.shift();
  });
}

function drawKeys() {
  const rows = (symbols ? SYMBOLS : setup.rows).map((row) => ({ indent: 0, width: 1, ...row }));
  const ends = rows.map((row) => row.indent + row.width * [...row.keys].length);
  const across = Math.max(...ends);
  // Shift and Backspace flank the last row if it leaves room, and else get a row of their own.
  const gap = Math.min(rows.at(-1).indent, across - ends.at(-1), 1.5);
  size = { across, down: rows.length + (gap < 1 ? 1 : 0) };
  const place = (label, data, x, y, width) => {
    const key = element("button", label, { tabIndex: -1, ariaLabel: data.action ?? label });
    Object.assign(key.dataset, data);
    Object.assign(key.style, {
      left: `${100 * x / across}%`, top: `${100 * y / size.down}%`, width: `${100 * width / across}%`,
    });
    return key;
  };
  const wide = gap < 1 ? 1.5 : gap;
  letters.replaceChildren(
    ...rows.flatMap(({ keys, indent, width }, y) => [...keys].map((letter, column) => {
      const key = shifted ? letter.toLocaleUpperCase(setup.language) : letter;
      return place(key, { key }, indent + column * width, y, width);
    })),
    place("⇧", { action: "shift" }, 0, size.down - 1, wide),
    place("⌫", { action: "erase" }, across - wide, size.down - 1, wide));
  letters.classList.toggle("shifted", shifted);
  byId("board").style.setProperty("--rows", size.down);
  byId("trail").setAttribute("viewBox", `0 0 ${across} ${size.down}`);
  document.querySelector("[data-action=symbols]").textContent = symbols ? "ABC" : "?123";
}

const touches = new Map();

function pointOf({ clientX, clientY }) {
  const box = letters.getBoundingClientRect();
  return [(clientX - box.x) / box.width * size.across, (clientY - box.y) / box.height * size.down];
}

function listen() {
  letters.onpointerdown = (event) => {
    letters.setPointerCapture(event.pointerId);
    touches.set(event.pointerId, { key: event.target.closest("button"), points: [pointOf(event)] });
  };
  letters.onpointermove = (event) => {
    const points = touches.get(event.pointerId)?.points;
    if (!points || points.length > 2000) return;
    points.push(pointOf(event));
    trail.setAttribute("points", points.join(" "));
  };
  letters.onpointerup = letters.onpointercancel = (event) => {
    const touch = touches.get(event.pointerId);
    touches.delete(event.pointerId);
    trail.removeAttribute("points");
    if (!touch || event.type === "pointercancel") return;
    const { key, points } = touch, [x, y] = points[0];
    if (!symbols && points.some(([u, v]) => Math.hypot(u - x, v - y) > GLIDE_KEYS)) later(() => glide(points));
    else if (key) press(key, points[0]);
  };
  byId("controls").onclick = ({ target }) => target.matches("button") && press(target);
  // Pressing a key or a word must leave the cursor in the field.
  document.querySelector("main").onmousedown = (event) => {
    if (!event.target.closest("button, #board")) return;
    event.preventDefault();
    field.focus({ preventScroll: true });
  };
  field.oninput = ({ data, inputType }) => {
    taps = [];
    typed(inputType === "insertText" ? data : "");
  };
  field.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter") later(actions.send);
    if (event.key === "Enter" || (event.key === "Backspace" && undone())) event.preventDefault();
  };
  field.onclick = field.onkeyup = ({ key = "Arrow" }) => {
    if (!/^(Arrow|Home|End)/.test(key)) return;
    taps = [];
    later(refresh);
  };
  byId("forget").onclick = () => later(() => remember([]));
}

later(async () => {
  setup = await ask("setup");
  field.lang = setup.language;
  for (const name of setup.names) {
    const model = byId("model").content.cloneNode(true);
    model.querySelector("h2").textContent = name;
    byId("models").append(model);
  }
  drawKeys();
  listen();
  return refresh();
});
