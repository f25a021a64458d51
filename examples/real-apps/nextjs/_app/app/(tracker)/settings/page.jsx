import { requireUser, store } from "../../../lib/store.js";
import { SettingsForm } from "./form.jsx";

export default async function Settings() {
  await requireUser();
  return <SettingsForm settings={store.settings} />;
}
