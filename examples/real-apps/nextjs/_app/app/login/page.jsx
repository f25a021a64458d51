"use client";
import { useActionState } from "react";
import { signIn } from "../../lib/actions.js";

export default function Login() {
  const [state, action, pending] = useActionState(signIn, { email: "", error: "" });
  return (
    <form action={action} className="fields">
      <h1>Sign in to Tracker</h1>
      <label>Email <input name="email" type="email" defaultValue={state.email} required /></label>
      <label>Password <input name="password" type="password" required /></label>
      {state.error && <p role="alert" className="error">{state.error}</p>}
      <button disabled={pending}>Sign in</button>
    </form>
  );
}
