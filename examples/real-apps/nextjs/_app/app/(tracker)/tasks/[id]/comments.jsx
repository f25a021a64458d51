"use client";
import { useOptimistic } from "react";
import { addComment } from "../../../../lib/actions.js";

/** @param {{ id: number, comments: string[] }} props */
export function Comments({ id, comments }) {
  const [shown, show] = useOptimistic(comments, (list, comment) => [...list, `${comment} (sending…)`]);
  /** @param {FormData} form */
  async function post(form) {
    const comment = String(form.get("comment"));
    show(comment);
    await addComment(id, comment);
  }
  return (
    <section>
      <h2>Comments</h2>
      <ul>{shown.map((comment, i) => <li key={i}>{comment}</li>)}</ul>
      <form action={post} className="bar">
        <input name="comment" placeholder="Write a comment" required />
        <button>Post</button>
      </form>
    </section>
  );
}
