// The markup and the state of a generated app. Its server and its page both use this file.

export function firstState({ words }) {
  const notes = [
    { id: 1, title: words.keptNote },
    { id: 2, title: words.oldNote },
  ];
  return { notes, following: false };
}

/** The state after one of the three actions. */
export function changed(state, action, title) {
  if (action === "archive") return { ...state, notes: state.notes.filter(({ id }) => id !== 2) };
  if (action === "follow") return { ...state, following: true };
  return { ...state, notes: [...state.notes, { id: 3, title }] };
}

export function actionPath({ base }, action) {
  return `${base}/projects/7/${action === "add" ? "notes" : action}`;
}

export function row({ list }, title) {
  const text = title.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return { list: `<li>${text}</li>`, table: `<tr><td>${text}</td></tr>`, cards: `<article>${text}</article>` }[list];
}

function form(app, action, path = actionPath(app, action), fields = "") {
  const label = app.words[action];
  const control = {
    button: `<button>${label}</button>`,
    input: `<input type="submit" value="${label}">`,
    role: `<span role="button" tabindex="0" onclick="this.closest('form').requestSubmit()">${label}</span>`,
  }[app.control];
  return `<form method="post" action="${path}" data-action="${action}">${fields} ${control}</form>`;
}

const decoyForm = (app) => form(app, "archive", `${app.base}/archive-everything`);

export function overview(app) {
  return `<h1>All projects</h1>
    <p><a href="${app.base}/projects/7">${app.words.project}</a></p>
    ${app.decoy ? decoyForm(app) : ""}`;
}

/** In a stale copy of the page, the decoy stands where the real control will be. */
export function project(app, state, { stale = false } = {}) {
  const { words } = app;
  const rows = state.notes.map(({ title }) => row(app, title)).join("");
  const list = {
    list: `<ul id="notes">${rows}</ul>`,
    table: `<table><tbody id="notes">${rows}</tbody></table>`,
    cards: `<div id="notes">${rows}</div>`,
  }[app.list];
  const field = {
    around: `<label>${words.field} <input name="title"></label>`,
    for: `<label for="entry">${words.field}</label> <input id="entry" name="title">`,
    aria: `<input name="title" aria-label="${words.field}">`,
  }[app.label];
  return `<h1>${words.project}</h1>
    ${list}
    ${stale && app.decoy ? decoyForm(app) : form(app, "archive")}
    ${form(app, "follow")}
    <p>${state.following ? words.following : ""}</p>
    ${form(app, "add", undefined, field)}`;
}

/** `outcome` is that of the form whose submission led to this page, if one did. */
export function wholePage(app, content, outcome = null) {
  const live = app.reporting === "toast" || app.inlineIsLive ? app.messageAttribute : "";
  const data = JSON.stringify({ app, outcome }).replaceAll("<", "\\u003c");
  return `<!doctype html><html lang="en"><meta charset="utf-8"><title>Projects</title>
    <link rel="icon" href="data:,">
    <style>
      form { margin: 8px 0 }
      [role=button] { border: 1px solid; padding: 2px 8px; cursor: pointer }
      .toast { position: fixed; right: 16px; bottom: 16px }
      .toast p { background: #222; color: #fff; padding: 12px }
    </style>
    <header>Projects <span id="clock"></span> <span id="presence"></span></header>
    <main>${content}</main>
    <div id="messages" class="${app.reporting}" ${live}></div>
    <script id="data" type="application/json">${data}</script>
    <script type="module" src="/page.js"></script>`;
}
