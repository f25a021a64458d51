// The server lists notes at GET /api/notes, and keeps the JSON that is sent by POST.
const form = document.querySelector("form");

function show(note) {
  const item = document.createElement("li");
  item.textContent = note.text;
  document.querySelector("ul").append(item);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const note = { text: form.elements.text.value };
  show(note);
  form.reset();
});

const saved = await (await fetch("/api/notes")).json();
saved.notes.forEach(show);
