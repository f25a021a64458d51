export async function api(path, method = "GET", body) {
  const res = await fetch("/api/" + path, {
    method,
    body: body && JSON.stringify(body),
    headers: { "content-type": "application/json", authorization: "Bearer " + (localStorage.token || "") },
  });
  const data = res.status === 204 ? null : await res.json().catch(() => ({}));
  if (!res.ok) throw new Error(data.error || "Something went wrong");
  return data;
}
