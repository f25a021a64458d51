"use client";
import { useActionState } from "react";
import { saveSettings } from "../../../lib/actions.js";

/** @param {{ settings: import("../../../lib/store.js").Settings }} props */
export function SettingsForm({ settings }) {
  const [message, action, pending] = useActionState(saveSettings, "");
  return (
    <form action={action} className="fields">
      <h1>Settings</h1>
      <label>Display name <input name="name" defaultValue={settings.name} required /></label>
      <fieldset>
        <legend>Email digest</legend>
        {["Daily", "Weekly", "Never"].map((digest) => (
          <label key={digest}><input type="radio" name="digest" value={digest} defaultChecked={digest === settings.digest} /> {digest}</label>
        ))}
      </fieldset>
      <label><input type="checkbox" name="mentions" defaultChecked={settings.mentions} /> Notify me of mentions</label>
      <label><input type="checkbox" name="news" defaultChecked={settings.news} /> Product news</label>
      <button disabled={pending}>{pending ? "Saving…" : "Save settings"}</button>
      <p role="status">{message}</p>
    </form>
  );
}
