import { useState } from "react";
import { createRoot } from "react-dom/client";
import { Alert, Button, Stack, TextField } from "@mui/material";
import { Toaster } from "sonner";
import { api } from "./api";
import Mui from "./mui";
import Antd from "./antd";
import Radix from "./radix";
import { Picks, Notes, Code, Board, Otp, Toasts } from "./small";

const pages = {
  mui: ["People", Mui],
  antd: ["Orders", Antd],
  radix: ["Account", Radix],
  select: ["Flavours", Picks],
  tiptap: ["Notes", Notes],
  code: ["Snippets", Code],
  dnd: ["Board", Board],
  otp: ["Two-factor", Otp],
  toast: ["Inbox", Toasts],
};

function Login({ done }) {
  const [error, setError] = useState();
  const submit = (e) => {
    e.preventDefault();
    api("login", "POST", Object.fromEntries(new FormData(e.target))).then(
      (r) => done((localStorage.token = r.token)),
      (e) => setError(e.message),
    );
  };
  return (
    <Stack component="form" spacing={2} sx={{ width: 320 }} onSubmit={submit}>
      <h1>Sign in</h1>
      {error && <Alert severity="error">{error}</Alert>}
      <TextField label="Email" name="email" required />
      <TextField label="Password" name="password" type="password" required />
      <Button type="submit" variant="contained">
        Sign in
      </Button>
    </Stack>
  );
}
function App() {
  const [token, setToken] = useState(localStorage.token),
    [path, setPath] = useState(location.pathname.slice(1));
  onpopstate = () => setPath(location.pathname.slice(1));
  if (!token) return <Login done={setToken} />;
  const [title, Page] = pages[path] || ["Home", () => null];
  return (
    <>
      <nav style={{ display: "flex", gap: 12 }}>
        {Object.entries(pages).map(([p, [t]]) => (
          <a
            key={p}
            href={"/" + p}
            onClick={(e) => {
              e.preventDefault();
              history.pushState(0, "", "/" + p);
              setPath(p);
            }}
          >
            {t}
          </a>
        ))}
        <button
          onClick={() => {
            delete localStorage.token;
            setToken();
          }}
        >
          Sign out
        </button>
      </nav>
      <main>
        <h1>{title}</h1>
        <Page />
      </main>
      <Toaster />
    </>
  );
}
createRoot(document.getElementById("root")).render(<App />);
