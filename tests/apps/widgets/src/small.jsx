// react-select, TipTap, CodeMirror, dnd-kit, input-otp and sonner: one page each.
import { useEffect, useRef, useState } from "react";
import Select from "react-select";
import AsyncSelect from "react-select/async";
import Creatable from "react-select/creatable";
import { EditorContent, useEditor } from "@tiptap/react";
import StarterKit from "@tiptap/starter-kit";
import { EditorView, basicSetup } from "codemirror";
import { javascript } from "@codemirror/lang-javascript";
import {
  DndContext,
  KeyboardSensor,
  PointerSensor,
  closestCenter,
  useDraggable,
  useDroppable,
  useSensor,
  useSensors,
} from "@dnd-kit/core";
import {
  SortableContext,
  arrayMove,
  sortableKeyboardCoordinates,
  useSortable,
  verticalListSortingStrategy,
} from "@dnd-kit/sortable";
import { CSS } from "@dnd-kit/utilities";
import { OTPInput } from "input-otp";
import { toast } from "sonner";
import { api } from "./api";

const post = (list, body) =>
  api(list, "POST", body).then(
    () => toast.success("Saved"),
    (e) => toast.error(e.message),
  );
const submit = (list, more) => (e) => {
  e.preventDefault();
  post(list, { title: e.target.elements.title.value, ...more() });
};
const Title = () => (
  <p>
    <label>
      Title <input name="title" />
    </label>
  </p>
);
const options = (list) => list.map((label) => ({ label, value: label.toLowerCase() })),
  box = { border: "1px solid #888", padding: 12, margin: 4, background: "#fff" };

export function Picks() {
  const [v, setV] = useState({}),
    on = (key) => (o) => setV({ ...v, [key]: Array.isArray(o) ? o.map((x) => x.value) : o?.value });
  return (
    <form style={{ width: 500 }} onSubmit={submit("picks", () => v)}>
      <Title />
      <label htmlFor="flavour">Flavour</label>
      <Select inputId="flavour" options={options(["Chocolate", "Strawberry", "Vanilla"])} onChange={on("flavour")} />
      <label htmlFor="toppings">Toppings</label>
      <Select inputId="toppings" isMulti options={options(["Nuts", "Sprinkles", "Syrup"])} onChange={on("toppings")} />
      <label htmlFor="city">City</label>
      <AsyncSelect
        inputId="city"
        loadOptions={(q) => api("cities?q=" + encodeURIComponent(q)).then((r) => options(r.items.map((c) => c.name)))}
        onChange={on("city")}
      />
      <label htmlFor="tag">Tag</label>
      <Creatable inputId="tag" options={options(["Classic"])} onChange={on("tag")} />
      <p>
        <button>Save</button>
      </p>
    </form>
  );
}
export function Notes() {
  const editor = useEditor({
    extensions: [StarterKit],
    content: "<p>Hello World!</p>",
    editorProps: { attributes: { "aria-label": "Body" } },
  });
  return (
    <form onSubmit={submit("notes", () => ({ html: editor.getHTML() }))}>
      <Title />
      <button type="button" onClick={() => editor.chain().focus().toggleBold().run()}>
        Bold
      </button>
      <button type="button" onClick={() => editor.chain().focus().toggleBulletList().run()}>
        Bullet list
      </button>
      <EditorContent editor={editor} style={box} />
      <button>Save</button>
    </form>
  );
}
export function Code() {
  const parent = useRef(),
    view = useRef();
  useEffect(() => {
    view.current = new EditorView({
      doc: "// start here\n",
      parent: parent.current,
      extensions: [basicSetup, javascript(), EditorView.contentAttributes.of({ "aria-label": "Code" })],
    });
    return () => view.current.destroy();
  }, []);
  return (
    <form onSubmit={submit("snippets", () => ({ code: view.current.state.doc.toString() }))}>
      <Title />
      <div ref={parent} style={box} />
      <button>Save</button>
    </form>
  );
}
function Item({ id }) {
  const s = useSortable({ id });
  return (
    <div
      ref={s.setNodeRef}
      style={{ ...box, width: 300, transform: CSS.Transform.toString(s.transform), transition: s.transition }}
      {...s.attributes}
      {...s.listeners}
    >
      {id}
    </div>
  );
}
function Card({ id }) {
  const d = useDraggable({ id });
  return (
    <div
      ref={d.setNodeRef}
      style={{ ...box, transform: CSS.Translate.toString(d.transform) }}
      {...d.attributes}
      {...d.listeners}
    >
      {id}
    </div>
  );
}
const Column = ({ id, children }) => (
  <div ref={useDroppable({ id }).setNodeRef} style={{ ...box, width: 220, height: 220 }}>
    <h3>{id}</h3>
    {children}
  </div>
);
export function Board() {
  const [order, setOrder] = useState(["Design", "Build", "Test", "Ship"]),
    [where, setWhere] = useState({ "Fix login": "To do", "Write docs": "To do" });
  const sensors = useSensors(
    useSensor(PointerSensor),
    useSensor(KeyboardSensor, { coordinateGetter: sortableKeyboardCoordinates }),
  );
  const sorted = ({ active, over }) => {
    if (!over || active.id == over.id) return;
    const to = arrayMove(order, order.indexOf(active.id), order.indexOf(over.id));
    setOrder(to);
    post("orderings", { order: to });
  };
  const moved = ({ active, over }) => {
    if (over) {
      setWhere({ ...where, [active.id]: over.id });
      post("moves", { card: active.id, column: over.id });
    }
  };
  return (
    <>
      <h2>Priorities</h2>
      <DndContext sensors={sensors} collisionDetection={closestCenter} onDragEnd={sorted}>
        <SortableContext items={order} strategy={verticalListSortingStrategy}>
          {order.map((id) => (
            <Item key={id} id={id} />
          ))}
        </SortableContext>
      </DndContext>
      <h2>Cards</h2>
      <DndContext onDragEnd={moved}>
        <div style={{ display: "flex" }}>
          {["To do", "Doing", "Done"].map((c) => (
            <Column key={c} id={c}>
              {Object.keys(where)
                .filter((k) => where[k] == c)
                .map((k) => (
                  <Card key={k} id={k} />
                ))}
            </Column>
          ))}
        </div>
      </DndContext>
    </>
  );
}
export function Otp() {
  const [state, setState] = useState("");
  return (
    <>
      <label htmlFor="otp">Verification code</label>
      <OTPInput
        id="otp"
        maxLength={6}
        onComplete={(code) =>
          api("codes", "POST", { code }).then(
            () => setState("Verified"),
            (e) => setState(e.message),
          )
        }
        render={({ slots }) => (
          <div style={{ display: "flex" }}>
            {slots.map((s, i) => (
              <div key={i} style={{ ...box, width: 14, height: 18 }}>
                {s.char}
              </div>
            ))}
          </div>
        )}
      />
      <p role="status">{state}</p>
    </>
  );
}
export function Toasts() {
  const archive = () =>
    api("events", "POST", { kind: "archive" }).then((e) =>
      toast("Conversation archived", {
        action: { label: "Undo", onClick: () => api("events/" + e.id, "DELETE").then(() => toast("Restored")) },
      }),
    );
  const sync = () =>
    toast.promise(api("events", "POST", { kind: "sync" }), {
      loading: "Syncing…",
      success: "Inbox synced",
      error: "Could not sync",
    });
  return (
    <>
      <button onClick={archive}>Archive</button> <button onClick={sync}>Sync now</button>
    </>
  );
}
