import { useState } from "react";
import * as Menu from "@radix-ui/react-dropdown-menu";
import * as Dialog from "@radix-ui/react-dialog";
import * as Select from "@radix-ui/react-select";
import * as Tabs from "@radix-ui/react-tabs";
import { toast } from "sonner";
import { api } from "./api";

const panel = { background: "#fff", border: "1px solid #888", padding: 8, lineHeight: "28px" };
export default function Radix() {
  const [open, setOpen] = useState(false),
    [archived, setArchived] = useState(false),
    send = (e) => api("events", "POST", e).then(() => toast("Done"));
  const save = (list, after) => (e) => {
    e.preventDefault();
    api(list, "POST", Object.fromEntries(new FormData(e.target))).then(() => {
      toast.success("Saved");
      after?.();
    });
  };
  return (
    <Tabs.Root defaultValue="profile">
      <Tabs.List aria-label="Manage your account">
        <Tabs.Trigger value="profile">Profile</Tabs.Trigger>
        <Tabs.Trigger value="preferences">Preferences</Tabs.Trigger>
      </Tabs.List>
      <Tabs.Content value="profile">
        <Dialog.Root open={open} onOpenChange={setOpen}>
          <Dialog.Trigger>Edit profile</Dialog.Trigger>
          <Dialog.Portal>
            <Dialog.Overlay style={{ position: "fixed", inset: 0, background: "#0006" }} />
            <Dialog.Content style={{ ...panel, position: "fixed", top: "30%", left: "35%" }}>
              <Dialog.Title>Edit profile</Dialog.Title>
              <Dialog.Description>Make changes to your profile here.</Dialog.Description>
              <form onSubmit={save("profiles", () => setOpen(false))}>
                <label htmlFor="username">Username</label>{" "}
                <input id="username" name="username" defaultValue="@someone" />
                <button>Save changes</button>
              </form>
              <Dialog.Close aria-label="Close">×</Dialog.Close>
            </Dialog.Content>
          </Dialog.Portal>
        </Dialog.Root>
        <Menu.Root>
          <Menu.Trigger aria-label="More options">⋯</Menu.Trigger>
          <Menu.Portal>
            <Menu.Content style={panel}>
              <Menu.Item onSelect={() => send({ kind: "duplicate" })}>
                Duplicate <span>⌘+D</span>
              </Menu.Item>
              <Menu.Sub>
                <Menu.SubTrigger>Export</Menu.SubTrigger>
                <Menu.Portal>
                  <Menu.SubContent style={panel}>
                    {["CSV", "PDF"].map((format) => (
                      <Menu.Item key={format} onSelect={() => send({ kind: "export", format })}>
                        {format}
                      </Menu.Item>
                    ))}
                  </Menu.SubContent>
                </Menu.Portal>
              </Menu.Sub>
              <Menu.CheckboxItem
                checked={archived}
                onCheckedChange={(on) => {
                  setArchived(on);
                  send({ kind: "show-archived", on });
                }}
              >
                <Menu.ItemIndicator>✓</Menu.ItemIndicator>Show archived
              </Menu.CheckboxItem>
            </Menu.Content>
          </Menu.Portal>
        </Menu.Root>
      </Tabs.Content>
      <Tabs.Content value="preferences">
        <form onSubmit={save("settings")}>
          <label>
            Workspace <input name="workspace" />
          </label>
          <Select.Root name="theme">
            <Select.Trigger aria-label="Theme">
              <Select.Value placeholder="Select a theme…" />
              <Select.Icon />
            </Select.Trigger>
            <Select.Portal>
              <Select.Content style={panel}>
                <Select.Viewport>
                  {["Light", "Dark", "System"].map((t) => (
                    <Select.Item key={t} value={t.toLowerCase()}>
                      <Select.ItemText>{t}</Select.ItemText>
                      <Select.ItemIndicator>✓</Select.ItemIndicator>
                    </Select.Item>
                  ))}
                </Select.Viewport>
              </Select.Content>
            </Select.Portal>
          </Select.Root>
          <button>Save preferences</button>
        </form>
      </Tabs.Content>
    </Tabs.Root>
  );
}
