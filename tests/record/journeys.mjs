// What a person does in each app, and what the contract must then say.
//
// `has` and `lacks` are texts of the contract. `writes` are all that the site may get while it is recorded. With
// `readsBack: false`, the app never shows the record again, so a mutant may survive. `ends` is how the person stops.

import assert from "node:assert/strict";

const DJANGO = { app: "django", login: "examples/real-apps/django/_shared/admin.yaml" };
const GITEA = { app: "gitea", login: "examples/real-apps/gitea/_shared/login.yaml" };
const WIDGETS = { app: "widgets", login: "tests/apps/widgets/journeys/_shared/login.yaml" };

export const journeys = {
  "demo-create": {
    app: "demo",
    url: "/",
    async use(person) {
      await person.fill("Todo title", "Buy milk");
      await person.click("Create todo");
      await person.check("Buy milk…");
      assert.match(await person.toolbarText(), /Fill in "Todo title" and click "Create todo"[^]*saved[^]*visible/);
    },
    has: ['Fill in "Todo title" and click "Create todo"', "Buy milk {{run_id}}", "kind: saved", "kind: visible", "cleanup:"],
  },
  "demo-edit": {
    app: "demo",
    url: "/",
    async use(person) {
      await person.click("Todo title");
      await person.type("Walk the dgo");
      await person.press("BackSpace", "BackSpace", "o", "g", "Return");
      await person.click("Edit", { row: "Walk the dog" });
      await person.fill("Edit title", "Feed the cat");
      await person.click("Save changes");
      await person.click("Delete", { row: "Feed the cat" });
    },
    has: ["press Enter", 'Click "Edit" in the "Walk the dog {{run_id}}" row', "Feed the cat {{run_id}}", "kind: deleted"],
  },
  "site-hasty-sign-in": {
    app: "site",
    url: "/sign-in",
    async use(person, { password }) {
      person.isHasty = true;
      await person.click("User");
      await person.type(`ann\t${password}\n`);
      await person.find("Add ticket");
      person.isHasty = false;
      await person.fill("Title", "Leaky tap");
      await person.click("Add ticket", { times: 2 });
    },
    ends: "interrupt",
    has: ['Fill in "User" and "Password", then press Enter', "User: ann", "Password: QA_PASSWORD", "kind: saved"],
    lacks: ["Trap", "Bait", "F9"],
    writes: ["/session", "/add"],
  },
  "site-upload-and-confirm": {
    app: "site",
    url: "/",
    async use(person, { file }) {
      await person.fill("Title", "Broken lamp");
      await person.choose("css=select", "Large");
      await person.click("css=[type=file]", { waits: false });
      await person.pickFile(file);
      await person.click("Add ticket");
      await person.click("Delete", { row: "Broken lamp", waits: false });
      await person.answer("Return");
    },
    has: ['select "Large" from "Size"', "notes.txt", "dialog: accept", "kind: saved", "kind: deleted"],
    writes: ["/add", "/remove"],
  },
  "site-popup": {
    app: "site",
    url: "/",
    async use(person) {
      await person.click("Compose");
      person.tab = "/popup";
      await person.fill("Subject", "From a popup");
      await person.click("Send");
    },
    has: ['Click "Compose"', "From a popup {{run_id}}", "kind: saved"],
    writes: ["/add", "/remove"],
  },
  "site-frames": {
    app: "site",
    url: "/framed",
    async use(person) {
      await person.fill("Subject", "Near one", { frame: "#near" });
      await person.click("Send", { frame: "#near" });
      await person.fill("Subject", "Far one", { frame: "#far" });
      await person.press("Return");
    },
    ends: "close",
    has: ['"Near" frame', '"Far" frame', "kind: saved"],
    writes: ["/add", "/add"],
    readsBack: false,
  },
  "site-undo-and-actions": {
    app: "site",
    url: "/",
    async use(person) {
      await person.click("Help");
      await person.press("alt+Left");
      await person.fill("Title", "A slip");
      await person.command("undo");
      await person.click("Help");
      await person.click("css=#up");
      await person.check("Glad");
      await person.click("Greet", { waits: false });
      await person.answer("Return", "Bea");
      await person.check("Hello, Bea");
    },
    has: ["Go back", "#up", "Glad", "text: Bea", "Hello, Bea"],
    lacks: ["A slip"],
    writes: [],
  },
  "site-keyboard": {
    app: "site",
    url: "/desk",
    async use(person) {
      await person.hover("Desk");
      await person.type("Only keys");
      await person.press("Tab", "space", "Tab", "Down", "Tab", "Return");
    },
    has: ['Fill in "Title", check "Urgent", choose "Large" and click "Add ticket"', "kind: saved"],
    writes: ["/add", "/remove"],
  },
  "site-tabs-and-files": {
    app: "site",
    url: "/",
    async use(person, { file, url }) {
      await person.hover("Tickets");
      await person.press("ctrl+l");
      await person.type(`${url}/desk\n`);
      await person.click("Manual");
      await person.check("Ask us anything.");
      await person.press("ctrl+w");
      await person.click("Export");
      await person.dropFile(file, "Drop files here");
    },
    has: ["url: /desk", 'Close this tab and click "Export"', "report-*-*.csv", "file: notes.txt", 'Drop the file on "Drop files here"'],
    writes: ["/add"],
    readsBack: false,
  },
  "site-policy": {
    app: "site",
    url: "/desk",
    policy: { network: { allowed_origins: [{ origin: "{{base_url}}" }] } },
    async use(person) {
      await person.fill("Title", "Not allowed");
      await person.click("Add ticket");
      assert.match(await person.toolbarText(), /POST.*\/add/);
      await person.command("undo");
      await person.check("Drop files here");
    },
    has: ["Drop files here"],
    lacks: ["Add ticket"],
    writes: [],
  },
  "site-autosave": {
    app: "site",
    url: "/memo",
    use: (person) => person.fill("css=textarea", "Call the bank"),
    has: ["Call the bank {{run_id}}", "kind: saved"],
  },
  "site-closed-early": {
    app: "site",
    url: "/",
    use: (person) => person.fill("Title", "Never sent"),
    ends: "close",
    has: ["Never sent", "kind: value"],
    writes: [],
  },
  "site-older-records": {
    app: "site",
    url: "/shelf",
    async use(person) {
      await person.click("Delete", { row: "Atlas", button: 2 });
      await person.fill("css=[name=note]", "Torn cover");
      await person.click("Save");
      await person.click("Edit");
      await person.fill("css=[name=note]", "Wiped clean");
      await person.click("Save");
    },
    has: ["Torn cover {{run_id}}", "Wiped clean {{run_id}}", "step 1: it seems to change a record", "step 3: it seems to change a record"],
    lacks: ["Delete"],
    writes: ["/note", "/note"],
  },
  "site-secrets": {
    app: "site",
    url: "/vault",
    async use(person, { password, url }) {
      await person.click("User");
      await person.type("ann\thunter2\t4111111111111111\t737");
      await person.click("Unlock", { waits: false });
      await person.answer("Return", password);
      await person.check("Opened");
      await person.hover("Vault");
      await person.press("ctrl+l");
      await person.type(`${url}/help?token=f00dcafe\n`);
      await person.check("Ask us anything.");
      assert.doesNotMatch(await person.toolbarText(), /hunter2|4111|737|Pw-|f00dcafe/);
    },
    has: ["New password: QA_NEW_PASSWORD", "Nummer: QA_NUMMER", "CVC: QA_CVC", 'text: "[REDACTED]"', "/help?token=[REDACTED]", "step 1: a secret", "step 2: a secret"],
    lacks: ["hunter2", "4111", "737", "f00dcafe"],
    writes: [],
  },
  "django-group": {
    ...DJANGO,
    url: "/admin/",
    async use(person) {
      await person.click("Add", { row: "Groups" });
      await person.fill("Name", "Editors");
      await person.click("Save");
      await person.click("Editors…", { row: "Editors" });
      await person.click("Delete");
      await person.click("css=input[type=submit]");
    },
    has: ['Click "Add" in the "Groups" row', "Editors-{{run_id}}", "kind: saved", "kind: deleted"],
  },
  "django-user": {
    app: "django",
    url: "/admin/auth/user/add/",
    async use(person, { password }) {
      await person.fill("Username", "admin");
      await person.fill("Password", password);
      await person.click("Log in");
      await person.fill("Username", "casey");
      await person.fill("Password", `New-${password}`);
      await person.fill("Password confirmation", `New-${password}`);
      await person.click("Save");
      await person.fill("First name", "Casey");
      await person.click("Staff status");
      await person.click("Save");
    },
    has: ["casey-{{run_id}}", "QA_PASSWORD_2", 'check "Staff status"', "kind: saved"],
  },
  "gitea-issue": {
    ...GITEA,
    url: "/repo/create",
    async use(person) {
      await person.fill("Repository Name", "notes");
      await person.fill("Description", "Made by hand");
      await person.click("Create Repository");
      await person.click("css=.overflow-menu-items a[href$=issues]");
      await person.click("New Issue");
      await person.fill("Title", "It hangs");
      await person.fill("Leave a comment", "It never finishes loading.");
      await person.click("Create Issue");
    },
    has: ["notes-{{run_id}}", "It hangs {{run_id}}", "kind: saved"],
  },
  "widgets-mui": {
    ...WIDGETS,
    url: "/mui",
    async use(person) {
      await person.fill("Full name", "Ida Lund");
      await person.fill("City", "Lis");
      await person.click("Lisbon");
      await person.fill("Skills", "Ru");
      await person.press("Down", "Return");
      await person.click("css=#role");
      await person.click("css=[role=option][data-value=Editor]");
      await person.click("Choose date");
      await person.click("15");
      await person.click("Active");
      await person.click("Add person");
    },
    has: ['select "Lisbon" from "City"', 'select "Rust" from "Skills"', 'select "Editor" from "Role"', "03/15/2027", "kind: saved"],
  },
  "widgets-antd": {
    ...WIDGETS,
    url: "/antd",
    async use(person) {
      await person.click("New order");
      await person.fill("Customer", "Ida Lund");
      await person.click("css=#order_status");
      await person.click("css=.ant-select-item[title=Paid]");
      await person.click("css=#order_extras");
      await person.click("css=.ant-select-item[title=Insurance]");
      await person.click("css=.ant-select-item[title=Signature]");
      await person.click("css=.ant-modal-title");
      await person.fill("Quantity", "3");
      await person.click("Express");
      await person.click("OK");
      await person.click("Edit", { row: "Ida Lund" });
      await person.fill("Quantity", "12");
      await person.click("OK");
      await person.click("Delete", { row: "Ida Lund" });
      await person.click("Yes");
    },
    has: ['select "Paid" from "Status"', 'select "Signature" from "Extras"', 'choose "Express"', "kind: saved", "kind: deleted"],
  },
  "widgets-radix": {
    ...WIDGETS,
    url: "/radix",
    async use(person) {
      await person.click("More options");
      await person.hover("Export");
      await person.click("PDF");
      await person.click("Preferences");
      await person.fill("Workspace", "North");
      await person.click("Theme");
      await person.click("Dark");
      await person.click("Save preferences");
    },
    has: ['hover over "Export"', 'select "Dark" from "Theme"'],
    readsBack: false,
  },
  "widgets-select": {
    ...WIDGETS,
    url: "/select",
    async use(person) {
      await person.fill("Title", "Sundae");
      await person.click("Flavour");
      await person.click("Vanilla");
      await person.fill("City", "Osl");
      await person.click("Oslo");
      await person.fill("Tag", "Fig");
      await person.click('Create "Fig"');
      await person.click("Save");
    },
    has: ['select "Vanilla" from "Flavour"', 'select "Oslo" from "City"', "Fig"],
    readsBack: false,
  },
  "widgets-tiptap": {
    ...WIDGETS,
    url: "/tiptap",
    async use(person) {
      await person.fill("Title", "Minutes");
      await person.fill("Body", "Fish and chips");
      await person.click("Save");
    },
    has: ["Body: Fish and chips"],
    readsBack: false,
  },
  "widgets-grid": {
    ...WIDGETS,
    url: "/mui",
    async use(person) {
      await person.fill("Full name", "Ben Bell");
      await person.click("Add person");
      await person.click("Ben Bell…", { row: "Ben Bell", times: 2 });
      await person.press("ctrl+a");
      await person.type("Ben Bowman\n");
    },
    has: ["Double-click", "Ben Bowman {{run_id}}", "kind: saved"],
  },
  "widgets-code-boxes": {
    ...WIDGETS,
    url: "/otp",
    async use(person) {
      await person.click("css=main input");
      await person.type("482913");
    },
    has: ["482913"],
    readsBack: false,
  },
  "widgets-board": {
    ...WIDGETS,
    url: "/dnd",
    async use(person) {
      await person.drag("Ship", "Build");
      await person.drag("Fix login", "css=main div:has(> h3):last-child");
    },
    has: ['Drag "Ship" to "Build"', 'Drag "Fix login" to "Done"'],
    readsBack: false,
  },
};
