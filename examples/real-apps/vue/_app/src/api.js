import { ElMessage } from "element-plus";
import { reactive } from "vue";

export const session = reactive({ csrf: "" });

/**
 * Calls the API. A refusal is shown as a message, and gives null.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {string} [success] The message to show if the call succeeds.
 */
export async function api(method, path, body, success) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": session.csrf };
  const response = await fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) ElMessage.error(answer.error);
  else if (success) ElMessage.success(success);
  return response.ok ? answer : null;
}
