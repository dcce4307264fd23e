// The page works without this. It keeps your place and your typing, and adds keys.
"use strict";

let toastTimer;
let latestRequest = 0;

function toast(text, isFailure = false) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.className = isFailure ? "failure" : "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 3000 + 80 * text.length);
}

function showNotice() {
  const notice = document.getElementById("notice");
  notice?.remove();
  toast(notice?.textContent ?? "");
}

function drafts(except) {
  const fields = document.querySelectorAll("form[method=post] :is(textarea, input[name=note])");
  return [...fields].filter((field) => field.form !== except && field.value !== field.defaultValue);
}

function restore(draft) {
  const key = (field) => [field.name, field.form.elements.id?.value, field.defaultValue].join();
  for (const field of document.querySelectorAll("form[method=post] :is(textarea, input)")) {
    if (key(field) === key(draft)) field.value = draft.value;
  }
}

function tickBoxes() {
  return [...document.querySelectorAll("[form=many]")];
}

function ticked() {
  return tickBoxes().filter((box) => box.checked).map((box) => box.value);
}

function countTicks() {
  const count = document.getElementById("ticked");
  if (count) count.textContent = `${ticked().length} selected`;
}

function replacePage(fresh, url, form) {
  const focused = document.activeElement;
  const unsaved = drafts(form);
  const ticks = form.matches("#many") ? [] : ticked();
  const isElsewhere = new URL(url).pathname !== location.pathname;
  if (url !== location.href) history.pushState(null, "", url);
  document.title = fresh.title;
  document.getElementById("page").replaceWith(fresh.getElementById("page"));
  unsaved.forEach(restore);
  if (isElsewhere) scrollTo(0, 0);
  else tickBoxes().forEach((box) => (box.checked = ticks.includes(box.value)));
  countTicks();
  const target = document.getElementById(focused.id) ?? document.getElementById("main");
  target?.focus({ preventScroll: true });
  if (form.matches("[data-live]") && focused.id === "preview") {
    document.querySelector("[data-preview]")?.scrollIntoView({ block: "nearest" });
  }
  if (target?.type === "search") target.setSelectionRange(target.value.length, target.value.length);
  showNotice();
}

// A proxy answers with a page of its own, and may or may not have passed the request on.
function failureOf(response, text, fresh) {
  const own = fresh.getElementById("failure")?.textContent;
  if (own) return own;
  const isSentence = response.headers.get("content-type")?.startsWith("text/plain") && text.trim();
  if (isSentence && response.status < 500) return text.slice(0, 200);
  if (response.status === 413) return "That is too large for the server.";
  return `The server gave no proper answer (${response.status}), so this may not have been done. What you typed is still here.`;
}

async function send(form, submitter) {
  // A form's own properties are hidden by fields of the same name, so attributes are read.
  const url = new URL(submitter?.getAttribute("formaction") ?? form.getAttribute("action"), location);
  const isChange = form.getAttribute("method") === "post";
  const fields = new FormData(form, submitter);
  if (!isChange) url.search = new URLSearchParams([...fields].filter(([, value]) => value));
  const request = ++latestRequest;
  form.ariaBusy = "true";
  try {
    const response = await fetch(url, isChange ? { method: "POST", body: fields } : {});
    const text = await response.text();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    // The parser takes them for content, since it runs no scripts itself.
    fresh.querySelectorAll("noscript").forEach((each) => each.remove());
    if (!response.ok || !fresh.getElementById("page")) {
      toast(failureOf(response, text, fresh), true);
    } else if (request === latestRequest) {
      replacePage(fresh, isChange && !response.redirected ? location.href : response.url, form);
    }
  } catch {
    toast("The server does not answer. What you typed is still here.", true);
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[method=post]:not([data-plain]), [data-live]")) return;
  if (event.submitter?.getAttribute("formmethod") === "get") return;
  event.preventDefault();
  if (form.ariaBusy && form.matches("[method=post]")) return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!question || confirm(question)) send(form, event.submitter);
});

document.addEventListener("click", (event) => {
  // By the second click of a double click, the next item's button is under the pointer.
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  if (event.target.matches("[data-select-all]")) {
    tickBoxes().forEach((box) => (box.checked = true));
    countTicks();
  }
  if (event.target.matches(".skip")) {
    event.preventDefault();
    document.getElementById("main").focus();
  }
});

document.addEventListener("change", ({ target }) => {
  countTicks();
  if (target.matches("[data-live] :is(select, [type=radio], [type=checkbox])")) {
    target.form.requestSubmit();
  }
});

// A preview is true only of what the form said when it was made.
document.addEventListener("input", () => document.querySelector("[data-preview]")?.remove());

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form) {
    event.preventDefault();
    return target.matches("button") ? target.click() : target.form.requestSubmit();
  }
  const isTyping = target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (key === "Escape" && isTyping) {
    event.preventDefault();
    return document.getElementById("main")?.focus();
  }
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const shortcut = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === key);
  if (shortcut) {
    event.preventDefault();
    shortcut.matches("a") ? shortcut.click() : shortcut.select();
  } else if (key === "j" || key === "k") {
    const rows = [...document.querySelectorAll("[data-row]")];
    const at = rows.findIndex((row) => row.parentElement.contains(target));
    rows[Math.max(0, at + (key === "j" ? 1 : -1))]?.focus();
  }
});

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const node = target.closest("[data-node]")?.dataset.node;
    for (const path of document.querySelectorAll("[data-ends]")) {
      path.classList.toggle("lit", path.dataset.ends.includes(node));
    }
  });
}

addEventListener("popstate", () => location.reload());
addEventListener("pageshow", countTicks);
showNotice();
