import Link from "next/link";
import { signOut } from "../../lib/actions.js";
import { requireUser, store } from "../../lib/store.js";

/** @param {{ children: import("react").ReactNode }} props */
export default async function TrackerLayout({ children }) {
  await requireUser();
  return (
    <>
      <header>
        <nav>
          <Link href="/tasks">Tasks</Link>
          <Link href="/settings">Settings</Link>
        </nav>
        <span>{store.settings.name}</span>
        <form action={signOut}><button>Sign out</button></form>
      </header>
      <main>{children}</main>
    </>
  );
}
